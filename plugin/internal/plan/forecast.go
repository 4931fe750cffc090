package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

const (
	// A hold has up to standbys more seats than it needs, and at most one for each nodesPerStandby other nodes.
	standbys, nodesPerStandby = 4, 4
	// They are those that should come free within so many times its own wait.
	standbyPatience = 4
)

// forecast finds when and where the held job should start, by ending the running jobs in their expected order until it
// fits beside the holds that are ahead of it. It reports whether it ever does.
func (p *Planner) forecast(h *hold) bool {
	lifted := p.liftHolds(func(*hold) bool { return true })
	p.seatHolds(lifted, 1)
	p.scratch.hopeful, p.scratch.ended = true, p.scratch.ended[:0]
	p.calendar.rewind()

	found := p.findSeats(h)
	if found && !h.sure && h.by == 0 {
		p.findStandbys(h)
	}

	for _, other := range p.scratch.ended {
		p.pretendEnded(other, -1)
	}
	p.scratch.hopeful = false
	p.seatHolds(lifted, -1)
	p.imposeAgain(lifted)
	if found {
		h.elsewhere = p.seatsElsewhere(h)
	}
	return found
}

// endNext ends the job that should end next, or returns false if none is left.
func (p *Planner) endNext() bool {
	e := p.calendar.next()
	if e != nil {
		p.scratch.ended = append(p.scratch.ended, e)
		p.pretendEnded(e, 1)
	}
	return e != nil
}

func (p *Planner) lastEnd() framework.Seconds { return p.scratch.ended[len(p.scratch.ended)-1].end.at }

// findSeats ends jobs until the held one fits, and notes what stands in its way.
func (p *Planner) findSeats(h *hold) bool {
	e := h.entry
	for {
		if e.form.mightFit(p.fleet) {
			if seats, result := p.fit(e, anyPool); result == placed {
				h.seats, h.needed = append(h.seats[:0], seats...), len(seats)
				break
			}
		}
		if !p.endNext() || h.by > 0 && p.lastEnd() > h.by {
			return false
		}
	}
	lendUntil := p.step
	h.start, h.sure, h.overtaken = p.step, true, false
	for _, other := range p.scratch.ended {
		h.start = max(h.start, other.end.at)
		if !slices.ContainsFunc(other.uses, h.covers) && (!p.tree.Limited() || other.queue != e.queue) {
			continue
		}
		h.sure = h.sure && other.end.declared
		h.overtaken = h.overtaken || other.load < e.form.load && other.job.Submitted > e.job.Submitted
		if other.started < e.overdueAt {
			lendUntil = h.start
		}
	}
	if !e.overdue {
		lendUntil = h.start
	}
	if h.lendUntil != lendUntil || h.step != p.step || h.terms == 0 {
		p.terms++
		h.terms = p.terms
	}
	h.lendUntil, h.step = lendUntil, p.step
	return true
}

// findStandbys adds the seats that should come free next, since a guess at which nodes drain first is often wrong.
func (p *Planner) findStandbys(h *hold) {
	one := mix{wants: []place.Want{h.entry.form.mixes[0].wants[0]}}
	one.wants[0].Count = 1
	gpus, pool := one.wants[0].GPUs, p.fleet.PoolOf(h.seats[0].Node)
	p.occupySeats(h.seats, 1)
	most := min(standbys, (p.fleet.Pools[pool].Nodes.Len()-h.needed)/nodesPerStandby)
	until := p.step + standbyPatience*(h.start-p.step+history.Step)
	for len(h.seats) < h.needed+most && gpus > 0 {
		if p.fleet.MostPods(gpus) > 0 {
			if seats, result := p.fitWithin(h.entry, &one, p.onlyPool(nil, pool)); result == placed {
				h.seats = append(h.seats, seats[0])
				p.occupySeats(seats, 1)
				continue
			}
		}
		if !p.endNext() || p.lastEnd() > until {
			break
		}
	}
	p.occupySeats(h.seats, -1)
}

func (p *Planner) pretendEnded(e *entry, sign int) {
	p.occupySeats(e.uses, -sign)
	if p.tree.Limited() || p.tree.Explicit {
		p.tree.Charge(e.queue.account, e.charge, e.protected, int64(-sign))
	}
}

// seatHolds takes the whole of the seats that the held jobs need, or with a sign of -1 gives them back.
func (p *Planner) seatHolds(holds []*hold, sign int) {
	for _, h := range holds {
		if h.keepsNodes {
			p.occupySeats(h.seats[:h.needed], sign)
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
