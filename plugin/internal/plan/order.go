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
	overdueAfter = 3.0 * 3600
	maxHolds     = 1.0
	extraSeats   = 4.0
	drainMin     = 6.0 * 3600
	drainPart    = 0.0
	fairAge      = 4.0 * 3600
	likeSize     = 1.0
	userF        = 1.0
	likeness     = 0.85
	gamma        = 0.0
	useLeast     = 1.0
	likeRatio    = 1e9
	likeMax      = 1e9
	multi        = 1e9
	lendPow      = 0.5
)

// horizon is the age past which a run counts as no longer, when its mean length is guessed.
const horizon = 4 * framework.Day

// prospect is what decides a class's turn.
type prospect struct {
	overdue bool
	// starved is true if its user is far under an equal part of the queue.
	starved bool
	// rank is its own, and bestRank the least of its own and those of the classes behind it in its lane.
	rank, bestRank framework.Seconds
	// due is when its first job may have a hold.
	due framework.Seconds
	// submitted and limit are those of its first job.
	submitted, limit framework.Seconds
}

// prospectOf ranks a class by when its first job was submitted, put back by a time that grows with its expected run
// time. That time is less for large jobs, which find room least often, and is shared among like jobs that wait
// together, since the first to run shows how long the rest will.
func (p *Planner) prospectOf(c *class, starved bool) prospect {
	e := c.head()
	jobs := float64(len(c.jobs))
	limit := p.believed(e)
	guess := p.curveOf(e.cohort).MeanUpTo(min(horizon, limit))
	delay := min(longestDelay, patience*guess/math.Pow(jobs, burstPower)) / math.Pow(e.form.size(), sizePower)
	return prospect{
		overdue: e.overdue, starved: starved,
		rank:      e.job.Submitted + framework.Seconds(delay),
		due:       max(history.StepOf(e.job.Submitted+p.settings.HoldAfter), e.holdAfter),
		submitted: e.job.Submitted, limit: limit,
	}
}

// size is the form's load in GPUs, and at least one.
func (f *form) size() float64 { return max(1, float64(f.load)/gpuLoad) }

// urgency is what a job's waiting costs. It grows with its size and with its wait.
func (p *Planner) urgency(f *form, submitted framework.Seconds) float64 {
	return f.size() * float64(max(0, p.step-submitted)+framework.Hour)
}

// trueFirst orders two flags that differ.
func trueFirst(a bool) int {
	if a {
		return -1
	}
	return 1
}

func compareInQueue(a, b *class) int {
	switch {
	case a.overdue != b.overdue:
		return trueFirst(a.overdue)
	case a.lane.priority != b.lane.priority:
		return cmp.Compare(b.lane.priority, a.lane.priority)
	case a.starved != b.starved:
		return trueFirst(a.starved)
	case a.rank != b.rank:
		return cmp.Compare(a.rank, b.rank)
	}
	return compareAge(a.head(), b.head())
}

// compareQueues orders queues by their standing, and then by the jobs that they offer.
func (p *Planner) compareQueues(a, b *queue) int {
	if order := p.compareStandings(a, b); order != 0 {
		return order
	}
	if rankA, rankB := p.rankOf(a), p.rankOf(b); rankA != rankB {
		return cmp.Compare(rankA, rankB)
	}
	return compareAge(a.offer.head(), b.offer.head())
}

func (p *Planner) compareStandings(a, b *queue) int {
	sa, sb := p.standingOf(a), p.standingOf(b)
	switch {
	case a.offer.overdue != b.offer.overdue:
		return trueFirst(a.offer.overdue)
	case sa.priority != sb.priority:
		return cmp.Compare(sb.priority, sa.priority)
	case sa.owed != sb.owed:
		return trueFirst(sa.owed)
	case sa.starved != sb.starved:
		return trueFirst(sa.starved)
	}
	return 0
}

// giveWay returns the queue whose turn it is, given the one that ranks best. A job that would take its queue over its
// share gives way, until it has waited some hours, to one at least as large that would not.
func (p *Planner) giveWay(best *queue, queues []*queue) *queue {
	e := best.offer.head()
	if len(queues) == 1 || float64(p.step-e.job.Submitted) >= fairAge || useLeast > 0 && !p.chanceOf(e.form).fit || p.curveOf(e.cohort).Alive(10*framework.Minute) < likeness || p.withinShare(best) {
		return best
	}
	next := best
	for _, q := range queues {
		if (useLeast == 0 || p.chanceOf(q.offer.lane.form).fit) && float64(q.offer.lane.form.load) >= likeSize*float64(e.form.load) && float64(q.offer.lane.form.load) <= likeMax*float64(e.form.load) && p.compareStandings(q, best) == 0 && p.withinShare(q) &&
			(next == best || q.standing.use < next.standing.use) {
			next = q
		}
	}
	return next
}

// withinShare reports whether the queue, and each above it, would be within its share of the GPUs with the job that it offers.
func (p *Planner) withinShare(q *queue) bool {
	for a := q.account; a.Parent != nil; a = a.Parent {
		if float64(p.tree.GPUs(a.Used)+q.offer.lane.form.gpus) > p.tree.GPUShare(a)+0.5 {
			return false
		}
	}
	return true
}

// rankOf is the rank of the queue's best job, put back by its use against its share. The time by which that job is
// late counts for less in a queue that is over its share.
func (p *Planner) rankOf(q *queue) framework.Seconds {
	late := float64(max(0, p.step-q.rank))
	return q.rank + q.standing.handicap + framework.Seconds(late*q.standing.discount)
}
