package bundle

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
)

// cksum computes what POSIX's cksum prints. It is the cheapest check that every helper image has; a helper's sha256sum
// is slower than the network.
//
// Its polynomial is that of hash/crc32 with the bits in the other order, so mirroring each byte, and then the result,
// lets the processor's CRC instructions do the work.
type cksum struct {
	crc      uint32
	length   uint64
	mirrored []byte
}

func newCksum() *cksum {
	return &cksum{crc: ^uint32(0)} // crc32.Update inverts this, and cksum starts from 0
}

func (c *cksum) Write(p []byte) (int, error) {
	c.mirrored = append(c.mirrored[:0], p...)
	rest := c.mirrored
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.BigEndian.PutUint64(rest, bits.Reverse64(binary.LittleEndian.Uint64(rest)))
	}
	for i, b := range rest {
		rest[i] = bits.Reverse8(b)
	}
	c.crc = crc32.Update(c.crc, crc32.IEEETable, c.mirrored)
	c.length += uint64(len(p))
	return len(p), nil
}

func (c *cksum) String() string {
	crc := c.crc
	for n := c.length; n > 0; n >>= 8 {
		crc = crc32.Update(crc, crc32.IEEETable, []byte{bits.Reverse8(byte(n))})
	}
	return fmt.Sprintf("%d %d", bits.Reverse32(crc), c.length)
}
