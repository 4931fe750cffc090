package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// forecast finds when and where the held job should start, by ending the running jobs in their expected order until it
// fits beside the holds that are ahead of it.
func (p *Planner) forecast(h *hold) bool {
	e := h.entry
	lifted := p.liftHolds(func(*hold) bool { return true })
	p.seatHolds(lifted, 1)
	p.scratch.hopeful = true

	ended, start := p.scratch.ended[:0], p.step
	found, spare, extras := false, mix{}, 0
	look := func() bool {
		if !found {
			if !e.form.mightFit(p.fleet) {
				return true
			}
			seats, result := p.fit(e, anyPool)
			if result != placed {
				return true
			}
			found = true
			h.seats, h.needed = append(h.seats[:0], seats...), len(seats)
			h.sure = !slices.ContainsFunc(ended, func(other *entry) bool {
				return !other.end.declared && slices.ContainsFunc(other.uses, h.covers)
			})
			for _, seat := range h.seats {
				p.fleet.Take(seat.Node, seat.Role.Request, seat.Count)
			}
			spare.wants = []place.Want{e.form.mixes[0].wants[0]}
			spare.wants[0].Count = 1
			if !h.sure {
				extras = int(extraSeats)
			}
		}
		for ; extras > 0; extras-- {
			seats, result := p.fitWithin(e, &spare, p.onlyPool(nil, p.fleet.PoolOf(h.seats[0].Node)))
			if result != placed {
				return true
			}
			h.seats = append(h.seats, seats[0])
			p.fleet.Take(seats[0].Node, seats[0].Role.Request, 1)
		}
		return false
	}
	if look() {
		for other := range p.calendar.inOrder {
			if !found {
				start = max(start, other.end.at)
			}
			ended = append(ended, other)
			if p.pretendEnded(other, 1); !look() {
				break
			}
		}
	}
	if found {
		for _, seat := range h.seats {
			p.fleet.Give(seat.Node, seat.Role.Request, seat.Count)
		}
		if h.start != start || h.step != p.step || h.terms == 0 {
			p.terms++
			h.terms = p.terms
		}
		h.start, h.step, h.stale = start, p.step, false
	}
	for _, other := range ended {
		p.pretendEnded(other, -1)
	}
	p.scratch.ended, p.scratch.hopeful = ended, false
	p.seatHolds(lifted, -1)
	p.imposeAgain(lifted)
	if found {
		h.elsewhere = p.seatsElsewhere(h)
	}
	return found
}

func (p *Planner) pretendEnded(e *entry, sign int) {
	for _, use := range e.uses {
		p.fleet.Give(use.Node, use.Role.Request, sign*use.Count)
	}
	if p.tree.Limited() || p.tree.Explicit {
		p.tree.Charge(e.queue.account, e.charge, e.protected, int64(-sign))
	}
}

// seatHolds takes the whole of the holds' seats, as their jobs will, or with a sign of -1 gives them back.
func (p *Planner) seatHolds(holds []*hold, sign int) {
	for _, h := range holds {
		for _, seat := range h.seats {
			if h.keepsNodes {
				p.fleet.Take(seat.Node, seat.Role.Request, sign*seat.Count)
			}
		}
	}
}

func (h *hold) covers(use place.Seat) bool {
	return slices.ContainsFunc(h.seats, func(seat place.Seat) bool { return seat.Node == use.Node })
}

// stillBest reports whether the hold's forecast can stand: its seats are still the job's to take, and no more room for
// its pods has come free on other nodes.
func (p *Planner) stillBest(h *hold) bool {
	if !slices.ContainsFunc(h.entry.form.mixes, func(m mix) bool { return adopt(h.seats[:h.needed], m.wants) }) ||
		slices.ContainsFunc(h.seats, func(seat place.Seat) bool { return !p.fleet.Open(seat.Node) }) {
		return false
	}
	before := h.elsewhere
	h.elsewhere = p.seatsElsewhere(h)
	return h.elsewhere <= before
}

// seatsElsewhere counts, by GPUs alone, the job's largest pods that would fit outside its hold.
func (p *Planner) seatsElsewhere(h *hold) int {
	want := &h.entry.form.mixes[0].wants[0]
	if want.GPUs == 0 {
		return 0
	}
	pods := p.fleet.MostPods(want.GPUs)
	for _, seat := range h.seats {
		pods -= int(p.fleet.FreeGPUs(seat.Node) / want.GPUs)
	}
	return pods
}
