package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// estimate is when a running job should end.
type estimate struct {
	at   framework.Seconds
	step framework.Seconds
	made bool
	// declared is true if it rests on a time limit that has not yet passed.
	declared bool
}

func (p *Planner) runsLike(e *entry) *history.Runs {
	if runs := p.history.Runs(e.kind); runs != nil {
		return runs
	}
	return p.history.Runs(e.kind.Wider())
}

// believed returns the job's time limit, stretched by how far its user has lately overrun.
func (p *Planner) believed(e *entry) framework.Seconds {
	if runs := p.history.Runs(e.kind.Wider()); runs != nil {
		return framework.Seconds(float64(e.limit) * runs.Overrun)
	}
	return e.limit
}

func (p *Planner) guess(e *entry) (mean, longest framework.Seconds) {
	runs := p.runsLike(e)
	switch {
	case runs == nil && e.limit > 0:
		return e.limit, e.limit
	case runs == nil:
		return 4 * framework.Hour, framework.Forever
	case e.limit > 0:
		return min(e.limit, runs.Mean()), p.believed(e)
	}
	return runs.Mean(), runs.Quantile(0.9)
}

func (p *Planner) endOf(e *entry) estimate {
	if e.end.made && e.end.step == p.step {
		return e.end
	}
	e.end = estimate{at: p.step + max(history.Step, p.step-e.started), step: p.step, made: true}
	if e.limit > 0 {
		if end := e.started + p.believed(e); end >= p.step {
			e.end.at, e.end.declared = end, true
		} else {
			e.end.at = p.step + max(history.Step, p.step-end)
		}
	}
	return e.end
}
