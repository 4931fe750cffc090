package history

import (
	"math/bits"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const (
	// one is 1.0 in the fixed point that decay is worked in. Integers make the result the same however often it is asked for.
	oneBits = 24
	one     = 1 << oneBits
	// maxMeters is how many meters there may be before the idle ones are dropped.
	maxMeters = 20_000
)

type meterKey struct{ queue, user string }

// Meter follows the load of one queue, or of one user in it.
type Meter struct {
	keep int64
	load int64
	// past is the decayed mean load as of the last step, times one.
	past int64
	// sum is load times seconds, from the last step up to at.
	sum int64
	at  framework.Seconds
}

// Meter returns the meter of a user in a queue, or with no user that of the queue.
func (h *History) Meter(queue, user string, now framework.Seconds) *Meter {
	key := meterKey{queue, user}
	m := h.meters[key]
	if m == nil {
		m = &Meter{keep: h.keep, at: now}
		h.meters[key] = m
	}
	return m
}

// Idle sets every load to zero, for a caller that is about to add them all again and to ask for its meters anew.
func (h *History) Idle(now framework.Seconds) {
	for key, m := range h.meters {
		m.Add(-m.load, now)
		if len(h.meters) > maxMeters && m.sum == 0 && m.past < one {
			delete(h.meters, key)
		}
	}
}

// Add changes the load from now on.
func (m *Meter) Add(load int64, now framework.Seconds) {
	m.advance(now)
	m.load += load
}

// Load returns the present load.
func (m *Meter) Load() int64 { return m.load }

// Past returns the mean load up to the last step, with older steps counting for less.
func (m *Meter) Past(now framework.Seconds) float64 {
	m.advance(now)
	return float64(m.past) / one
}

func (m *Meter) advance(now framework.Seconds) {
	for end := StepOf(m.at) + Step; end <= now; end += Step {
		whole, before := m.at == end-Step, m.past
		mean := (m.sum + m.load*int64(end-m.at)) / int64(Step)
		high, low := bits.Mul64(uint64(m.past), uint64(m.keep))
		m.past = int64(high<<(64-oneBits)|low>>oneBits) + mean*(one-m.keep)
		if whole && m.past == before {
			end = StepOf(now)
		}
		m.sum, m.at = 0, end
	}
	if now > m.at {
		m.sum += m.load * int64(now-m.at)
		m.at = now
	}
}
