package plan

import (
	"cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// The constants of the order. docs/scheduling.md says how they were chosen.
const (
	// A job is put back by patience times its expected run time, and by longestDelay at most.
	patience     = 64
	longestDelay = 40 * framework.Hour
	// horizon is the age past which a run counts as no longer, when its mean length is guessed.
	horizon = 4 * framework.Day
	// rare is the part of all jobs under which jobs of a size are put back by less.
	rare = 0.2
	// fairFor is how long a job gives way to queues that are within their share.
	fairFor = 4 * framework.Hour
	// A job may be brief unless it has the chance surely of running for a while.
	aWhile = 10 * framework.Minute
	surely = 0.9
)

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
// time. That time is shared among like jobs that wait together, since the first to run shows how long the rest will.
// It is less for the cluster's largest jobs, which find room least often.
func (p *Planner) prospectOf(c *class, starved bool) prospect {
	e := c.head()
	limit := p.believed(e)
	guess := p.curveOf(e.cohort).MeanUpTo(min(horizon, limit))
	delay := min(float64(longestDelay), patience*guess/float64(len(c.jobs))) * min(1, p.sizes.rarity(e.form.gpus)/rare)
	return prospect{
		overdue: e.overdue, starved: starved,
		rank:      e.job.Submitted + framework.Seconds(delay),
		due:       max(history.StepOf(e.job.Submitted+p.settings.HoldAfter), e.holdAfter),
		submitted: e.job.Submitted, limit: limit,
	}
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

// giveWay returns the queue whose turn it is, given the one that ranks best. Ranks tell unlike jobs apart. Between jobs
// of one size that both have room, unless the first may be brief, shares decide: a queue gives way to one that runs
// nothing and has had less, and, until its job has waited some hours, to one that stays within its share when it
// would not.
func (p *Planner) giveWay(best *queue, queues []*queue) *queue {
	c := best.offer
	if len(queues) == 1 || !p.chanceOf(c.lane.form).fit || p.curveOf(c.cohort).Alive(aWhile) < surely {
		return best
	}
	next, borrows := best, p.step-c.submitted < fairFor && !p.withinShare(best)
	for _, q := range queues {
		if q.offer.lane.form.load != c.lane.form.load || !p.chanceOf(q.offer.lane.form).fit || p.compareStandings(q, best) != 0 {
			continue
		}
		idle := p.loadOf(q) == 0 && q.standing.use < pastPart && best.standing.use > pastPart
		if (idle || borrows && p.withinShare(q)) && (next == best || q.standing.use < next.standing.use) {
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

// rankOf is the rank of the queue's best job. The time by which that job is late counts for half as much in a queue
// that uses twice its share.
func (p *Planner) rankOf(q *queue) framework.Seconds {
	if late := p.step - q.rank; late > 0 && q.standing.use > 1 {
		return p.step - framework.Seconds(float64(late)/q.standing.use)
	}
	return q.rank
}
