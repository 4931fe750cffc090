package evict

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// outOfProportion reports whether a claimant is much smaller than its victim, and is expected to do far less work than that
// would lose.
func outOfProportion(st *state.State, claimant *order.Turn, victim *state.Job, lost float64) bool {
	work := gpusOf(claimant.Need.Load) * claimant.Hours * float64(framework.Hour)
	return muchSmaller(claimant, victim) && lost >= st.Policy.Victims.OutOfProportion*work
}

func muchSmaller(claimant *order.Turn, victim *state.Job) bool {
	return 2*claimant.Need.Load <= victim.Load
}

func (g *gathering) thrownAwayTooOften(job *state.Job, lost float64) bool {
	st := g.state
	return outOfProportion(st, g.turn, job, lost) && st.History.Evictions.Of(job.Source).SmallClaims >= st.Policy.Victims.SmallClaims
}

// Wasteful reports whether victims would lose so much that their claimant should wait a little for another way.
func Wasteful(st *state.State, victims []Victim) bool {
	var lost float64
	for _, v := range victims {
		if v.Whole && v.Job.Running {
			lost += lostWork(st, v.Job)
		}
	}
	return lost >= st.Policy.Victims.WorthWaiting*float64(framework.Hour)
}

// cheaperSoon returns a claim to wait for, if the chosen would lose far more than they or other jobs would in a little while: once
// those have ended, passed their minimum run time or saved their work. It also does if the chosen would take longer than that to leave.
func (t *trial) cheaperSoon(chosen []*candidate) *Claim {
	st, constants, job := t.state, &t.state.Policy.Victims, t.turn.Job
	lost, leave := lossOf(chosen, st.Now)
	job.ClaimsSince = cmp.Or(job.ClaimsSince, st.Now+1)
	deadline := job.ClaimsSince - 1 + constants.NearWait
	if lost >= constants.Disproportion*gpusOf(t.turn.Need.Load)*float64(2*constants.NearWait) {
		deadline += constants.NearWait
	}
	fails := slices.ContainsFunc(chosen, func(c *candidate) bool { return c.tier.group == lastResort })
	wasteful := lost >= constants.WorthWaiting*float64(framework.Hour)
	if !fails && !wasteful {
		deadline = min(deadline, leave-framework.Minute)
	}
	if st.Now >= deadline || len(chosen) == 0 {
		return nil
	}
	options := t.soon(deadline, slices.MaxFunc(chosen, compareCandidates).tier)
	if !slices.ContainsFunc(options, func(c *candidate) bool { return c.ready > st.Now }) {
		return nil
	}
	if len(options) > manyCandidates {
		options = t.aroundUnripe(options, chosen)
	}
	for _, each := range options {
		each.price = each.cost + gpusOf(t.turn.Need.Load)*float64(max(0, each.ready-st.Step))
	}
	slices.SortFunc(options, func(a, b *candidate) int { return cmp.Or(cmp.Compare(a.price, b.price), compareCandidates(a, b)) })
	other := t.byScope(options)
	claim := &Claim{}
	for _, each := range other {
		claim.NotBefore = max(claim.NotBefore, each.ready)
	}
	less, otherLeave := lossOf(other, st.Now)
	idle := gpusOf(t.turn.Need.Load) * float64(claim.NotBefore-st.Step)
	cheaper := wasteful && less*constants.FarCheaper <= lost && lost-less >= constants.FarCheaper*idle
	if sooner := otherLeave <= leave && less < lost; claim.NotBefore <= st.Now || !fails && !cheaper && !sooner {
		return nil
	}
	claim.Placements = t.claim(other).Placements
	t.wakeAt(claim.NotBefore)
	return claim
}

// lossOf returns the work that some candidates would lose, and by when all would have left.
func lossOf(set []*candidate, now framework.Seconds) (lost float64, leave framework.Seconds) {
	for _, each := range set {
		lost, leave = lost+each.lost, max(leave, max(now, each.ready)+each.grace)
	}
	return lost, leave
}

// afterCheckpoint returns a candidate as it will be once it has saved its work, if that is by some time and worth the claimant's wait.
func (t *trial) afterCheckpoint(c *candidate, deadline framework.Seconds) *candidate {
	if c.saves == 0 || c.saves > deadline {
		return c
	}
	later := *c
	later.ready, later.lost = max(c.ready, c.saves), gpusOf(c.job.Load)*float64(policy.Step)
	if c.lost-later.lost <= gpusOf(t.turn.Need.Load)*float64(later.ready-t.state.Step) {
		return c
	}
	later.cost -= c.lost - later.lost
	return &later
}

