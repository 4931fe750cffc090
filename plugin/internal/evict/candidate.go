package evict

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/eviction"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// candidate is something that can be evicted: a whole job, or one spare pod of it.
type candidate struct {
	*target
	// pod is the position among the job's placements of a spare pod, or -1 for the whole job.
	pod int
	// pods are those that it stands for. For a job with spare pods, that overlaps with its other candidates.
	pods []capacity.Placement
	kind Kind
	// ready is when it may be evicted, and grace how long it may then take to leave.
	ready, grace framework.Seconds
	// saves is its next checkpoint, if a claim other than a pause could wait for that.
	saves framework.Seconds
	tier  tier
	// lost is the GPU-seconds of work that it throws away. cost adds the claimant's wait, and price its tier.
	lost, cost, price float64
	// pauseCost is what pausing it costs, as urgency counts that.
	pauseCost float64
	// fork is the lowest account above both queues, where they differ.
	fork *quota.Account
}

// tier orders candidates before any cost does.
type tier struct {
	group    group
	priority int32
}

func (t tier) compare(other tier) int {
	return cmp.Or(cmp.Compare(t.group, other.group), cmp.Compare(t.priority, other.priority))
}

type group uint8

const (
	borrowedSpares group = iota
	borrowers
	shielded // within what its queue deserves, which is more than a queue above it does
	ownSpares
	own
	lastResort // an eviction would fail it
)

func compareCandidates(a, b *candidate) int {
	switch {
	case a.tier != b.tier:
		return a.tier.compare(b.tier)
	case a.cost != b.cost:
		return cmp.Compare(a.cost, b.cost)
	case a.job != b.job:
		return state.CompareAge(b.job, a.job)
	}
	return b.pod - a.pod
}

// target is what a trial has taken of one job.
type target struct {
	job   *state.Job
	whole bool
	// spares is nil if the job has none to lose, and has lost none to an earlier claim.
	*spares
}

// spares counts, for each of a job's placements, the pods that earlier claims have taken and those that this trial has.
type spares struct {
	doomed, taken []int
	// left is how many more the job can lose and run on, in all and of each role.
	left   int
	byRole []int
}

// sparesOf returns nil if the job would not survive the loss of any pod.
func sparesOf(job *state.Job, doomed []int) *spares {
	source := job.Source
	if doomed == nil && (source.OnEviction != eviction.ReplacePods && source.SafeLosses == 0 || len(job.Placed) == 1 && job.Placed[0].Count == 1) {
		return nil
	}
	left := capacity.PodsIn(job.Placed) - max(1, source.Shape.MinAvailable)
	if source.OnEviction != eviction.ReplacePods {
		left = min(left, source.SafeLosses)
	}
	if left <= 0 && doomed == nil {
		return nil
	}
	s := &spares{doomed: doomed, taken: make([]int, len(job.Placed)), left: left, byRole: make([]int, len(source.Shape.Roles))}
	if doomed == nil {
		s.doomed = make([]int, len(job.Placed))
	}
	for i, p := range job.Placed {
		// A sub-group is no use without all of its pods.
		if s.left -= s.doomed[i]; p.Role.Group == 0 {
			s.byRole[p.Role.Index] += p.Count - s.doomed[i]
		}
	}
	if capacity.MinimumsBind(source.Shape) {
		for i, role := range source.Shape.Roles {
			s.byRole[i] -= role.Min
		}
	}
	return s
}

// survivable reports whether a spare pod is still one.
func (c *candidate) survivable() bool {
	return c.pod < 0 || !c.whole && c.left > 0 && c.byRole[c.job.Placed[c.pod].Role.Index] > 0
}

// gone returns how many pods of one of the job's placements the trial has taken.
func (t *target) gone(i int) int {
	switch {
	case t.spares == nil && t.whole:
		return t.job.Placed[i].Count
	case t.spares == nil:
		return 0
	case t.whole:
		return t.job.Placed[i].Count - t.doomed[i]
	}
	return t.taken[i]
}

func (t *target) counts() []int {
	counts := make([]int, len(t.job.Placed))
	for i := range counts {
		counts[i] = t.gone(i)
	}
	return counts
}

// take takes the candidate out of the state, or with a sign of -1 puts it back.
func (c *candidate) take(st *state.State, sign int) {
	move := func(p capacity.Placement, count int) {
		if p.Count = count; count > 0 && sign > 0 {
			st.Stop(c.job, p)
		} else if count > 0 {
			st.Start(c.job, p)
		}
	}
	if c.pod >= 0 {
		p := c.job.Placed[c.pod]
		c.taken[c.pod] += sign
		c.left -= sign
		if c.byRole[p.Role.Index] -= sign; !c.whole {
			move(p, 1)
		}
		return
	}
	c.whole = sign > 0
	for i, p := range c.job.Placed {
		if c.spares != nil {
			p.Count -= c.doomed[i] + c.taken[i]
		}
		move(p, p.Count)
	}
}

// budgetsAllow reports whether the disruption budgets can bear the candidate's loss, beside all that has gone already.
func (t *trial) budgetsAllow(c *candidate) bool {
	if c.job.Budgets == nil {
		return true
	}
	lost := slices.Clone(t.doomed)
	c.take(t.state, 1)
	for i := range t.targets {
		if each := &t.targets[i]; each.job.Budgets != nil {
			lost = append(lost, Victim{Job: each.job, Counts: each.counts()})
		}
	}
	c.take(t.state, -1)
	return BudgetsAllow(lost)
}

// BudgetsAllow reports whether the disruption budgets can bear the loss of all the victims.
func BudgetsAllow(victims []Victim) bool {
	spent := map[*framework.Budget]int{}
	for _, v := range victims {
		for i, budgets := range v.Job.Budgets {
			for _, budget := range budgets {
				if spent[budget] += v.Counts[i]; spent[budget] > max(0, budget.Allowed) {
					return false
				}
			}
		}
	}
	return true
}
