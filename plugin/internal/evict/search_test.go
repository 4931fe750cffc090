package evict

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// nodes is full nodes of 8 GPUs, and a claimant of so many pods of one size.
type nodes struct {
	candidates []option
	gpus       []int // of each candidate, on each of its nodes
	free       []int
	out        uint64
	pods, size int
	// most is how many candidates may go together.
	most int
}

func newNodes(r *rand.Rand, count int) *nodes {
	w := &nodes{free: slices.Repeat([]int{8}, count), pods: 1 + r.IntN(3), size: 2 << r.IntN(3), most: 2 + r.IntN(12)}
	for range 4 * count {
		gpus, on := 1<<r.IntN(3), r.Perm(count)[:1+r.IntN(4)/3]
		if min(w.free[on[0]], w.free[on[len(on)-1]]) >= gpus {
			w.candidates, w.gpus = append(w.candidates, option{Cost: float64(1 + r.IntN(1000)), Nodes: on}), append(w.gpus, gpus)
			w.change(len(w.gpus)-1, -1)
		}
	}
	costs := slices.SortedFunc(slices.Values(w.candidates), func(a, b option) int { return cmp.Compare(a.Cost, b.Cost) })
	for i := range costs {
		w.candidates[i].Cost = costs[i].Cost
	}
	w.out = 0
	return w
}

func (w *nodes) change(c, sign int) {
	w.out ^= 1 << c
	for _, node := range w.candidates[c].Nodes {
		w.free[node] += sign * w.gpus[c]
	}
}

func (w *nodes) Allowed(int) bool   { return bits.OnesCount64(w.out) < w.most }
func (w *nodes) Remove(c int)       { w.change(c, 1) }
func (w *nodes) Restore(c int)      { w.change(c, -1) }
func (w *nodes) Slots(node int) int { return w.free[node] / w.size }
func (w *nodes) Fits() bool         { return w.short() <= 0 }

func (w *nodes) short() int {
	short := w.pods
	for node := range w.free {
		short -= w.Slots(node)
	}
	return short
}

// cheapest tries every set of the candidates from the given one on. It returns -1 if none will do.
func (w *nodes) cheapest(from int) float64 {
	if w.Fits() {
		return 0
	}
	best := -1.0
	for c := from; c < len(w.candidates) && w.Allowed(c); c++ {
		w.Remove(c)
		if rest := w.cheapest(c + 1); rest >= 0 && (best < 0 || rest+w.candidates[c].Cost < best) {
			best = rest + w.candidates[c].Cost
		}
		w.Restore(c)
	}
	return best
}

// search checks that the set is allowed, is enough and has nothing to spare. It returns its cost, or -1.
func (w *nodes) search(t *testing.T, seed uint64) (cost float64) {
	t.Helper()
	set, found := cheapest(w, w.candidates, w.short(), w.short())
	if w.out != 0 {
		t.Fatalf("seed %d: the search left candidates out", seed)
	}
	if !found {
		return -1
	}
	for _, c := range set {
		w.Remove(c)
		defer w.Restore(c)
		cost += w.candidates[c].Cost
	}
	if !w.Fits() || len(set) > w.most {
		t.Fatalf("seed %d: %v will not do", seed, set)
	}
	for _, c := range set {
		if w.Restore(c); w.Fits() {
			t.Fatalf("seed %d: %d of %v could be spared", seed, c, set)
		}
		w.Remove(c)
	}
	return cost
}

func TestSearchAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(2000) {
		w := newNodes(rand.New(rand.NewPCG(seed, 0)), 3)
		if got, want := w.search(t, seed), w.cheapest(0); got != want {
			t.Fatalf("seed %d: the set costs %v, and the cheapest %v", seed, got, want)
		}
	}
}

// With many candidates the search is not exact, but it finds a set wherever there is one, and wastes none of it.
func TestSearchAmongManyFindsASetWithNothingToSpare(t *testing.T) {
	for seed := range uint64(500) {
		w := newNodes(rand.New(rand.NewPCG(seed, 0)), 16)
		if w.most, w.pods = 64, 4*w.pods; w.search(t, seed) < 0 {
			t.Fatalf("seed %d: no set was found, though every node can be emptied", seed)
		}
	}
}

func (w *nodes) Floor(int, []int) float64 { return 0 }
