package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/victims"
)

// trial is the cluster as a search for one claimant's victims sees it.
type trial struct {
	*Planner
	claimant *entry
	pool     int
	found    []*victim
	out      []*victim
	// moving is true if every victim must be placed again.
	moving bool
}

var _ victims.World = (*trial)(nil)

func (t *trial) Allowed(candidate int) bool {
	v := t.found[candidate]
	if v.spares != nil && (v.pods[0].out > 0 || v.spares.total == 0 || v.spares.byRole[v.pods[0].task.Role.Index] == 0) ||
		t.moving && len(t.out) == t.settings.MaxMoves || !t.budgetsAllow(v.pods, t.out...) {
		return false
	}
	return v.kind != reclaim || (t.overBelow(v.fork, v.entry.queue.account, nil, v.amount) || t.overIfTakenEarlier(v)) && !t.shielded(v)
}

// shielded reports whether an eviction would fail the victim, and its queue's other such victims have left the rest
// within what the queue deserves.
func (t *trial) shielded(v *victim) bool {
	if v.pinned == nil {
		return false
	}
	pinned := append(t.scratch.amount[:0], v.pinned...)
	for _, other := range t.out {
		if other.pinned != nil && other.entry.queue == v.entry.queue {
			pinned.Add(other.amount, -1)
		}
	}
	return !t.tree.BeyondDeserved(v.entry.queue.account, pinned, v.amount)
}

func (t *trial) Remove(candidate int) {
	t.vacate(t.found[candidate], 1)
	t.out = append(t.out, t.found[candidate])
}

// overIfTakenEarlier reports whether the victim's queue would have been over its share at each step, had a larger
// victim of the same queue gone last.
func (t *trial) overIfTakenEarlier(v *victim) bool {
	var largest *victim
	for _, other := range t.out {
		if other.entry.queue == v.entry.queue && other.entry != v.entry && (largest == nil || t.larger(other.amount, largest.amount)) {
			largest = other
		}
	}
	if largest == nil || !t.larger(largest.amount, v.amount) {
		return false
	}
	extra := slices.Clone(largest.amount)
	extra.Add(v.amount, -1)
	return t.overBelow(v.fork, v.entry.queue.account, extra, v.amount)
}

func (t *trial) larger(a, b quota.Amount) bool {
	if gpusA, gpusB := t.tree.GPUs(a), t.tree.GPUs(b); gpusA != gpusB {
		return gpusA > gpusB
	}
	return a[framework.CPU] > b[framework.CPU]
}

func (t *trial) Restore(candidate int) {
	v := t.found[candidate]
	t.vacate(v, -1)
	at := len(t.out) - 1
	for t.out[at] != v {
		at--
	}
	t.out = slices.Delete(t.out, at, at+1)
}

func (t *trial) largest() *place.Want { return &t.claimant.form.mixes[0].wants[0] }

func (t *trial) usable(node int) bool {
	want := t.largest()
	return want.Mask.Allowed.Has(node) && (t.pool == anyPool || t.fleet.PoolOf(node) == t.pool)
}

func (t *trial) Seats(node int) int { return t.fleet.Holds(node, t.largest().Role, t.largest().Count) }

func (t *trial) Fits() bool {
	seats, result := t.fit(t.claimant, t.pool)
	if result == placed && t.moving {
		return t.rehouse(t.claimant, slices.Clone(seats), t.out) != nil
	}
	return result == placed && t.endsWithinShare(seats)
}

// endsWithinShare reports whether the claimant's queue, on these seats, is owed what it takes from other queues.
func (t *trial) endsWithinShare(seats []place.Seat) bool {
	owed := t.spanOf(t.claimant.queue.account, t.sum(t.scratch.amount, seats))
	return !slices.ContainsFunc(t.out, func(v *victim) bool { return v.kind == reclaim && !owed.covers(v.fork) })
}

// search returns the cheapest victims with which the claimant can start.
func (t *trial) search() ([]*victim, bool) {
	if !t.couldHelp() {
		return nil, false
	}
	sortVictims(t.found)
	candidates := make([]victims.Candidate, len(t.found))
	nodes := make([]int, 0, len(t.found))
	for i, v := range t.found {
		from := len(nodes)
		for _, pod := range v.pods {
			if node := pod.task.Node.Index; t.usable(node) && !slices.Contains(nodes[from:], node) {
				nodes = append(nodes, node)
			}
		}
		candidates[i] = victims.Candidate{Cost: v.cost, Nodes: nodes[from:len(nodes):len(nodes)]}
	}
	short := t.largest().Count
	for node := range t.largest().Mask.Allowed.All {
		if t.usable(node) {
			short -= t.Seats(node)
		}
	}
	picked, ok := victims.Search(t, candidates, short)
	chosen := make([]*victim, len(picked))
	for i, c := range picked {
		chosen[i] = t.found[c]
	}
	return chosen, ok
}

// couldHelp reports whether the claimant would fit if every candidate went.
func (t *trial) couldHelp() bool {
	// It tries after batches that double, since among many candidates a few are usually enough.
	const firstBatch = 256
	gone, result := 0, noRoom
	for upTo := firstBatch; result != placed; upTo *= 2 {
		batch := t.found[gone:min(upTo, len(t.found))]
		t.vacateAll(batch, 1)
		_, result = t.fit(t.claimant, t.pool)
		if gone += len(batch); gone == len(t.found) {
			break
		}
	}
	t.vacateAll(t.found[:gone], -1)
	return result == placed
}
