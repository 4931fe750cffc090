package plan

import (
	"cmp"
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

var (
	farUnder     = 0.2
	pastPart     = 0.3
	patience     = 64.0
	longestDelay = 48.0 * 3600
	lendPart     = 0.125
	lendSlack    = 900.0
	overdueAfter = 3.0 * 3600
)

const horizon = 4 * framework.Day

// standing is a queue's use against its share.
type standing struct {
	serial int
	use    float64
}

func (p *Planner) standingOf(q *queue) *standing {
	if q.standing.serial != p.serial {
		load := float64(q.meter.Load())
		if q.turnSerial == p.serial {
			load += float64(q.planned)
		}
		total, share := float64(p.tree.TotalGPUs())*gpuLoad, p.tree.GPUShare(q.account)*gpuLoad
		if total == 0 {
			total, share = float64(p.tree.Total(int(framework.CPU)))/coresPerGPU, p.tree.Share(q.account, int(framework.CPU))/coresPerGPU
		}
		past := total * q.meter.Past(p.now) / (p.everyone.Past(p.now) + 1e-9)
		q.standing = standing{p.serial, ((1-pastPart)*load + pastPart*past) / (share + 1)}
	}
	return &q.standing
}

// prospect is what decides a class's turn.
type prospect struct {
	rank framework.Seconds
	// due is when its first job may have a hold.
	due framework.Seconds
}

func (p *Planner) prospectOf(c *class) prospect {
	e := c.head()
	guess := p.curveOf(e.cohort).MeanUpTo(min(horizon, p.believed(e)))
	delay := min(longestDelay, patience*guess/math.Sqrt(c.backlog()))
	if e == p.eldest {
		delay = -float64(framework.Forever)
	}
	due := history.StepOf(e.job.Submitted + p.settings.HoldAfter)
	return prospect{rank: e.job.Submitted + framework.Seconds(delay), due: max(due, e.holdAfter)}
}

// backlog is the GPUs that the class's jobs wait for, and at least one.
func (c *class) backlog() float64 {
	return max(1, float64(c.lane.form.load)*float64(len(c.jobs))/gpuLoad)
}

func compareInQueue(a, b *class) int {
	if a.lane.priority != b.lane.priority {
		return cmp.Compare(b.lane.priority, a.lane.priority)
	}
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return compareAge(a.head(), b.head())
}

func (p *Planner) compareAcrossQueues(a, b *class) int {
	qa, qb := a.lane.queue, b.lane.queue
	if pa, pb := qa.account.Queue.Spec.Priority, qb.account.Queue.Spec.Priority; pa != pb {
		return cmp.Compare(pb, pa)
	}
	if ua, ub := p.standingOf(qa).use < farUnder, p.standingOf(qb).use < farUnder; ua != ub {
		if ua {
			return -1
		}
		return 1
	}
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return compareAge(a.head(), b.head())
}

// findEldest picks the job that has waited longest, if it is overdue.
func (p *Planner) findEldest() {
	var eldest *entry
	for _, q := range p.queues {
		for _, ln := range q.lanes {
			for _, c := range ln.classes {
				if e := c.head(); !ln.never && e.holdAfter <= p.now && (eldest == nil || compareAge(e, eldest) < 0) {
					eldest = e
				}
			}
		}
	}
	if eldest != nil && float64(p.step-eldest.job.Submitted) < overdueAfter {
		eldest = nil
	}
	if eldest != p.eldest {
		for _, e := range []*entry{eldest, p.eldest} {
			if e != nil && e.class != nil {
				e.class.lane.sorted = false
			}
		}
		p.eldest = eldest
	}
}
