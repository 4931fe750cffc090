package plan

import (
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// findOverdue ends starvation. Once a step, it looks at the largest job that has waited some hours. If smaller, later
// jobs stand in its way, and should end soon enough, it is overdue: it goes first of all, and no loan may put it off.
//
// Soon enough is a time that grows with its wait. A job whose nodes need days to drain would only keep others
// waiting by going first now, so it goes by its rank until then.
func (p *Planner) findOverdue() {
	if p.overdueAt == p.step {
		return
	}
	p.overdueAt = p.step
	var largest, overdue *entry
	least := int64(math.MaxInt64)
	for _, q := range p.queues {
		for _, ln := range q.lanes {
			if !ln.never {
				least = min(least, ln.form.load)
			}
			for _, c := range ln.classes {
				switch e := c.head(); {
				case e.overdue:
					overdue = e
				case ln.never || ln.form.shape.Unplannable != "" || e.holdAfter > p.now:
				case float64(p.step-e.job.Submitted) < max(overdueAfter, float64(p.settings.HoldAfter)):
				case largest == nil || e.form.load > largest.form.load || e.form.load == largest.form.load && compareAge(e, largest) < 0:
					largest = e
				}
			}
		}
	}
	if overdue != nil {
		if overdue.hold != nil && overdue.hold.start-p.step <= 2*p.soonEnough(overdue) {
			return
		}
		overdue.overdue = false
		overdue.queue.unsort()
	}
	if largest == nil {
		return
	}
	if trial := (hold{entry: largest, probe: true}); p.forecast(&trial) && (trial.overtaken || useLeast > 0 && least < largest.form.load) && trial.start-p.step <= p.soonEnough(largest) {
		largest.overdue, largest.overdueAt = true, p.now
		largest.queue.unsort()
	}
}

func (p *Planner) soonEnough(e *entry) framework.Seconds {
	return framework.Seconds(max(drainMin, drainPart*float64(p.step-e.job.Submitted)))
}
