package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// idleCohorts is how many cohorts there may be before those with no jobs are dropped.
const idleCohorts = 1 << 14

// cohort is the present jobs of one kind, and how long such jobs run.
type cohort struct {
	kind history.Kind
	// user is nil from a rebuild of the index until a job of the kind is read.
	user    *user
	jobs    int
	running roster
	// classes are those in the line that have its jobs.
	classes []*class
	// curve is current until a job of the kind ends, its running jobs age by a step, or the cluster's curve is made again.
	curve   *history.Curve
	current bool
}

// classify puts the job in its cohort. That does not change while it runs.
func (p *Planner) classify(e *entry, whole *form) {
	job, c := e.job, e.cohort
	name := cmp.Or(job.User, job.Namespace, "-")
	if c == nil || c.kind.Queue != job.Queue.Name ||
		!e.ran && (c.kind.User != name || c.kind.GPUs != whole.gpus || c.kind.MilliCPU != whole.milliCPU || e.limit != job.TimeLimit) {
		p.leaveCohort(e)
		p.sizes.count(whole.gpus)
		kind := history.KindOf(job.Queue.Name, name, whole.gpus, whole.milliCPU, job.TimeLimit)
		if c = p.cohorts[kind]; c == nil {
			c = &cohort{kind: kind, running: roster{seat: inCohort}}
			p.cohorts[kind] = c
		}
		e.cohort, e.limit = c, job.TimeLimit
		c.jobs++
		if e.positions[inCalendar] != 0 {
			p.calendar.put(e)
		}
	}
	if c.user == nil {
		c.user = p.userOf(e.queue, c.kind.User)
	}
}

// countRun enters a job that has started among its cohort's running jobs.
func (p *Planner) countRun(e *entry) {
	if e.ran && e.positions[inCohort] == 0 {
		e.cohort.running.add(e)
		if e.started < p.step {
			e.cohort.outdate()
		}
	}
}

func (p *Planner) leaveCohort(e *entry) {
	c := e.cohort
	if c == nil {
		return
	}
	if c.running.remove(e) {
		c.outdate()
	}
	if c.jobs--; c.jobs == 0 && len(p.cohorts) > idleCohorts {
		delete(p.cohorts, c.kind)
	}
	e.cohort = nil
}

// resetCohorts empties what a rebuild of the index fills again.
func (p *Planner) resetCohorts() {
	if p.cohorts == nil {
		p.cohorts = map[history.Kind]*cohort{}
	}
	for _, c := range p.cohorts {
		c.user, c.classes = nil, c.classes[:0]
	}
}

// outdate notes that the cohort's curve, and the ranks that follow from it, must be made again.
func (c *cohort) outdate() {
	if c.current {
		c.current = false
		for _, class := range c.classes {
			class.rerank()
		}
	}
}

func (p *Planner) curveOf(c *cohort) *history.Curve {
	if !c.current {
		var ages history.Ages
		for _, e := range c.running.entries {
			ages.Add(p.step - e.started)
		}
		if c.curve == nil {
			c.curve = new(history.Curve)
		}
		p.history.Curve(c.curve, c.kind, &ages, &p.anyJob)
		c.current = true
	}
	return c.curve
}

// learn records how long the jobs ran that have just stopped or gone, in an order that does not depend on the host's,
// and then estimates the ends of those that have just begun.
func (p *Planner) learn(ended []*entry) {
	slices.SortFunc(ended, compareIdentity)
	for _, e := range ended {
		if e.ran && !e.evicted {
			p.record(e)
		}
		e.ran, e.evicted, e.borrower = false, false, false
		e.cohort.outdate()
		e.cohort.running.remove(e)
		if e.gone {
			p.leaveCohort(e)
		}
	}
	p.estimate(p.scratch.begun)
	p.scratch.entries, p.scratch.begun = ended[:0], p.scratch.begun[:0]
}

func (p *Planner) record(e *entry) {
	kind := e.cohort.kind
	overrun := p.history.Overrun(kind)
	forgot := p.history.Record(kind, p.now-e.started, e.limit)
	if forgot {
		for _, c := range p.cohorts {
			c.outdate()
		}
	}
	if overrun != p.history.Overrun(kind) {
		for _, ln := range e.queue.lanes {
			for _, c := range ln.classes {
				c.rerank()
			}
		}
	}
}
