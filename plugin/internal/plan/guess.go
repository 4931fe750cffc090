package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// outliving is the part of like jobs that run past a running job's expected end.
const outliving = 0.25

// reviewsPerAge spaces a running job's estimates: the next is made when it has aged by this part.
const reviewsPerAge = 16

// estimate is when a running job should end.
type estimate struct {
	at framework.Seconds
	// review is when to estimate again. It is 0 until the first estimate.
	review framework.Seconds
	// declared is true if it rests on a time limit that has not yet passed.
	declared bool
}

// beginStep ages the running jobs, and renews the estimates that are due. It runs once a step, before the step's first
// changes are read, so that nothing depends on when the host runs its sessions.
func (p *Planner) beginStep() {
	if p.begun && p.begunAt == p.step {
		return
	}
	// The cluster's curve changes slowly once it rests on many runs, and every rank rests on it.
	if !p.begun || p.history.Few() || p.step/surveyEvery != p.begunAt/surveyEvery {
		p.surveyRuns()
	}
	p.begun, p.begunAt = true, p.step
	due := p.scratch.entries[:0]
	for i := range p.calendar.endings {
		ending := &p.calendar.endings[i]
		if ending.cohort.outdate(); ending.review <= p.step {
			due = append(due, ending.entry)
		}
	}
	p.scratch.entries = due
	p.estimate(due)
}

// Resurvey makes the next plan read the history afresh.
func (p *Planner) Resurvey() { p.begun = false }

// surveyEvery is how often the cluster's curve, and its sizes, are looked at again.
const surveyEvery = 2 * framework.Hour

// surveyRuns makes the curve that every kind falls back on.
func (p *Planner) surveyRuns() {
	var ages history.Ages
	for i := range p.calendar.endings {
		if started := p.calendar.endings[i].started; started < framework.Forever {
			ages.Add(p.step - started)
		}
	}
	p.sizes.survey()
	p.history.ClusterCurve(&p.anyJob, &ages)
	for _, c := range p.cohorts {
		c.outdate()
	}
}

// believed returns the job's time limit, stretched by how far its user has lately overrun, or Forever if it has none.
func (p *Planner) believed(e *entry) framework.Seconds {
	if e.limit <= 0 {
		return framework.Forever
	}
	return framework.Seconds(float64(e.limit) * p.history.Overrun(e.cohort.kind))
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
	// A loan is forgiven once nobody holds its nodes, so that a later hold cannot cost the job days of work.
	if e.borrower && age > 0 && !slices.ContainsFunc(p.holds, func(h *hold) bool { return h.quota != nil || slices.ContainsFunc(e.uses, h.covers) }) {
		e.borrower = false
	}
	switch {
	case !e.ran:
		end.at, end.review = p.step+p.settings.StaleAfter, next
	case e.borrower && p.mayLendOnPain(e):
		end.at, end.declared = e.started, true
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
