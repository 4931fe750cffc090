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
	// classes is in the order of their turns if sorted is true, and where users take turns, sortedAt is the present step.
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
