package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// line is the waiting jobs, grouped so that a plan costs by the kinds of job that wait and not by their number.
type line struct {
	lanes   map[laneKey]*lane
	classes map[classKey]*class
}

// lane is one queue's waiting jobs that would be placed, limited and allowed to evict alike.
type lane struct {
	laneKey
	// classes is in the order of their turns, if sortedAt is the present step.
	classes  []*class
	sortedAt framework.Seconds
	sorted   bool
	// shuffled is true if it must be sorted again even if no class's prospect has changed.
	shuffled bool
	// firstDue is when the first of its classes is due a hold, and eldest when the first of its jobs was submitted.
	firstDue, eldest framework.Seconds
	// anyStarved is true if its order may rest on its queue having several users.
	anyStarved bool
	// refusedBy has the terms of holds that lend to none of its classes, as long as it stays sorted.
	refusedBy [4]int
	// never is true if its jobs could not start even on the empty cluster.
	never bool
	// tried counts the classes at its front that this plan is done with.
	tried int
}

type laneKey struct {
	queue                    *queue
	form                     *form
	priority                 int32
	protected, neverPreempts bool
}

// class is the jobs of a lane that are also expected to run as long. They go first in, first out.
type class struct {
	classKey
	jobs     []*entry
	unsorted bool
	prospect
	// ranked is false once something that its prospect rests on has changed.
	ranked bool
	// lent is the answer of the hold with these terms.
	lent  bool
	terms int
}

type classKey struct {
	lane   *lane
	cohort *cohort
	// alone is set for a job that has pods, since the host may treat it like no other.
	alone *entry
}

func (l *line) add(p *Planner, e *entry) {
	if l.lanes == nil {
		l.lanes, l.classes = map[laneKey]*lane{}, map[classKey]*class{}
	}
	inLane := laneKey{e.queue, e.form, e.priority, e.protected, e.job.NeverPreempts}
	ln := l.lanes[inLane]
	if ln == nil {
		ln = &lane{laneKey: inLane, never: p.hopeless(e)}
		l.lanes[inLane] = ln
	}
	inClass := classKey{lane: ln, cohort: e.cohort}
	if e.waiting > 0 {
		inClass.alone = e
	}
	c := l.classes[inClass]
	if c == nil {
		c = &class{classKey: inClass}
		l.classes[inClass], e.cohort.classes = c, append(e.cohort.classes, c)
	}
	if len(c.jobs) == 0 {
		if len(ln.classes) == 0 {
			e.queue.lanes = append(e.queue.lanes, ln)
		}
		ln.classes = append(ln.classes, c)
	} else if compareAge(e, c.jobs[len(c.jobs)-1]) < 0 {
		c.unsorted = true
	}
	c.rerank()
	c.jobs, e.class = append(c.jobs, e), c
}

func (l *line) remove(e *entry) {
	c, ln := e.class, e.class.lane
	e.class = nil
	c.rerank()
	if c.head() == e {
		c.jobs[0], c.jobs = nil, c.jobs[1:]
	} else {
		at, _ := slices.BinarySearchFunc(c.jobs, e, compareAge)
		c.jobs = slices.Delete(c.jobs, at, at+1)
	}
	if len(c.jobs) > 0 {
		return
	}
	delete(l.classes, c.classKey)
	ln.shuffled, c.cohort.classes = true, without(c.cohort.classes, c)
	if ln.classes = without(ln.classes, c); len(ln.classes) == 0 {
		ln.queue.lanes = without(ln.queue.lanes, ln)
		if e.form != ln.form || len(e.job.Tasks) > 0 {
			delete(l.lanes, ln.laneKey)
		}
	}
}

func without[T comparable](list []T, item T) []T {
	at := slices.Index(list, item)
	return slices.Delete(list, at, at+1)
}

// head returns the job whose turn it is.
func (c *class) head() *entry {
	if c.unsorted {
		slices.SortFunc(c.jobs, compareAge)
		c.unsorted = false
	}
	return c.jobs[0]
}

// unsort notes that the queue's users may have changed places.
func (q *queue) unsort() {
	if q.active < 2 {
		return
	}
	for _, ln := range q.lanes {
		ln.sorted = false
	}
}

// hopeless reports whether jobs like this one can never start, so that no plan need look at them.
func (p *Planner) hopeless(e *entry) bool {
	return e.queue.account.Fault != "" || !e.form.possible || p.neverLimit(e).Bound != 0 ||
		!p.unplanned(e.form) && e.form.growable < 0 && p.onEmpty(e.form) == place.NoRoom
}

// rerank notes that what the class's turn depends on has changed. The class may be nil.
func (c *class) rerank() {
	if c != nil {
		c.ranked, c.lane.sorted = false, false
	}
}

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
