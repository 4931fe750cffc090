package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
)

// prefilter tells quickly which classes a turn could do nothing for. Most of that depends only on their gates.
type prefilter struct {
	// gates is by the gates' IDs.
	gates []gateFilter
	// plans counts the plans, and moves those and their turns.
	plans, moves int
	// claims is false if no job in line could evict any.
	claims bool
	turn   order.Turn
}

type gateFilter struct {
	// full is the number of the last plan that began with no room for the gate.
	full int
	// The rest is as of that move: whether it has room, may have a hold on nodes, and may buy some.
	move                 int
	passes, open, canBuy bool
}

func (h *prefilter) of(gate *capacity.Gate) *gateFilter {
	if short := gate.ID + 1 - len(h.gates); short > 0 {
		h.gates = append(h.gates, make([]gateFilter, short)...)
	}
	return &h.gates[gate.ID]
}

// seeWhatFits notes which classes could start if they went first. Counting GPU units tells that for most. The others are
// searched for, unless no room has been freed since that last failed.
func (r *round) seeWhatFits() {
	st, search := r.State, false
	r.prefilter.plans++
	for gate := range r.line.Gates {
		if !st.Room.Passes(gate) {
			r.prefilter.of(gate).full = r.prefilter.plans
		} else if !gate.Counts() || st.Room.SharesCards {
			search = true
		}
	}
	for lane := range r.line.Lanes {
		if !search {
			break
		}
		for _, c := range lane.Classes {
			if r.fits(c) && (!c.Gate.Counts() || st.Room.SharesCards) && !r.possible(c) {
				c.NoRoom = st.Freed + 1
			}
		}
	}
	r.scarce.survey(r.line, st.Room, r.fits)
}

func (r *round) possible(c *order.Class) bool {
	for need := range c.Needs {
		if r.placer.Possible(need, r.State.Freed) {
			return true
		}
	}
	return false
}

// fits reports whether a class could have started before the plan gave anything out.
func (r *round) fits(c *order.Class) bool {
	return r.prefilter.of(c.Gate).full != r.prefilter.plans && c.NoRoom != r.State.Freed+1
}

// viable reports whether a turn could do anything for a class.
func (r *round) viable(c *order.Class) bool {
	g, turn := r.prefilter.of(c.Gate), &r.prefilter.turn
	if g.move != r.prefilter.moves {
		g.move, g.passes, g.canBuy = r.prefilter.moves, r.State.Room.Passes(c.Gate), r.forSale(c.Gate.Pod)
		g.open = !g.passes && r.holds.mayNeedOne(c.Gate) && r.holds.open(c.Gate)
	}
	fits := r.fits(c)
	switch {
	case fits && g.passes, g.canBuy, fits && r.holds.mixed && len(r.buying) > 0:
		return true
	case (g.open || g.passes || r.holds.mixed || c.Protected || c.Queue.Account.Bounded()) && r.mayHold(c):
		return true
	case !fits && !r.prefilter.claims:
		return false
	}
	r.turns.Peek(c, turn)
	if fits && slices.ContainsFunc(r.Holds, func(h *Hold) bool { return r.lends(h, turn) != refused }) {
		return true
	}
	if !r.prefilter.claims || c.HostPlaces {
		return false
	}
	if len(r.State.Pausable) > 0 {
		r.turns.Weigh(c, turn)
	}
	return r.chooser.MayFindVictims(turn)
}
