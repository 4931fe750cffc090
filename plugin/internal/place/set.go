package place

import "math/bits"

// Set is a set of nodes, by their positions.
type Set []uint64

// NewSet returns an empty set with space for n nodes.
func NewSet(n int) Set { return make(Set, (n+63)/64) }

// Has reports whether the node is in the set.
func (s Set) Has(node int) bool { return s[node>>6]&(1<<(node&63)) != 0 }

// Put adds the node to the set, or takes it out.
func (s Set) Put(node int, in bool) {
	if in {
		s[node>>6] |= 1 << (node & 63)
	} else {
		s[node>>6] &^= 1 << (node & 63)
	}
}

// Meets reports whether the sets share a node.
func (s Set) Meets(other Set) bool {
	for i, word := range s {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

// All yields the nodes in order.
func (s Set) All(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i<<6 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Len returns how many nodes are in the set.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}
