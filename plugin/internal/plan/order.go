package plan

import (
	"cmp"
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

var (
	farUnder     = 0.15
	userUnder    = 0.15
	pastPart     = 0.3
	perDoubling  = 3600.0
	patience     = 64.0
	longestDelay = 64.0 * 3600
	sizePower    = 0.25
	burstPower   = 1.0
	lendPart     = 0.15
	overdueAfter = 4.0 * 3600
	maxHolds     = 1.0
	extraSeats   = 4.0
	overdueMode  = 0.0
)

const horizon = 4 * framework.Day

// prospect is what decides a class's turn.
type prospect struct {
	overdue, starved bool
	// rank is its own, and bestRank the least of its own and those of the classes behind it in its lane.
	rank, bestRank framework.Seconds
	// due is when its first job may have a hold.
	due framework.Seconds
	// weight is what its waiting costs.
	weight float64
}

func (p *Planner) prospectOf(c *class) prospect {
	e := c.head()
	gpus, jobs := max(1, float64(e.form.load)/gpuLoad), float64(len(c.jobs))
	guess := p.curveOf(e.cohort).MeanUpTo(min(horizon, p.believed(e)))
	delay := min(longestDelay, patience*guess/math.Pow(jobs, burstPower)) / math.Pow(gpus, sizePower)
	use := p.userUse(e.queue, e.user)
	return prospect{
		overdue: e.overdue, starved: use < userUnder,
		rank:   e.job.Submitted + framework.Seconds(delay) + handicap(use),
		due:    max(history.StepOf(e.job.Submitted+p.settings.HoldAfter), e.holdAfter),
		weight: jobs * p.weightOf(e),
	}
}

func (p *Planner) weightOf(e *entry) float64 {
	return max(1, float64(e.form.load)/gpuLoad) * float64(max(0, p.step-e.job.Submitted)+framework.Hour)
}

func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func compareInQueue(a, b *class) int {
	switch {
	case a.lane.priority != b.lane.priority:
		return cmp.Compare(b.lane.priority, a.lane.priority)
	case a.starved != b.starved:
		return first(a.starved, b.starved)
	case a.overdue != b.overdue:
		return first(a.overdue, b.overdue)
	case a.rank != b.rank:
		return cmp.Compare(a.rank, b.rank)
	}
	return compareAge(a.head(), b.head())
}

func (p *Planner) compareQueues(a, b *queue) int {
	sa, sb := p.standingOf(a), p.standingOf(b)
	switch pa, pb := a.account.Queue.Spec.Priority, b.account.Queue.Spec.Priority; {
	case pa != pb:
		return cmp.Compare(pb, pa)
	case (sa.use < farUnder) != (sb.use < farUnder):
		return cmp.Compare(sa.use, sb.use)
	case a.offer.overdue != b.offer.overdue:
		return first(a.offer.overdue, b.offer.overdue)
	case a.rank+sa.handicap != b.rank+sb.handicap:
		return cmp.Compare(a.rank+sa.handicap, b.rank+sb.handicap)
	}
	return compareAge(a.offer.head(), b.offer.head())
}
