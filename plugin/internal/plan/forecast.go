package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// ending is a running job, with when it should end.
type ending struct {
	at    framework.Seconds
	entry *entry
}

func (a ending) before(b ending) bool {
	return a.at < b.at || a.at == b.at && compareIdentity(a.entry, b.entry) < 0
}

// forecast finds when and where the held job should start, by ending the running jobs in their expected order until it
// fits beside the holds that are ahead of it.
func (p *Planner) forecast(h *hold) bool {
	e := h.entry
	lifted := p.liftHolds(func(*hold) bool { return true })
	p.seatHolds(lifted, 1)
	p.scratch.hopeful = true

	// The heap shrinks from the end of the slice, and the jobs that have ended collect there.
	endings := p.scratch.endings[:0]
	for _, q := range p.queues {
		for _, other := range q.running.entries {
			endings = append(endings, ending{p.expectedEnd(other), other})
		}
	}
	for i := len(endings)/2 - 1; i >= 0; i-- {
		siftDown(endings, i)
	}
	left, start := len(endings), p.step
	var seats []place.Seat
	result := noRoom
	for {
		if e.form.mightFit(p.fleet) {
			seats, result = p.fit(e, anyPool)
		}
		if result == placed || left == 0 {
			break
		}
		left--
		endings[0], endings[left] = endings[left], endings[0]
		siftDown(endings[:left], 0)
		start = endings[left].at
		p.pretendEnded(endings[left].entry, 1)
	}
	if result == placed {
		h.seats = append(h.seats[:0], seats...)
		if h.start != start || h.step != p.step || h.terms == 0 {
			p.terms++
			h.terms = p.terms
		}
		h.start, h.step, h.stale = start, p.step, false
		h.sure = !slices.ContainsFunc(endings[left:], func(ended ending) bool {
			return !ended.entry.end.declared && slices.ContainsFunc(ended.entry.uses, h.covers)
		})
	}
	for _, ended := range endings[left:] {
		p.pretendEnded(ended.entry, -1)
	}
	p.scratch.endings, p.scratch.hopeful = endings, false
	p.seatHolds(lifted, -1)
	p.imposeAgain(lifted)
	if result == placed {
		h.elsewhere = p.seatsElsewhere(h)
	}
	return result == placed
}

func (p *Planner) expectedEnd(e *entry) framework.Seconds {
	end := p.endOf(e).at
	if e.borrower && p.mayLendOnPain(e) {
		return p.step
	}
	return end
}

func siftDown(heap []ending, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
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
	if !slices.ContainsFunc(h.entry.form.mixes, func(m mix) bool { return adopt(h.seats, m.wants) }) ||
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
