package evict

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// pausable is a running job that has agreed to be paused.
type pausable struct {
	job                *state.Job
	index, cost, hours float64
}

// SafeFor returns how long a job runs before it may be paused. The longer it has stood paused, the longer that is, so it
// finishes however many others come.
func SafeFor(st *state.State, job *state.Job, paused framework.Seconds) framework.Seconds {
	return max(st.MinRunTime(job.Queue), framework.Seconds(st.Policy.Pauses.Rest*float64(paused)))
}

// listPausable lists the jobs that have run for long enough. No trial may be under way.
func (c *Chooser) listPausable() {
	st := c.state
	if c.listed {
		return
	}
	c.listed, c.pausable, c.lenders = true, c.pausable[:0], c.lenders[:0]
	for _, job := range st.Pausable {
		if job.Lender.Name != "" && !slices.Contains(c.lenders, job.Lender) {
			c.lenders = append(c.lenders, job.Lender)
		}
		if until := job.Started + SafeFor(st, job, job.Paused); st.Now < until {
			c.wakeAt(until)
		} else {
			urgency := c.line.OfRunning(job)
			c.pausable = append(c.pausable, pausable{job, urgency.Index, urgency.Cost, urgency.Hours})
		}
	}
	slices.SortFunc(c.pausable, func(a, b pausable) int { return cmp.Compare(a.index, b.index) })
}

// mightPause reports whether an entry has borrowers, or enough is far less urgent than it.
func (c *Chooser) mightPause(turn *order.Turn) bool {
	if c.listPausable(); len(c.lenders) > 0 && slices.Contains(c.lenders, history.OwnerOf(turn.Job.Source)) {
		return true
	}
	return len(c.pausable) > 0 && c.pausable[0].index < c.mostUrgentVictim(turn)
}

// mostUrgentVictim returns an index that none reaches whom an entry may pause.
func (c *Chooser) mostUrgentVictim(turn *order.Turn) float64 {
	if turn.Job.Limit > 0 {
		return turn.Index / turn.Return
	}
	return turn.Index / turn.Return / c.state.Policy.Pauses.Ratio
}

// outweighs reports whether an entry is far more urgent than a running job, and is shorter or larger.
func outweighs(st *state.State, turn *order.Turn, other *pausable) bool {
	constants, job := &st.Policy.Pauses, other.job
	if limit := turn.Job.Batch.Believed(turn.Job.Limit); float64(job.Limit-job.Saved-(st.Step-job.Started)) >= constants.Ratio*float64(limit) {
		return true
	}
	return other.index < turn.Index/turn.Return/constants.Ratio && (turn.Hours <= constants.Shorter*other.hours || turn.Need.Load > job.Load)
}

// MayPause reports whether the rights of two jobs let one pause the other. That has its pods, or is about to get those of
// need.
func MayPause(st *state.State, claimant, victim *state.Job, need *capacity.Need) bool {
	if claimant.Source.NeverPreempts || claimant.Source.Shape.Unplannable != "" || !victim.Pausable() {
		return false
	}
	ours, theirs := claimant.Queue.Account, victim.Queue.Account
	if ours == theirs {
		return claimant.Priority >= victim.Priority
	}
	if !theirs.Reclaimable() || ours.Queue.Spec.Priority < theirs.Queue.Spec.Priority {
		return false
	}
	if !st.Quota.Explicit {
		return true
	}
	if need != nil {
		return st.Quota.Entitlement(theirs, need) == 0
	}
	gpus := slices.ContainsFunc(victim.Placed, func(p capacity.Placement) bool { return p.Pod.HasGPUs() })
	lowest, highest := standings(st.Quota, victim, quota.Fork(ours, theirs), func(m *capacity.Measure) bool { return m.CountsGPUs() == gpus })
	return lowest != quota.Within && highest != quota.Within
}

// gatherPausable lists the jobs that are far less urgent than the claimant. Those of its own queue come after borrowers.
func (g *gathering) gatherPausable(reclaims bool) {
	st, job := g.state, g.turn.Job
	most := g.mostUrgentVictim(g.turn)
	for _, each := range g.pausable {
		if each.index >= most {
			break
		} else if !outweighs(st, g.turn, &each) || !MayPause(st, job, each.job, nil) {
			continue
		}
		group := borrowers
		if reclaims && each.job.Queue == job.Queue {
			group = own
		}
		if c := g.offer(each.job, Pause, group, nil); c != nil {
			c.pauseCost = each.cost * float64(st.Policy.Pauses.Restart+Unsaved(st, each.job))
			c.cost = c.pauseCost * st.Policy.Order.SizeDoubles
		}
	}
}

// worthPausing reports whether the pauses among the chosen cost less than the claimant's waiting has, and now is the time for
// them. If not, they may after any candidate's next checkpoint.
func (t *trial) worthPausing(chosen []*candidate) bool {
	st, constants := t.state, &t.state.Policy.Pauses
	var cost float64
	for _, each := range chosen {
		cost += each.pauseCost
	}
	waited := max(0, st.Step-t.turn.Job.WaitsSince)
	if cost <= constants.Budget*t.turn.Cost*float64(constants.Grant+waited) && !t.checkpointIsNear(chosen) {
		return true
	}
	for i := range t.found {
		if each := &t.found[i]; each.kind == Pause {
			_, next := Checkpoints(st, each.job)
			t.wakeAt(next)
		}
	}
	return false
}

// checkpointIsNear reports whether waiting for some victim's next checkpoint would save more than it costs the claimant.
func (t *trial) checkpointIsNear(chosen []*candidate) bool {
	st := t.state
	type saving struct {
		at   framework.Seconds
		cost float64
	}
	var savings []saving
	// While the claimant waits, the victims' unsaved work grows too.
	rate := st.Policy.Pauses.Hurry * t.turn.Cost
	for _, each := range chosen {
		if each.kind == Pause && each.job.Running {
			last, next := Checkpoints(st, each.job)
			cost := t.line.OfRunning(each.job).Cost
			savings, rate = append(savings, saving{next, cost * float64(next-last)}), rate+cost
		}
	}
	slices.SortFunc(savings, func(a, b saving) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.cost, b.cost)) })
	var saved float64
	for _, each := range savings {
		if saved += each.cost; saved > rate*float64(each.at-st.Now) {
			return true
		}
	}
	return false
}
