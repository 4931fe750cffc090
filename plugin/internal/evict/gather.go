package evict

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/eviction"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// gathering is the listing of one trial's candidates.
type gathering struct {
	*trial
	// taken has the pods that earlier claims have taken of each job, and nil for a job that has gone whole.
	taken map[*state.Job][]int
	// listed has the jobs that are candidates as a whole, once a job could be offered twice.
	listed map[*state.Job]bool
}

func (t *trial) newGathering() *gathering {
	jobs := 0
	for _, q := range t.state.Queues {
		jobs += len(q.Placed)
	}
	// Candidates point into targets, which must not move.
	t.found, t.targets = slices.Grow(t.found[:0], jobs), slices.Grow(t.targets[:0], jobs)
	g := &gathering{trial: t}
	if len(t.doomed) > 0 {
		g.taken = map[*state.Job][]int{}
	}
	for _, v := range t.doomed {
		counts, known := g.taken[v.Job]
		if v.Whole || known && counts == nil {
			g.taken[v.Job] = nil
			continue
		}
		if !known {
			counts = make([]int, len(v.Counts))
		}
		for i, count := range v.Counts {
			counts[i] += count
		}
		g.taken[v.Job] = counts
	}
	return g
}

// gather lists what the job may evict on the trial's basis, now or once it has run long enough.
func (t *trial) gather(pausing bool) {
	g, job, st := t.newGathering(), t.turn.Job, t.state
	if st.Policy.EvictBorrowers || len(st.Pausable) > 0 {
		g.listed = map[*state.Job]bool{}
		g.gatherBorrowers()
	}
	for _, q := range st.Queues {
		if q != job.Queue && len(q.Placed) > 0 && len(t.basis) > 0 {
			g.gatherFrom(q)
		}
	}
	reclaims := len(t.found) > 0
	if job.Queue.RunsBelow(job.Priority) {
		for _, other := range job.Queue.Placed {
			// A pause must not come round to a job that never agreed to one.
			if other.Priority < job.Priority && (job.PausedAt == 0 || other.Pausable()) {
				g.offer(other, Preempt, own, nil)
			}
		}
	}
	if pausing && !t.turn.Spare {
		g.gatherPausable(reclaims)
	}
	t.chargeWaiting()
}

// gatherBorrowers lists the jobs that were lent the job's held nodes. They go at once.
func (g *gathering) gatherBorrowers() {
	job, lender := g.turn.Job, history.OwnerOf(g.turn.Job.Source)
	borrowing := g.state.Pausable
	if g.state.Policy.EvictBorrowers {
		borrowing = g.state.Runs()
	}
	for _, other := range borrowing {
		if other.Lender != lender || g.turn.Spare {
			continue
		}
		kind := Recall
		if other.Pausable() {
			kind = Pause
		}
		if kind == Pause && !MayPause(g.state, job, other, nil) || kind == Recall && !MayRecall(job, other) {
			continue
		}
		if c := g.offer(other, kind, borrowedSpares, quota.Fork(job.Queue.Account, other.Queue.Account)); c != nil {
			c.ready = 0
		}
	}
}

// MayRecall reports whether a job could evict another that it had lent held nodes, if the operator allows that.
func MayRecall(holder, borrower *state.Job) bool {
	return Evictable(holder, borrower) && (holder.Queue != borrower.Queue || holder.Priority >= borrower.Priority)
}

// Evictable reports whether nothing lasting protects one job from another.
func Evictable(claimant, victim *state.Job) bool {
	return !claimant.Source.NeverPreempts && claimant.Source.Shape.Unplannable == "" && !victim.Untouchable() && victim.Budgets == nil &&
		victim.Source.OnEviction != eviction.FailJob && (claimant.Queue == victim.Queue || victim.Queue.Account.Reclaimable())
}

// gatherFrom lists the jobs that put another queue over what it is owed.
func (g *gathering) gatherFrom(q *state.Queue) {
	fork := quota.Fork(g.turn.Job.Queue.Account, q.Account)
	if !q.Account.Reclaimable() || !slices.Contains(g.basis, g.rights.decider(fork)) || g.justLostTo(q) {
		return
	}
	for _, other := range q.Placed {
		switch over, leafWithin := g.rights.borrows(other, fork); {
		case over && leafWithin:
			g.offer(other, Reclaim, shielded, fork)
		case over:
			g.offer(other, Reclaim, borrowers, fork)
		}
	}
}

