// Package evict chooses whom to evict so that a job can start: who may be, and of those the set that costs least.
package evict

import (
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Kind is the right by which a job is evicted. It appears in events and metrics.
type Kind string

// The kinds of eviction.
const (
	Reclaim     Kind = "reclaim"       // the claimant's queue is reclaiming its quota
	Preempt     Kind = "preempt"       // the claimant has a higher priority in the same queue
	Pause       Kind = framework.Pause // the victim has agreed to it
	Recall      Kind = "recall"        // the victim borrowed nodes that were held for the claimant
	Consolidate Kind = "consolidate"   // the victim moves, so that free room joins up
	Stale       Kind = "stale"         // the victim is a gang that cannot be made whole
)

// Victim is a job that loses pods.
type Victim struct {
	Job  *state.Job
	Kind Kind
	// Counts has how many pods of each of the job's placements go. Whole is true if that ends its run.
	Counts []int
	Whole  bool
	// Elsewhere is where a job that moves is to go.
	Elsewhere []capacity.Placement
}

// Claim is a place for a job, and who must go for it.
type Claim struct {
	Placements []capacity.Placement
	Victims    []Victim
	// NotBefore is set, and Victims empty, if the job should wait until then for a far cheaper way.
	NotBefore framework.Seconds
}

// Chooser makes the claims of one plan after another.
type Chooser struct {
	state  *state.State
	line   *order.Line
	placer *place.Placer

	// Searched counts the candidates that this plan has looked at. Wake is when a claim that failed could next succeed,
	// if nothing changes.
	Searched int
	Wake     framework.Seconds
	// doomed has the victims of this plan's claims, which keep their room since they have not left.
	doomed []Victim
	// pausable has the least urgent first. It and lenders are listed once a plan needs them.
	pausable []pausable
	lenders  []history.Owner
	listed   bool
	// plans counts the plans.
	plans   int
	vacancy capacity.Vacancy

	// These are space for one claim.
	found   []candidate
	targets []target
}

// NewChooser returns a chooser that tries its claims on the state.
func NewChooser(st *state.State, line *order.Line, placer *place.Placer) *Chooser {
	return &Chooser{state: st, line: line, placer: placer}
}

// Begin starts a plan.
func (c *Chooser) Begin() {
	c.Searched, c.Wake, c.doomed, c.listed = 0, framework.Forever, c.doomed[:0], false
	c.plans++
}

func (c *Chooser) wakeAt(t framework.Seconds) { c.Wake = min(c.Wake, t) }

// Doomed returns the victims of the plan's claims so far.
func (c *Chooser) Doomed() []Victim { return c.doomed }

// Doom adds victims to the plan. Later claims may count on their going.
func (c *Chooser) Doom(victims ...Victim) { c.doomed = append(c.doomed, victims...) }

// Dooms reports whether the plan takes any of a job's pods.
func (c *Chooser) Dooms(job *state.Job) bool {
	return slices.ContainsFunc(c.doomed, func(v Victim) bool { return v.Job == job })
}

// Stop takes the victims' pods out of the state.
func Stop(st *state.State, victims []Victim) {
	for _, v := range victims {
		for i, p := range v.Job.Placed {
			if p.Count = v.Counts[i]; p.Count > 0 {
				st.Stop(v.Job, p)
			}
		}
	}
}

// Idle reports whether no job that waits could have any victims, whatever room there is.
func (c *Chooser) Idle() bool {
	if c.open() || c.state.Quota.Explicit {
		return false
	}
	for lane := range c.line.Lanes {
		if lane.Queue.RunsBelow(lane.Priority) {
			return false
		}
	}
	return true
}

// open reports whether any job might have victims, whatever its queue and priority.
func (c *Chooser) open() bool {
	arguments := &c.state.Policy.Arguments
	return len(c.state.Pausable) > 0 || arguments.ReclaimShare || arguments.MaxMoves > 0 || arguments.EvictBorrowers
}

// Survey finds the classes for which all the jobs of lower priority in their queues would not make room. Call it before
// anything is held.
func (c *Chooser) Survey() {
	room := c.state.Room
	for lane := range c.line.Lanes {
		if !lane.Queue.RunsBelow(lane.Priority) {
			continue
		}
		c.vacancy.Reset(room)
		for _, job := range lane.Queue.Placed {
			if job.Priority < lane.Priority {
				c.vacancy.Add(job.Placed)
			}
		}
		for _, class := range lane.Classes {
			if !room.PassesWith(class.Gate, &c.vacancy) {
				class.NoVictims = c.plans
			}
		}
	}
}

// MayFindVictims is a quick test for whether an entry could have any victims. It errs only towards yes.
func (c *Chooser) MayFindVictims(turn *order.Turn) bool {
	arguments, job := &c.state.Policy.Arguments, turn.Job
	switch {
	case job.Source.NeverPreempts:
		return false
	case turn.Entitlement > 0 || c.state.Quota.OwesBesideGPUs(job.Queue.Account, turn.Need) || arguments.ReclaimShare || arguments.MaxMoves > 0 || arguments.EvictBorrowers:
		return true
	case len(c.state.Pausable) > 0 && !turn.Spare && c.mightPause(turn):
		return true
	}
	return job.Queue.RunsBelow(job.Priority) && (c.state.Quota.Explicit || len(c.doomed) > 0 || turn.Class == nil || turn.Class.NoVictims != c.plans)
}

// Choose returns the cheapest claim for an entry that cannot start as things are, or nil. The request says where it may go.
// It leaves the state as it was.
func (c *Chooser) Choose(turn *order.Turn, request place.Request) *Claim {
	st := c.state
	c.listPausable()
	// Stopping pods on a closed node, such as one under notice, changes the shares. That must give nobody a right.
	st.Quota.PinShares(true)
	defer st.Quota.PinShares(false)
	defer st.Rollback(st.Checkpoint())
	Stop(st, c.doomed)
	t := &trial{Chooser: c, turn: turn, request: request}
	t.rights = newRights(st, turn)
	if len(c.doomed) > 0 && t.Fits() {
		return t.claim(nil)
	}
	for _, basis := range t.rights.bases() {
		if claim := t.chooseOn(basis); claim != nil {
			return claim
		}
	}
	if st.Policy.MaxMoves > 0 && !turn.Spare {
		return t.chooseMoves()
	}
	return nil
}

// chooseOn searches among those whom the job may evict on one basis.
func (t *trial) chooseOn(b basis) *Claim {
	t.basis, t.zone = b, nil
	t.gather(true)
	chosen := t.byTier(t.ripe())
	if chosen != nil && !t.worthPausing(chosen) {
		t.gather(false)
		chosen = t.byTier(t.ripe())
	}
	if chosen == nil {
		return nil
	}
	claim := t.claim(chosen)
	if later := t.cheaperSoon(chosen); later != nil {
		return later
	}
	return claim
}

// ripe returns the candidates that may be evicted now.
func (t *trial) ripe() []*candidate {
	ripe := make([]*candidate, 0, len(t.found))
	for i := range t.found {
		if each := &t.found[i]; each.ready <= t.state.Now {
			ripe = append(ripe, each)
		} else {
			t.wakeAt(each.ready)
		}
	}
	return ripe
}

// byTier returns the cheapest set among the lowest tiers that have any.
func (t *trial) byTier(candidates []*candidate) []*candidate {
	if len(candidates) == 0 || !t.reachable(candidates) {
		return nil
	}
	t.Searched += len(candidates)
	slices.SortFunc(candidates, compareCandidates)
	var all float64
	for _, each := range candidates {
		all += each.cost
	}
	// A victim of a higher tier costs more than all those of the tiers below.
	for from, rank := 0, 0.0; from < len(candidates); rank++ {
		to := from
		for ; to < len(candidates) && candidates[to].tier == candidates[from].tier; to++ {
			candidates[to].price = candidates[to].cost + rank*all
		}
		if to == len(candidates) || t.reachable(candidates[:to]) {
			if chosen := t.byScope(candidates[:to]); chosen != nil {
				return chosen
			}
		}
		from = to
	}
	return nil
}

// reachable reports whether the nodes would have room for the job's largest pods if all the candidates went.
func (t *trial) reachable(candidates []*candidate) bool {
	need, room := t.turn.Need, t.state.Room
	if len(need.Mixes) > 1 {
		return true
	}
	try := func(some []*candidate, sign int) {
		for _, each := range some {
			for _, p := range each.pods {
				room.Try(p, sign)
			}
		}
	}
	// A small part of them is often enough.
	gone, enough := 0, false
	for !enough && gone < len(candidates) {
		more := min(len(candidates), 2*gone+len(room.Nodes)/4+1)
		try(candidates[gone:more], -1)
		gone, enough = more, t.lacking(room.All) == 0
	}
	try(candidates[:gone], 1)
	return enough
}

// lacking returns for how many of the job's largest pods the zone has no room.
func (t *trial) lacking(zone capacity.Set) int {
	want, room := t.turn.Need.Largest(), t.state.Room
	left := t.turn.Need.LargestPods
	for node := range want.Pod.Eligible.Within(zone, room.Open, room.All) {
		if left -= room.Holds(node, want.Pod, left); left == 0 {
			break
		}
	}
	return left
}

// byScope searches each model and each domain that could hold the gang, and then the models together.
func (t *trial) byScope(candidates []*candidate) []*candidate {
	pod := t.turn.Need.Gate.Pod
	if len(pod.Models) > 1 && pod.HasGPUs() {
		if chosen := t.inScopes(candidates, true); chosen != nil || t.turn.Need.Pods == 1 {
			return chosen
		}
	}
	return t.inScopes(candidates, false)
}

func (t *trial) inScopes(candidates []*candidate, byModel bool) (best []*candidate) {
	room, need := t.state.Room, t.turn.Need
	if !byModel && need.Level == room.Tree.Top() {
		t.zone = nil
		return t.search(candidates)
	}
	var bestZone capacity.Set
	zone := room.NewSet()
	for _, s := range t.scopes(candidates, byModel) {
		if math.IsInf(s.floor, 1) || best != nil && s.floor > priceOf(best)*(1-roundingError) {
			break
		}
		t.zone = s.fill(room, zone)
		if chosen := t.search(s.candidates); chosen != nil && (best == nil || priceOf(chosen) < priceOf(best)) {
			best, bestZone = chosen, append(bestZone[:0], zone...)
		}
	}
	t.zone = bestZone
	return best
}

func priceOf(chosen []*candidate) (sum float64) {
	for _, each := range chosen {
		sum += each.price
	}
	return sum
}
