package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// outliving is the part of like jobs that run past a running job's expected end.
const outliving = 0.25

// cohort is the present jobs of one kind, and how long such jobs run.
type cohort struct {
	kind    history.Kind
	jobs    int
	running roster
	// curve is current if it was made in this step and nothing has been learned since, which resets edition.
	curve   history.Curve
	step    framework.Seconds
	current bool
	// edition counts the curves that have been made.
	edition int
}

// estimate is when a running job should end.
type estimate struct {
	at      framework.Seconds
	edition int // of the curve that it was made from
	// declared is true if it rests on a time limit that has not yet passed.
	declared bool
}

func (p *Planner) joinCohort(e *entry) {
	if e.cohort == nil || e.cohort.kind != e.kind {
		p.leaveCohort(e)
		if e.cohort = p.cohorts[e.kind]; e.cohort == nil {
			e.cohort = &cohort{kind: e.kind, running: roster{seat: inCohort}}
			p.cohorts[e.kind] = e.cohort
		}
		e.cohort.jobs++
	}
	if running := e.positions[inCohort] != 0; e.ran && !running {
		e.cohort.running.add(e)
		e.cohort.current = false
		e.queue.unsort()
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

// surveyRuns makes the curve that every kind falls back on. It is made once a step, before the step's first changes
// are read, so that it does not depend on when the host runs its sessions.
func (p *Planner) surveyRuns() {
	if p.surveyed && p.surveyedAt == p.step {
		return
	}
	var ages history.Ages
	for _, q := range p.queues {
		for _, e := range q.running.entries {
			if e.ran {
				ages.Add(p.step - e.started)
			}
		}
	}
	p.history.ClusterCurve(&p.anyJob, &ages)
	p.surveyed, p.surveyedAt = true, p.step
}

func (p *Planner) curveOf(c *cohort) *history.Curve {
	if !c.current || c.step != p.step {
		var ages history.Ages
		for _, e := range c.running.entries {
			ages.Add(p.step - e.started)
		}
		p.history.Curve(&c.curve, c.kind, &ages, &p.anyJob)
		c.current, c.step = true, p.step
		c.edition++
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

// endOf returns when a running job should end: at its limit, or else when most jobs like it would have. One that is
// past its limit is expected to run as far past it again.
func (p *Planner) endOf(e *entry) estimate {
	curve := p.curveOf(e.cohort)
	if e.end.edition == e.cohort.edition {
		return e.end
	}
	e.end = estimate{edition: e.cohort.edition}
	switch {
	case !e.ran:
		e.end.at = p.step + p.settings.StaleAfter
	case e.limit <= 0:
		e.end.at = max(p.step+history.Step, e.started+curve.Outlived(p.step-e.started, outliving))
	case e.started+p.believed(e) >= p.step:
		e.end.at, e.end.declared = e.started+p.believed(e), true
	default:
		e.end.at = p.step + max(history.Step, p.step-e.started-e.limit)
	}
	return e.end
}
