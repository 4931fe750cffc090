package evict

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
)

// manyCandidates is the number past which a search looks only where it is likely to gain.
const manyCandidates = 2000

// scope is a model, or -1 for all, and a domain, in which some of a gang's pods could lie.
type scope struct {
	model  int
	domain *capacity.Domain
	nodes  []int
	// candidates has, in order of price, those with pods there that are in the way.
	candidates []*candidate
	// floor is the least that it could cost to make room there.
	floor float64
}

// fill makes a set hold just the scope's nodes.
func (s *scope) fill(room *capacity.Room, set capacity.Set) capacity.Set {
	if s.domain.Fill(set); s.model >= 0 {
		set.Intersect(set, room.Models[s.model].Nodes)
	}
	return set
}

func compareScopes(a, b *scope) int {
	return cmp.Or(cmp.Compare(a.floor, b.floor), a.model-b.model, a.domain.ID-b.domain.ID)
}

// divide gives the candidates to the scopes of one level that have nodes in a zone.
func (t *trial) divide(candidates []*candidate, zone capacity.Set, level int, byModel bool) (scopes []*scope) {
	room := t.state.Room
	of, known := make([]*scope, len(room.Nodes)), map[[2]int]*scope{}
	var last *scope
	for node := range t.turn.Need.Gate.Pod.Eligible.Within(zone, zone, zone) {
		model, domain := -1, room.Nodes[node].Domain.At(level)
		if byModel {
			model = room.Nodes[node].Model
		}
		if key := [2]int{model, domain.ID}; last == nil || last.model != model || last.domain != domain {
			if last = known[key]; last == nil {
				last = &scope{model: model, domain: domain}
				known[key], scopes = last, append(scopes, last)
			}
		}
		of[node], last.nodes = last, append(last.nodes, node)
	}
	for _, each := range candidates {
		for _, p := range each.pods {
			if s := of[p.Node]; s != nil && (len(s.candidates) == 0 || s.candidates[len(s.candidates)-1] != each) {
				s.candidates = append(s.candidates, each)
			}
		}
	}
	return scopes
}

// scopes lists those in which the whole gang could lie, with their floors where it has a limit, the lowest first.
func (t *trial) scopes(candidates []*candidate, byModel bool) []*scope {
	room, need := t.state.Room, t.turn.Need
	// Where a bound is in the way, a victim anywhere may help. A gang's other pods may need room outside its model too.
	everywhere := len(t.budget()) > 0 && len(candidates) <= manyCandidates || byModel && need.LargestPods < need.Pods
	scopes := slices.DeleteFunc(t.divide(candidates, t.reach(nil), need.Level, byModel), func(s *scope) bool { return len(s.candidates) == 0 && !everywhere })
	for _, s := range scopes {
		if need.Level < room.Tree.Top() && len(need.Mixes) == 1 && len(t.request.Beside) == 0 {
			s.floor = t.floorOf(s, need.LargestPods)
		}
		if everywhere {
			s.candidates = candidates
		}
	}
	slices.SortFunc(scopes, compareScopes)
	return scopes
}

// supply is the GPU units that a candidate has on a node, and its price for each.
type supply struct {
	node, units int
	price       float64
}

// suppliesIn lists those of a scope's nodes, by node and then by price.
func (t *trial) suppliesIn(s *scope) []supply {
	list := t.supplies[:0]
	for _, each := range s.candidates {
		from, units := len(list), 0
		for _, p := range each.pods {
			// A pod with a part of a card may give back all of it.
			freed := int(p.Pod.Units)*p.Count + len(p.Devices)
			if _, inside := slices.BinarySearch(s.nodes, p.Node); inside && freed > 0 {
				list, units = append(list, supply{node: p.Node, units: freed}), units+freed
			}
		}
		for i := from; i < len(list); i++ {
			list[i].price = each.price / float64(units)
		}
	}
	slices.SortFunc(list, func(a, b supply) int {
		if a.node != b.node {
			return a.node - b.node
		}
		return cmp.Compare(a.price, b.price)
	})
	t.supplies = list
	return list
}