// soon lists the candidates up to a tier that could go by some time, and the jobs whose time limits end by then.
func (t *trial) soon(deadline framework.Seconds, highest tier) (options []*candidate) {
	st := t.state
	ending := map[*state.Job]bool{}
	for _, job := range st.Runs() {
		if job.Limit == 0 {
			continue
		}
		if end := job.Started - job.Saved + job.Batch.Believed(job.Limit); end <= deadline && end > st.Now {
			if ending[job] = true; !t.Dooms(job) && job != t.turn.Job {
				options = append(options, &candidate{target: &target{job: job}, pod: -1, pods: job.Placed, ready: end, cost: 1})
			}
		}
	}
	options = slices.Grow(options, len(t.found))
	for i := range t.found {
		if each := &t.found[i]; each.ready <= deadline && each.tier.group != lastResort && each.tier.compare(highest) <= 0 && !ending[each.job] {
			options = append(options, t.afterCheckpoint(each, deadline))
		}
	}
	return options
}

// aroundUnripe keeps the options on the nodes of the chosen and of those that cannot go yet, or in their racks if the job needs
// one. Any others have been found to cost more than the chosen.
func (t *trial) aroundUnripe(options, chosen []*candidate) []*candidate {
	room, need := t.state.Room, t.turn.Need
	near, level := room.NewSet(), min(need.Level, need.Mixes[0].Parts[0].Level)
	mark := func(each *candidate) {
		for _, p := range each.pods {
			if level < room.Tree.Top() && !near.Has(p.Node) {
				room.Nodes[p.Node].Domain.At(level).AddTo(near)
			}
			near.Put(p.Node, true)
		}
	}
	for _, each := range chosen {
		mark(each)
	}
	for _, each := range options {
		if each.ready > t.state.Now {
			mark(each)
		}
	}
	return slices.DeleteFunc(options, func(each *candidate) bool {
		return !slices.ContainsFunc(each.pods, func(p capacity.Placement) bool { return near.Has(p.Node) })
	})
}

// Rationed reports whether the hourly limit leaves no room for the victims. A claim that is larger than the limit goes ahead
// after an hour with no evictions.
func (c *Chooser) Rationed(victims []Victim) bool {
	st := c.state
	log, fresh := &st.History.Evictions, 0
	for _, v := range victims {
		if !log.JustNoted(v.Job.Source, st.Now) {
			fresh++
		}
	}
	limit := st.Policy.EvictionsPerHour
	if fresh == 0 || limit > 0 && len(log.Recent)+len(c.doomed) == 0 || len(log.Recent)+fresh <= limit {
		return false
	}
	if len(log.Recent) > 0 {
		c.wakeAt(log.Recent[0].At + framework.Hour)
	}
	return true
}

// Note records evictions that are handed to the host. The claimant is nil if there is none.
func Note(st *state.State, claimant *order.Turn, victims []Victim) {
	log := &st.History.Evictions
	for _, v := range victims {
		job := v.Job
		if log.JustNoted(job.Source, st.Now) && (job.Interrupted || !v.Whole) {
			continue
		}
		noted := history.Eviction{At: st.Now, Victim: history.OwnerOf(job.Source), Loser: job.Source.Queue.Name}
		if v.Kind == Reclaim {
			noted.Winner = claimant.Job.Source.Queue.Name
		}
		if log.Add(noted); !v.Whole || !job.Running {
			job.Interrupted = job.Interrupted || job.Running && job.Source.Array
			continue
		}
		last, _ := Checkpoints(st, job)
		setbacks := log.Of(job.Source)
		if setbacks.Lender = (history.Owner{}); !job.Source.Array {
			setbacks.Saved = job.Saved + max(0, last-job.Started-startup(st, job))
		}
		if v.Kind == Pause {
			setbacks.PausedAt = st.Now
		} else if claimant != nil && (outOfProportion(st, claimant, job, lostWork(st, job)) || muchSmaller(claimant, job) && Wasteful(st, []Victim{v})) {
			setbacks.SmallClaims++
		}
		log.Put(job.Source, setbacks, st.Now)
		job.Interrupted = true
	}
}