// justLostTo reports whether a queue has lately reclaimed from the claimant's.
func (g *gathering) justLostTo(q *state.Queue) (lost bool) {
	st := g.state
	for _, e := range st.History.Evictions.Recent {
		if until := e.At + st.Policy.Victims.NoReturn; until > st.Now && e.Winner == q.Account.Queue.Name && e.Loser == g.turn.Job.Queue.Account.Queue.Name {
			g.wakeAt(until)
			lost = true
		}
	}
	return lost
}

// offer lists the parts of a job that nothing protects for good, and returns the whole job's candidate if there is one.
func (g *gathering) offer(job *state.Job, kind Kind, whole group, fork *quota.Account) *candidate {
	doomed, thinned := g.taken[job]
	if job.Untouchable() || thinned && doomed == nil || job == g.turn.Job || g.listed[job] ||
		job.Need != nil && job.Source.Shape.Guess || !thinned && job.Load != capacity.LoadOf(job.Placed) {
		return nil
	}
	if g.listed != nil {
		g.listed[job] = true
	}
	g.targets = append(g.targets, target{job: job, spares: sparesOf(job, doomed)})
	c := candidate{target: &g.targets[len(g.targets)-1], pod: -1, pods: job.Placed, kind: kind, grace: job.Source.Grace, tier: tier{whole, job.Priority}, fork: fork}
	if c.spares != nil && (kind == Reclaim || kind == Preempt) {
		g.offerSpares(c)
	}
	if job.Source.OnEviction == eviction.FailJob {
		if c.tier.group = lastResort; kind != Reclaim || !g.rights.pinnedBeyond(job) {
			return nil
		}
	}
	if job.Running {
		c.ready = job.Started + g.state.MinRunTime(job.Queue)
		if c.lost = lostWork(g.state, job); job.Source.Checkpoint > 0 && kind != Pause {
			_, c.saves = Checkpoints(g.state, job)
		}
	}
	if kind != Pause && g.thrownAwayTooOften(job, c.lost) {
		return nil
	}
	c.cost = 1 + c.lost + gpusOf(job.Load)*float64(framework.Minute)
	g.found = append(g.found, c)
	return &g.found[len(g.found)-1]
}

func (g *gathering) offerSpares(whole candidate) {
	spare := whole
	if spare.tier.group = borrowedSpares; whole.kind == Preempt {
		spare.tier.group = ownSpares
	}
	for i, p := range whole.job.Placed {
		spare.pods = []capacity.Placement{p}
		spare.pods[0].Count = 1
		if spare.pod, spare.cost = i, 1+gpusOf(p.Pod.Load); whole.job.Source.Array && whole.job.Running {
			spare.lost = gpusOf(p.Pod.Load) * float64(Unsaved(g.state, whole.job))
			spare.cost += spare.lost
		}
		for range min(p.Count-whole.doomed[i], whole.left, whole.byRole[p.Role.Index]) {
			g.found = append(g.found, spare)
		}
	}
}

// chargeWaiting adds to each candidate what the claimant would idle while it took longer to leave than the quickest.
func (t *trial) chargeWaiting() {
	quickest := framework.Forever
	for i := range t.found {
		quickest = min(quickest, t.found[i].grace)
	}
	for i := range t.found {
		t.found[i].cost += gpusOf(t.turn.Need.Load) * float64(t.found[i].grace-quickest)
	}
}

// Unsaved returns the work that a running job would lose, as of the end of the step. It changes only then, and at the
// job's checkpoints.
func Unsaved(st *state.State, job *state.Job) framework.Seconds {
	last, _ := Checkpoints(st, job)
	return max(0, st.Step+policy.Step-last)
}

// lostWork is Unsaved in GPU-seconds, for a job that loses all of its pods.
func lostWork(st *state.State, job *state.Job) float64 {
	return gpusOf(job.Load) * float64(Unsaved(st, job))
}

// Checkpoints returns when a running job last saved its work, or else started, and when it next will.
func Checkpoints(st *state.State, job *state.Job) (last, next framework.Seconds) {
	every, first := job.Source.Checkpoint, job.Started+startup(st, job)
	switch {
	case every <= 0:
		return job.Started, framework.Forever
	case st.Now < first+every:
		return job.Started, first + every
	}
	last = st.Now - (st.Now-first)%every
	return last, last + every
}

func startup(st *state.State, job *state.Job) framework.Seconds {
	constants := &st.Policy.Pauses
	return min(max(constants.Startup, framework.Seconds(constants.StartupPart*float64(job.Source.Checkpoint))), constants.LongestStartup)
}

func gpusOf(load capacity.Load) float64 { return float64(load) / float64(capacity.OneGPU) }