// floorOf is the least that it could cost to have room in a scope for so many of the job's largest pods: the price of the GPUs
// that its nodes lack for them, if victims could be taken in parts. It is infinite if they have too few.
func (t *trial) floorOf(s *scope, pods int) (floor float64) {
	size := int(t.turn.Need.Gate.Pod.Units)
	if size == 0 {
		return 0
	}
	supplies, slots := t.suppliesIn(s), []float64(nil)
	for _, node := range s.nodes {
		free, price := t.state.Room.FreeUnits(node), 0.0
		pods, free = pods-free/size, free%size
		for ; len(supplies) > 0 && supplies[0].node == node; supplies = supplies[1:] {
			for range supplies[0].units {
				if free, price = free+1, price+supplies[0].price; free == size {
					slots, free, price = append(slots, price), 0, 0
				}
			}
		}
	}
	if pods > len(slots) {
		return math.Inf(1)
	}
	slices.Sort(slots)
	for _, price := range slots[:max(0, pods)] {
		floor += price
	}
	return floor
}

// reach returns the nodes of a zone, or with nil of the cluster, that the job's other pods leave to the ones that it lacks.
func (t *trial) reach(zone capacity.Set) capacity.Set {
	room, need := t.state.Room, t.turn.Need
	if zone == nil {
		zone = room.All
	}
	if len(t.request.Beside) == 0 || room.Tree.Top() == 0 {
		return zone
	}
	bounds, parts := room.Bounds(need.Shape, t.request.Beside), need.Mixes[0].Parts
	bound := bounds[0]
	if len(parts) == 1 {
		bound = cmp.Or(bounds[parts[0].Group], bound)
	}
	within := bound.Fill(room.NewSet())
	within.Intersect(within, zone)
	return within
}

// groupTrial is the search for room for one more sub-group on some nodes.
type groupTrial struct {
	*trial
	nodes  capacity.Set
	wanted int
}

func (g *groupTrial) slots() (slots int) {
	for node := range g.nodes.All {
		slots += g.Slots(node)
	}
	return slots
}

func (g *groupTrial) Fits() bool { return g.slots() >= g.wanted }

// forGroups returns the candidates that make room for the job's largest sub-groups, each in the domain where that costs least.
// Clearing the cheapest nodes would leave a little room in every domain, and enough in none. It returns nil if the job has no such
// sub-groups, lacks no room for them, or cannot get it.
func (t *trial) forGroups(candidates []*candidate, zone capacity.Set) (chosen []*candidate) {
	st, parts := t.state, t.turn.Need.Mixes[0].Parts
	part := &parts[0]
	if part.Level >= t.turn.Need.Level {
		return nil
	}
	size, short := part.Wants[0].Count, 0
	for i := range parts {
		if parts[i].Same(part) {
			short++
		}
	}
	g, wanted := &groupTrial{trial: t, nodes: st.Room.NewSet()}, map[*scope]int{}
	turnTo := func(s *scope) {
		g.nodes.Intersect(s.fill(st.Room, g.nodes), zone)
		g.nodes.Intersect(g.nodes, part.Wants[0].Pod.Eligible)
		g.wanted = wanted[s]
	}
	scopes := t.divide(candidates, zone, part.Level, false)
	for _, s := range scopes {
		turnTo(s)
		groups := g.slots() / size
		short, wanted[s] = short-groups, (groups+1)*size
		s.floor = t.floorOf(s, wanted[s])
	}
	// A floor becomes the true price once it is the lowest.
	out := map[*candidate]bool{}
	for slices.SortFunc(scopes, compareScopes); short > 0 && len(scopes) > 0 && !math.IsInf(scopes[0].floor, 1); {
		s := scopes[0]
		turnTo(s)
		s.candidates = slices.DeleteFunc(s.candidates, func(each *candidate) bool { return out[each] })
		set, found := t.cheapestIn(g, s.candidates, g.nodes, max(0, g.wanted-g.slots()))
		if scopes = scopes[1:]; !found {
			continue
		}
		if s.floor = priceOf(set); len(scopes) == 0 || s.floor <= scopes[0].floor*(1+roundingError) {
			for _, each := range set {
				each.take(st, 1)
				out[each] = true
			}
			chosen, t.out, short, s.floor = append(chosen, set...), t.out+len(set), short-1, 0
			wanted[s] += size
		}
		at, _ := slices.BinarySearchFunc(scopes, s, compareScopes)
		scopes = slices.Insert(scopes, at, s)
	}
	for _, each := range slices.Backward(chosen) {
		each.take(st, -1)
	}
	if t.out -= len(chosen); short > 0 {
		return nil
	}
	slices.SortStableFunc(chosen, func(a, b *candidate) int { return cmp.Compare(a.price, b.price) })
	return chosen
}

// roundingError is the part of a price by which two sums of the same candidates may differ.
const roundingError = 1e-9
