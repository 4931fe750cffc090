package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// hold is room that is kept for a waiting job. It lasts while each plan renews it.
type hold struct {
	entry *entry
	// seats are where the job should start, at start, by the forecast that was made in step.
	seats       []place.Seat
	start, step framework.Seconds
	// lendUntil is start as it would be without the jobs that began after this one was overdue. So borrowers cannot
	// put it off for ever.
	lendUntil framework.Seconds
	// needed counts the seats that the job will use. The rest are held in case they drain sooner.
	needed int
	// sure is true if every job that is in the way has declared when it ends.
	sure bool
	// elsewhere is how many of its pods had room on other nodes when that was last counted.
	elsewhere int
	// terms is the same for as long as it lends to the same jobs.
	terms int
	// overtaken is true if smaller jobs that were submitted later are in the way.
	overtaken bool
	// by is set for a hold that is made only for its forecast, which gives up at that time.
	by framework.Seconds
	// since is when it was first made.
	since framework.Seconds
	// keepsNodes is false while only the queue's limits have stood in the way.
	keepsNodes bool
	// idled is the GPU-seconds that it has kept idle, up to counted.
	idled   int64
	counted framework.Seconds

	// What is in force: the room taken on each seat's node, the quota, and how many GPUs that leaves idle.
	serial  int
	inForce bool
	taken   []int64
	quota   quota.Amount
	idle    int64
}

func (h *hold) renumber(carry func([]place.Seat) []place.Seat) {
	if h.seats = carry(h.seats); h.seats == nil {
		h.needed = 0
	}
}

// mayHold reports whether a job of the lane, which is due a hold at that time, would get one. One job at a time has
// nodes of a model held, and one job of each queue has its quota held.
func (p *Planner) mayHold(ln *lane, due framework.Seconds) bool {
	return due <= p.now && p.chanceOf(ln.form).hold && !slices.ContainsFunc(ln.queue.holds, func(h *hold) bool {
		return overlap(h.entry.form.pools, ln.form.pools)
	})
}

func overlap(a, b []int) bool {
	for _, pool := range a {
		if slices.Contains(b, pool) {
			return true
		}
	}
	return false
}

// holdFor makes or renews the job's hold.
func (p *Planner) holdFor(e *entry) {
	h, first := e.hold, e.hold == nil
	if first {
		h = &hold{entry: e, since: p.now, counted: p.now}
	}
	h.idled += h.idle * int64(p.now-h.counted)
	h.counted = p.now
	// A job that is about to end on time looks, at that age, like one that will overrun. So a hold that is due stays put.
	if h.step != p.step && !first && h.start > p.step-history.Step && h.start <= p.step+history.Step {
		p.terms++
		h.step, h.terms = p.step, p.terms
	}
	if first || h.step != p.step || !p.stillBest(h) {
		if h.step != p.step && !h.sure && h.idled > e.form.gpus*int64(p.settings.HoldLimit) {
			p.putOffHold(e, p.settings.HoldLimit)
			e.paused = true
			return
		}
		if !p.forecast(h) {
			p.putOffHold(e, history.Step)
			return
		}
	}
	amount := p.sum(p.scratch.amount, h.seats[:h.needed])
	if h.quota = nil; p.tree.Check(e.queue.account, amount, e.protected).Bound != 0 {
		h.quota = slices.Clone(amount)
	} else {
		h.keepsNodes = true
	}
	h.serial, e.paused = p.serial, false
	p.holds, e.queue.holds = append(p.holds, h), append(e.queue.holds, h)
	if h.keepsNodes {
		p.heldPools = append(p.heldPools, e.form.pools...)
	}
	p.impose(h)
	if first && p.settings.EvictBorrowers {
		p.wakeAt(p.now + 1)
	}
	e.hold = h
}

func (p *Planner) putOffHold(e *entry, length framework.Seconds) {
	e.overdue = false
	e.holdAfter, e.paused = p.step+max(length, history.Step), false
	p.reconsider(e)
}

// reconsider asks for another plan, because this one has changed what the job's turn depends on.
func (p *Planner) reconsider(e *entry) {
	e.class.rerank()
	p.wakeAt(p.now + 1)
}

// dropLostHolds ends the holds that this plan did not renew.
func (p *Planner) dropLostHolds() {
	for _, h := range p.scratch.before {
		if e := h.entry; h.serial != p.serial && e.hold == h {
			if e.hold = nil; e.overdue {
				e.overdue = false
				p.reconsider(e)
			}
		}
	}
}

// impose takes what is free of the hold's seats, and its quota.
func (p *Planner) impose(h *hold) {
	h.inForce, h.idle, h.taken = true, 0, h.taken[:0]
	p.version++
	if h.quota != nil {
		p.tree.Hold(h.entry.queue.account, h.quota, h.entry.protected, 1)
	}
	if !h.keepsNodes {
		return
	}
	for _, seat := range h.seats {
		from := len(h.taken)
		for r, room := range p.fleet.Room(seat.Node) {
			h.taken = append(h.taken, max(0, min(room, seat.Role.Request.Get(framework.Resource(r))*int64(seat.Count))))
		}
		p.fleet.Take(seat.Node, h.taken[from:], 1)
		h.idle += p.fleet.GPUs(h.taken[from:])
	}
}

// lift undoes impose.
func (p *Planner) lift(h *hold) {
	if !h.inForce {
		return
	}
	h.inForce = false
	p.version++
	if h.quota != nil {
		p.tree.Hold(h.entry.queue.account, h.quota, h.entry.protected, -1)
	}
	for i := 0; i*p.width < len(h.taken); i++ {
		p.fleet.Give(h.seats[i].Node, h.taken[i*p.width:(i+1)*p.width], 1)
	}
}

// liftHolds lifts the chosen holds, and returns them for imposeAgain.
func (p *Planner) liftHolds(chosen func(*hold) bool) (lifted []*hold) {
	for _, h := range p.holds {
		if h.inForce && chosen(h) {
			p.lift(h)
			lifted = append(lifted, h)
		}
	}
	return lifted
}

func (p *Planner) imposeAgain(lifted []*hold) {
	for _, h := range lifted {
		p.impose(h)
	}
}
