package evict

import (
	"container/heap"
	"math"
	"slices"
)

// option is something that can be evicted.
type option struct {
	// Cost is positive.
	Cost float64
	// Nodes are where it frees room that the claimant could use.
	Nodes []int
}

// world is the cluster that a search tries its sets on. Candidates are known by their positions.
type world interface {
	// Allowed reports whether a candidate may go beside those that are out already. Any part of a set that was allowed
	// may go too, and is not asked about again.
	Allowed(candidate int) bool
	// Remove takes a candidate out, and Restore puts it back.
	Remove(candidate int)
	Restore(candidate int)
	// Slots returns how many of the claimant's largest pods the node has room for.
	Slots(node int) int
	// Floor is the least that one more slot on a node could cost, if it is made from some of the given candidates.
	Floor(node int, candidates []int) float64
	// Fits reports whether the claimant can start.
	Fits() bool
}

const (
	// exactUpTo is the most candidates for which the search goes on to try every set that could be cheaper.
	exactUpTo = 24
	// maxFits bounds the calls of Fits that look for a set, and again for each way to look for a cheaper one.
	maxFits = 2000
)

// cheapest returns the cheapest set that it finds, from which no candidate can be spared, or false if it finds none.
// The candidates are sorted by cost. The claimant lacks slots for short of its largest pods, and cannot start without least of
// those. It leaves the world as it was.
func cheapest(w world, candidates []option, short, least int) ([]int, bool) {
	s := &search{world: w, candidates: candidates, out: make([]bool, len(candidates))}
	nodes := s.offers()
	if s.clearNodes(slices.Clone(nodes), short) || s.addCheapest() {
		s.spare(-1)
		s.keep()
	}
	s.restoreTo(0)
	if len(s.best) <= exactUpTo {
		s.fits = 0
		s.reseed()
	}
	if len(candidates) <= exactUpTo {
		s.fits, s.refused = 0, false
		// Whether victims may go together can depend on their order.
		if s.branchByNode(nodes, least, 0); s.refused {
			s.fits = 0
			s.branch(0, 0)
		}
		for _, c := range s.best {
			s.take(c)
		}
		if s.spare(-1); s.best != nil {
			s.keep()
		}
		s.restoreTo(0)
	}
	return s.best, s.best != nil
}

type search struct {
	world      world
	candidates []option
	out        []bool
	removed    []int
	fits       int
	best       []int
	bestCost   float64
	// refused is true once a candidate was not allowed.
	refused bool
}

// remove takes the candidate out, if it may go.
func (s *search) remove(c int) bool {
	switch {
	case s.out[c]:
	case s.world.Allowed(c):
		s.take(c)
		return true
	default:
		s.refused = true
	}
	return false
}

func (s *search) take(c int) {
	s.world.Remove(c)
	s.out[c], s.removed = true, append(s.removed, c)
}

func (s *search) restore(c int) {
	s.world.Restore(c)
	s.out[c] = false
	at := len(s.removed) - 1
	for s.removed[at] != c {
		at--
	}
	s.removed = slices.Delete(s.removed, at, at+1)
}

func (s *search) restoreTo(size int) {
	for len(s.removed) > size {
		s.restore(s.removed[len(s.removed)-1])
	}
}

func (s *search) enough() bool {
	s.fits++
	return s.world.Fits()
}

// keep makes the candidates that are out the best set, if they cost less than it.
func (s *search) keep() {
	if cost := s.cost(s.removed); s.best == nil || cost < s.bestCost {
		s.best, s.bestCost = append([]int{}, s.removed...), cost
		slices.Sort(s.best)
	}
}

func (s *search) cost(set []int) (sum float64) {
	for _, c := range set {
		sum += s.candidates[c].Cost
	}
	return sum
}

// clearNodes makes room node by node, always where a slot costs least.
func (s *search) clearNodes(offers offerHeap, short int) bool {
	// The price that an offer starts with is too low, so each is priced before it is taken.
	heap.Init(&offers)
	for len(offers) > 0 && s.fits < maxFits {
		mark, top := len(s.removed), &offers[0]
		price, gained := s.clear(top, max(1, short))
		switch {
		case gained == 0:
			heap.Pop(&offers)
		case price > top.price:
			s.restoreTo(mark)
			top.price = price
			heap.Fix(&offers, 0)
		default:
			if short -= gained; short <= 0 && s.enough() {
				return true
			}
		}
	}
	return false
}

// offers lists the nodes on which any candidate frees room, each at its floor.
func (s *search) offers() (offers offerHeap) {
	first, last := math.MaxInt, 0
	for _, candidate := range s.candidates {
		for _, node := range candidate.Nodes {
			first, last = min(first, node), max(last, node)
		}
	}
	on, counts, all := make([][]int, max(0, last+1-first)), make([]int32, max(0, last+1-first)), 0
	for _, candidate := range s.candidates {
		for _, node := range candidate.Nodes {
			counts[node-first]++
		}
		all += len(candidate.Nodes)
	}
	space := make([]int, all)
	for c, candidate := range s.candidates {
		for _, node := range candidate.Nodes {
			if count := counts[node-first]; on[node-first] == nil {
				on[node-first], space = space[:0:count], space[count:]
			}
			on[node-first] = append(on[node-first], c)
		}
	}
	for i, candidates := range on {
		if candidates == nil {
			continue
		}
		next := offer{node: first + i, candidates: candidates}
		// One that frees room elsewhere too may make slots there.
		if !slices.ContainsFunc(candidates, func(c int) bool { return len(s.candidates[c].Nodes) > 1 }) {
			next.price = s.world.Floor(next.node, candidates) * (1 - roundingError)
		}
		offers = append(offers, next)
	}
	return offers
}

