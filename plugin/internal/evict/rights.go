package evict

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/eviction"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// rights says from which queues a job may reclaim. Between two queues, the highest account on each side that names a figure
// decides: the claimant's must end within its figure, and the victim's must be over its own, which is 0 if it names none.
type rights struct {
	state *state.State
	job   *state.Job
	need  *capacity.Need
	// lacked lists what the job lacks, other than GPUs, and some account above it names. The claim is about those if there are
	// any, and otherwise about GPUs.
	lacked []*capacity.Measure
	// besides lists, for a claim that is about GPUs, what else the job lacks, if it stays within all such figures.
	besides []*capacity.Measure
	// stated lists the accounts that name a figure for the claim, lowest first.
	stated []*quota.Account
}

// basis is the accounts that must end within their figures, and so on whose behalf a job may reclaim.
type basis []*quota.Account

func newRights(st *state.State, turn *order.Turn) *rights {
	r := &rights{state: st, job: turn.Job, need: turn.Need}
	if !st.Quota.Explicit {
		return r
	}
	others, beyond := r.need.GPUs == 0 || !r.lacksGPUs(), false
	for a := r.job.Queue.Account; a.Parent != nil; a = a.Parent {
		for _, figure := range a.Deserved {
			switch measure := st.Quota.Measures[figure.Dim]; {
			case measure.CountsGPUs() || slices.Contains(r.lacked, measure):
			case others && r.lacks(measure) || st.Quota.StandsForGPUs(a, measure, r.need):
				r.lacked = append(r.lacked, measure)
			case !others && r.lacks(measure):
				r.besides = append(r.besides, measure)
			}
			beyond = beyond || !st.Quota.Measures[figure.Dim].CountsGPUs() && !st.Quota.HasRoomUnder(a, figure, r.need)
		}
	}
	// A job that would borrow one resource could be evicted for it in turn.
	if beyond {
		r.besides = nil
	}
	for a := r.job.Queue.Account; a.Parent != nil; a = a.Parent {
		if slices.ContainsFunc(a.Deserved, func(figure quota.Figure) bool {
			measure := st.Quota.Measures[figure.Dim]
			_, most := measure.Range(r.need.Gate.Pod)
			return r.matters(measure) && (most > 0 || !measure.CountsGPUs())
		}) {
			r.stated = append(r.stated, a)
		}
	}
	return r
}

func (r *rights) lacksGPUs() bool {
	return r.need.Gate.Pod.Units == 0 || !r.state.Room.Passes(r.need.Gate) || r.exceeds((*capacity.Measure).CountsGPUs)
}

func (r *rights) exceeds(in func(*capacity.Measure) bool) bool {
	budget := slices.DeleteFunc(r.state.Budget(nil, r.job, false), func(f capacity.Figure) bool { return !in(f.Measure) })
	return place.Exceeds(&r.need.Mixes[0], budget)
}

// lacks reports whether a resource keeps some of the job's pods off some node, or is at a bound.
func (r *rights) lacks(measure *capacity.Measure) bool {
	room := r.state.Room
	for want := range r.need.Mixes[0].Wants {
		each := want.Pod.Request.Get(measure.Resource)
		for node := range want.Pod.Eligible.Within(room.Open, room.All, room.All) {
			if each > 0 && measure.Resource != framework.Pods && room.Free(node).Get(measure.Resource) < each*int64(want.Count) {
				return true
			}
		}
	}
	return r.exceeds(func(m *capacity.Measure) bool { return m == measure })
}

// matters reports whether the claim is about a measure.
func (r *rights) matters(measure *capacity.Measure) bool {
	if len(r.lacked) > 0 {
		return slices.Contains(r.lacked, measure)
	}
	return measure.CountsGPUs()
}

// protects reports whether a victim's queue may rest on a figure. One queue may name by model the cards that another names
// by a device class.
func (r *rights) protects(measure *capacity.Measure) bool {
	return r.matters(measure) || (measure.CountsGPUs() || measure.CountsDevices()) && !slices.ContainsFunc(r.lacked, func(m *capacity.Measure) bool { return !m.CountsDevices() })
}

// decider returns the account that decides for the claimant against the queues on the other side of a fork, or nil.
func (r *rights) decider(fork *quota.Account) (decider *quota.Account) {
	for a := r.job.Queue.Account; a != fork; a = a.Parent {
		if slices.Contains(r.stated, a) || r.byShare() && !slices.Contains(r.stated, decider) {
			decider = a
		}
	}
	return decider
}

func (r *rights) byShare() bool { return r.state.Policy.ReclaimShare && r.need.GPUs > 0 }

// bases returns the bases to try in turn: the accounts that are within their figures already; none; and last all, since
// victims in the job's own part of the tree may bring the others within theirs.
func (r *rights) bases() []basis {
	var within, all basis
	for a := r.job.Queue.Account; a.Parent != nil; a = a.Parent {
		if r.decider(a.Parent) != a {
			continue
		}
		if all = append(all, a); r.within(a) {
			within = append(within, a)
		}
	}
	bases := []basis{nil}
	if len(within) > 0 {
		bases = []basis{within, nil}
	}
	if len(all) > len(within) && (r.job.Queue.RunsBelow(r.job.Priority) || len(within) > 0) {
		bases = append(bases, all)
	}
	return bases
}

func (r *rights) within(a *quota.Account) bool {
	budget := r.owed(nil, basis{a})
	if place.Exceeds(&r.need.Mixes[0], budget) {
		return false
	}
	// A gang that may use several models counts as none of each.
	var left int64
	for _, f := range budget {
		if _, most := f.Measure.Range(r.need.Gate.Pod); most > 0 {
			left += max(0, f.Amount)
		}
	}
	return len(r.lacked) > 0 || left >= int64(r.need.GPUs)
}

