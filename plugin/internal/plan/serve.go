package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// sortLane brings the lane's prospects and order up to date. Classes that this plan has tried stay at the front.
func (p *Planner) sortLane(ln *lane) {
	shared := ln.queue.active > 1 || ln.anyStarved
	if ln.sorted && (!shared || ln.sortedAt == p.step) {
		return
	}
	rest, changed := ln.classes[ln.tried:], ln.shuffled
	for _, c := range rest {
		if starved := shared && p.userUse(ln.queue, c.cohort.user) < userStarved; !c.ranked || starved != c.starved {
			c.ranked, c.terms, c.prospect, changed = true, 0, p.prospectOf(c, starved), true
		}
	}
	ln.sorted, ln.sortedAt, ln.shuffled = ln.tried == 0, p.step, ln.tried > 0
	if !changed || len(rest) == 0 {
		return
	}
	slices.SortFunc(rest, compareInQueue)
	best := framework.Forever
	ln.firstDue, ln.eldest, ln.refusedBy = framework.Forever, framework.Forever, [len(ln.refusedBy)]int{}
	ln.anyStarved = ln.tried > 0 || rest[0].starved
	for _, c := range slices.Backward(rest) {
		best, ln.firstDue = min(best, c.rank), min(ln.firstDue, c.due)
		c.bestRank, ln.eldest = best, min(ln.eldest, c.submitted)
	}
}

// serveLine gives each waiting job that could use one a turn: to start, or else to have room held.
func (p *Planner) serveLine() {
	if len(p.line.classes) == 0 {
		return
	}
	p.findOverdue()
	queues := p.scratch.queues[:0]
	for _, q := range p.queues {
		for _, ln := range q.lanes {
			if ln.tried = 0; !ln.never {
				// This notes what is free before anything is held.
				p.chanceOf(ln.form)
				p.sortLane(ln)
			}
		}
		if q.offer = p.offerOf(q); q.offer != nil {
			queues = append(queues, q)
		}
	}
	p.scratch.queues = queues
	for {
		var next *queue
		live := queues[:0]
		for _, q := range queues {
			if q.offer == nil || !p.hasChance(q.offer) {
				if q.offer = p.offerOf(q); q.offer == nil {
					continue
				}
			}
			if live = append(live, q); next == nil || p.compareQueues(q, next) < 0 {
				next = q
			}
		}
		if queues = live; next == nil {
			return
		}
		p.serve(p.giveWay(next, queues).offer)
	}
}

func (p *Planner) serve(c *class) {
	e, ln := c.head(), c.lane
	ln.queue.offer = nil
	if p.start(e) {
		p.delist(e)
		// What the job has just been given counts against its user, until the next plan.
		ln.queue.unsort()
		for _, other := range ln.queue.lanes {
			p.sortLane(other)
		}
		ln.queue.unsort()
		return
	}
	if p.mayHold(ln, c.due) {
		p.holdFor(e)
	}
	ln.tried++
}

// offerOf returns the queue's first class that has a chance, or nil.
func (p *Planner) offerOf(q *queue) (first *class) {
	q.rank = framework.Forever
	for _, ln := range q.lanes {
		if ln.never || ln.tried == len(ln.classes) || !p.laneHasChance(ln, nil) {
			continue
		}
		for ln.tried < len(ln.classes) && !p.hasChance(ln.classes[ln.tried]) {
			ln.tried++
		}
		if ln.tried == len(ln.classes) {
			continue
		}
		c := ln.classes[ln.tried]
		if q.rank = min(q.rank, c.bestRank); first == nil || compareInQueue(c, first) < 0 {
			first = c
		}
	}
	return first
}