// clear removes candidates until the node has a slot for one more pod. It returns the cost of each slot that this makes, there
// or on the victims' other nodes, counting no more than are wanted. If it makes none, it removes nothing.
func (s *search) clear(o *offer, wanted int) (price float64, gained int) {
	mark, before := len(s.removed), s.world.Slots(o.node)
	for _, c := range o.candidates {
		if s.remove(c) && s.world.Slots(o.node) > before {
			break
		}
	}
	if s.world.Slots(o.node) <= before {
		s.restoreTo(mark)
		return 0, 0
	}
	for i := len(s.removed) - 2; i >= mark; i-- {
		c := s.removed[i]
		if s.restore(c); s.world.Slots(o.node) <= before {
			s.take(c)
		}
	}
	gained = s.world.Slots(o.node) - before
	for _, c := range s.removed[mark:] {
		gained += s.slotsElsewhere(c, o.node)
	}
	return s.cost(s.removed[mark:]) / float64(min(gained, wanted)), gained
}

// slotsElsewhere counts the slots that a removed candidate makes on its other nodes.
func (s *search) slotsElsewhere(c, except int) (slots int) {
	if len(s.candidates[c].Nodes) < 2 {
		return 0
	}
	count := func(sign int) {
		for _, node := range s.candidates[c].Nodes {
			if node != except {
				slots += sign * s.world.Slots(node)
			}
		}
	}
	count(1)
	s.world.Restore(c)
	count(-1)
	s.world.Remove(c)
	return slots
}

// addCheapest covers what clearing nodes does not: a queue at its limit, or a gang's smaller pods.
func (s *search) addCheapest() bool {
	if s.fits = 0; s.enough() {
		return true
	}
	for c := 0; c < len(s.candidates) && s.fits < maxFits; c++ {
		if s.remove(c) && s.enough() {
			return true
		}
	}
	return false
}

// spare puts back every victim that the claimant can do without, the costliest first, bar the one given.
func (s *search) spare(except int) {
	for _, c := range slices.Backward(slices.Sorted(slices.Values(s.removed))) {
		if c == except {
			continue
		}
		if s.restore(c); !s.enough() {
			s.take(c)
		}
	}
}

// reseed builds a set around each other candidate in turn, since one costly victim may do the work of several cheap ones.
func (s *search) reseed() {
	for seed := 0; seed < len(s.candidates) && s.candidates[seed].Cost < s.bestCost && s.fits < maxFits; seed++ {
		if slices.Contains(s.best, seed) || !s.remove(seed) {
			continue
		}
		for _, c := range s.best {
			s.remove(c)
		}
		if s.enough() {
			if s.spare(seed); s.cost(s.removed) < s.bestCost {
				s.spare(-1)
				s.keep()
			}
		}
		s.restoreTo(0)
	}
}

// branchByNode tries every set that could beat the best so far. While the claimant is short of slots, a set must make one on some
// node, so it goes through the ways to do that and through no other mix of nodes.
func (s *search) branchByNode(nodes []offer, short int, cost float64) {
	switch {
	case short > 0:
	case s.enough():
		s.keep()
		return
	default:
		s.branch(0, cost)
		return
	}
	for i, o := range nodes {
		before := s.world.Slots(o.node)
		var extend func(candidates []int, short int, cost float64)
		extend = func(candidates []int, short int, cost float64) {
			for at, c := range candidates {
				with := cost + s.candidates[c].Cost
				if s.fits >= maxFits || s.best != nil && with >= s.bestCost {
					return
				}
				if !s.remove(c) {
					continue
				}
				s.fits++
				left := short - s.slotsElsewhere(c, o.node)
				if gained := s.world.Slots(o.node) - before; gained > 0 {
					s.branchByNode(nodes[i:], left-gained, with)
				} else {
					extend(candidates[at+1:], left, with)
				}
				s.restore(c)
			}
		}
		if s.best == nil || max(cost, o.price) < s.bestCost {
			extend(o.candidates, short, cost)
		}
	}
}

// branch tries every set, of the candidates from the given one on, that could beat the best so far.
func (s *search) branch(from int, cost float64) {
	for c := from; c < len(s.candidates) && s.fits < maxFits; c++ {
		with := cost + s.candidates[c].Cost
		if s.best != nil && with >= s.bestCost {
			return
		}
		if !s.remove(c) {
			continue
		}
		if s.enough() {
			s.keep()
		} else {
			s.branch(c+1, with)
		}
		s.restore(c)
	}
}

// offer is a node, with what a slot on it cost when it was last priced.
type offer struct {
	node       int
	candidates []int
	price      float64
}

type offerHeap []offer

func (h offerHeap) Len() int      { return len(h) }
func (h offerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h offerHeap) Less(i, j int) bool {
	return h[i].price < h[j].price || h[i].price == h[j].price && h[i].node < h[j].node
}
func (h *offerHeap) Push(x any) { *h = append(*h, x.(offer)) }
func (h *offerHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
