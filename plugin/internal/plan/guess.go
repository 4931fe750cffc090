package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// outliving is the part of like jobs that run past a running job's expected end.
var outliving = 0.25

// reviewsPerAge spaces a running job's estimates: the next is made when it has aged by this part.
const reviewsPerAge = 16

// cohort is the present jobs of one kind, and how long such jobs run.
type cohort struct {
	kind    history.Kind
	jobs    int
	running roster
	// curve is current if it was made in this step, and no job of the kind has started or ended since.
	curve   history.Curve
	step    framework.Seconds
	current bool
	// edition counts the curves that have been made.
	edition int
}

// estimate is when a running job should end.
type estimate struct {
	at framework.Seconds
	// review is when to estimate again. It is 0 until the first estimate.
	review framework.Seconds
	// declared is true if it rests on a time limit that has not yet passed.
	declared bool
}

func (p *Planner) joinCohort(e *entry) {
	if e.cohort == nil {
		if e.cohort = p.cohorts[e.kind]; e.cohort == nil {
			e.cohort = &cohort{kind: e.kind, running: roster{seat: inCohort}}
			p.cohorts[e.kind] = e.cohort
		}
		e.cohort.jobs++
	}
	if running := e.positions[inCohort] != 0; e.ran && !running {
		e.cohort.running.add(e)
		if e.started < p.step {
			e.cohort.current = false
			e.queue.unsort()
		}
	}
}

func (p *Planner) leaveCohort(e *entry) {
	c := e.cohort
	if c == nil {
		return
	}
	if c.running.remove(e) {
		c.current = false
	}
	if c.jobs--; c.jobs == 0 && len(p.cohorts) > idleCohorts {
		delete(p.cohorts, c.kind)
	}
	e.cohort = nil
}

// idleCohorts is how many cohorts there may be before those with no jobs are dropped.
const idleCohorts = 1 << 14

// beginStep makes the curve that every kind falls back on, and renews the estimates that are due. It runs once a step,
// before the step's first changes are read, so that nothing depends on when the host runs its sessions.
func (p *Planner) beginStep() {
	if p.surveyed && p.surveyedAt == p.step {
		return
	}
	var ages history.Ages
	due := p.scratch.entries[:0]
	for i := range p.calendar.endings {
		ending := &p.calendar.endings[i]
		if ending.started < framework.Forever {
			ages.Add(p.step - ending.started)
		}
		if ending.review <= p.step {
			due = append(due, ending.entry)
		}
	}
	p.history.ClusterCurve(&p.anyJob, &ages)
	p.surveyed, p.surveyedAt, p.scratch.entries = true, p.step, due
	p.estimate(due)
}

func (p *Planner) curveOf(c *cohort) *history.Curve {
	if !c.current || c.step != p.step {
		var ages history.Ages
		for _, e := range c.running.entries {
			ages.Add(p.step - e.started)
		}
		p.history.Curve(&c.curve, c.kind, &ages, &p.anyJob)
		c.current, c.step, c.edition = true, p.step, c.edition+1
	}
	return &c.curve
}

// believed returns the job's time limit, stretched by how far its user has lately overrun, or Forever if it has none.
func (p *Planner) believed(e *entry) framework.Seconds {
	if e.limit <= 0 {
		return framework.Forever
	}
	return framework.Seconds(float64(e.limit) * p.history.Overrun(e.kind))
}

// estimate enters the jobs in the calendar afresh.
func (p *Planner) estimate(entries []*entry) {
	for _, e := range entries {
		e.end = p.endOf(e)
		p.calendar.put(e)
	}
}

// endOf returns when a running job should end: at its limit, or else when most jobs like it would have. One that is
// past its limit is expected to run as far past it again.
func (p *Planner) endOf(e *entry) estimate {
	next, age := p.step+history.Step, p.step-e.started
	end := estimate{at: next, review: max(next, p.step+age/reviewsPerAge)}
	switch {
	case !e.ran:
		end.at, end.review = p.step+p.settings.StaleAfter, next
	case e.borrower && p.mayLendOnPain(e):
		end.at, end.review, end.declared = e.started, framework.Forever, true
	case e.limit <= 0:
		end.at = max(next, e.started+p.curveOf(e.cohort).Outlived(age, outliving))
	case p.believed(e) >= age:
		end.at, end.declared = e.started+p.believed(e), true
		end.review = end.at + 1
	default:
		end.at = max(next, p.step+age-e.limit)
	}
	end.review = max(next, min(end.review, end.at+1))
	return end
}