// owed appends what the job may take and leave the accounts within their figures.
func (r *rights) owed(budget []capacity.Figure, b basis) []capacity.Figure {
	tree := r.state.Quota
	for _, a := range b {
		switch {
		case !slices.Contains(r.stated, a):
			budget = tree.ShareLeft(budget, a)
		case len(r.lacked) == 0:
			budget = tree.OwedGPUs(budget, a)
		default:
			for _, figure := range a.Deserved {
				if measure := tree.Measures[figure.Dim]; r.matters(measure) {
					budget = append(budget, capacity.Figure{Measure: measure, Amount: figure.Amount - a.Used[figure.Dim]})
				}
			}
		}
	}
	return budget
}

// borrows reports whether a job's side of the fork is over what it is owed, and whether its own queue is within its figure
// all the same.
func (r *rights) borrows(job *state.Job, fork *quota.Account) (over, leafWithin bool) {
	tree, matters := r.state.Quota, r.protects
	// A job with no GPUs may have the cores that a claim for GPUs needs, unless its queue deserves those.
	if len(r.lacked) == 0 && !slices.ContainsFunc(job.Placed, func(p capacity.Placement) bool { return p.Pod.HasGPUs() }) {
		matters = func(*capacity.Measure) bool { return true }
	}
	lowest, highest := standings(tree, job, fork, matters)
	if highest == quota.Within && r.crowdsOut(job, fork) {
		return true, true
	}
	if highest != quota.Unstated || slices.Contains(r.stated, r.decider(fork)) {
		return highest != quota.Within, lowest == quota.Within
	}
	for a := job.Queue.Account; a != fork; a = a.Parent {
		if !tree.OverShare(a, job.Placed) {
			return false, false
		}
	}
	return true, false
}

// crowdsOut reports whether a job's side of the fork is over its figure for something that the claimant lacks beside GPUs, on the job's
// own nodes.
func (r *rights) crowdsOut(job *state.Job, fork *quota.Account) bool {
	if len(r.besides) == 0 {
		return false
	}
	_, highest := standings(r.state.Quota, job, fork, func(m *capacity.Measure) bool {
		each := r.need.Largest().Pod.Request.Get(m.Resource)
		return slices.Contains(r.besides, m) &&
			slices.ContainsFunc(job.Placed, func(p capacity.Placement) bool { return r.state.Room.Free(p.Node).Get(m.Resource) < each })
	})
	return highest == quota.Beyond
}

// standings returns those of the lowest and the highest account below the fork that names a figure for what a job has.
func standings(tree *quota.Tree, job *state.Job, fork *quota.Account, matters func(*capacity.Measure) bool) (lowest, highest quota.Standing) {
	for a := job.Queue.Account; a != fork; a = a.Parent {
		if standing := tree.Holding(a, a.Used, job.Placed, matters); standing != quota.Unstated {
			if highest = standing; lowest == quota.Unstated {
				lowest = standing
			}
		}
	}
	return lowest, highest
}

// pinnedBeyond reports whether the jobs of a queue that are marked, or that an eviction would fail, are over what it
// explicitly deserves. Only then is such a job a last resort.
func (r *rights) pinnedBeyond(job *state.Job) bool {
	tree, account := r.state.Quota, job.Queue.Account
	if len(account.Deserved) == 0 {
		return false
	}
	pinned := tree.NewAmount()
	for _, other := range job.Queue.Placed {
		if other.Load > 0 && (other.Protected || other.Source.OnEviction == eviction.FailJob) {
			for _, figure := range account.Deserved {
				pinned[figure.Dim] += tree.Measures[figure.Dim].Sum(other.Placed)
			}
		}
	}
	return tree.Holding(account, pinned, job.Placed, r.protects) == quota.Beyond
}

// stillAllow reports whether the right to a candidate holds beside the victims that are out already.
func (r *rights) stillAllow(c *candidate) bool {
	switch c.kind {
	case Reclaim:
		over, _ := r.borrows(c.job, c.fork)
		return over && (c.tier.group != lastResort || r.pinnedBeyond(c.job))
	case Pause:
		return MayPause(r.state, r.job, c.job, nil)
	}
	return true
}

// MayReclaim reports whether a job that has these placements held could evict another that borrowed them: its queue would be
// within what it deserves once its own jobs there had ended, and the other's would be over.
func MayReclaim(st *state.State, holder *order.Turn, held []capacity.Placement, borrower *order.Turn) bool {
	job, other := holder.Job, borrower.Job
	if !st.Quota.Explicit || job.Queue == other.Queue || borrower.Entitlement > 0 || !Evictable(job, other) {
		return false
	}
	fork := quota.Fork(job.Queue.Account, other.Queue.Account)
	standing := quota.Unstated
	for a := job.Queue.Account; a != fork; a = a.Parent {
		used := slices.Clone(a.Used)
		for _, p := range held {
			for _, t := range st.Tenants(p.Node) {
				for _, figure := range a.Deserved {
					if t.Job.Queue.Account.Under(a) {
						used[figure.Dim] -= st.Quota.Measures[figure.Dim].Of(t.Pod, t.Node) * int64(t.Count)
					}
				}
			}
		}
		if s := st.Quota.StandingWith(a, used, holder.Need); s != quota.Unstated {
			standing = s
		}
	}
	return standing == quota.Within
}
