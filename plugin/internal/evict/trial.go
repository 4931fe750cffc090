package evict

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// trial is one job's search for victims. It is the world that the search tries its sets on.
type trial struct {
	*Chooser
	turn    *order.Turn
	request place.Request
	rights  *rights
	basis   basis
	// zone is the scope that is being searched, or nil.
	zone capacity.Set
	// moving is true if victims must find room elsewhere.
	moving bool

	// options are those of the search, and out the ones that it has taken out.
	options  []*candidate
	out      int
	figures  []capacity.Figure
	supplies []supply
}

var _ world = (*trial)(nil)

// search returns the cheapest set of the candidates, which are in order of price, or nil.
func (t *trial) search(candidates []*candidate) []*candidate {
	defer t.state.Forget(t.state.Checkpoint())
	zone := t.reach(t.zone)
	if some := t.forGroups(candidates, zone); some != nil {
		if chosen, found := t.cheapestIn(t, some, zone, t.lacking(zone)); found {
			return chosen
		}
	}
	chosen, _ := t.cheapestIn(t, candidates, zone, t.lacking(zone))
	return chosen
}

// cheapestIn searches a world that is the trial, or a view of it. The zone lacks room for so many of the job's largest pods.
func (t *trial) cheapestIn(w world, candidates []*candidate, zone capacity.Set, short int) ([]*candidate, bool) {
	pod := t.turn.Need.Gate.Pod
	options, nodes := make([]option, len(candidates)), make([]int, 0, len(candidates))
	for i, each := range candidates {
		from := len(nodes)
		for _, p := range each.pods {
			if zone.Has(p.Node) && pod.Eligible.Has(p.Node) && (len(nodes) == from || nodes[len(nodes)-1] != p.Node) {
				nodes = append(nodes, p.Node)
			}
		}
		options[i] = option{Cost: each.price, Nodes: nodes[from:len(nodes):len(nodes)]}
	}
	least := short
	if t.options = candidates; len(t.turn.Need.Mixes) > 1 {
		least = 0 // another mix may do with fewer
	}
	set, found := cheapest(w, options, short, least)
	if !found {
		return nil, false
	}
	chosen := make([]*candidate, len(set))
	for i, at := range set {
		chosen[i] = candidates[at]
	}
	return chosen, true
}

func (t *trial) Allowed(option int) bool {
	each := t.options[option]
	return (!t.moving || t.out < t.state.Policy.MaxMoves) && each.survivable() && t.rights.stillAllow(each) && t.budgetsAllow(each)
}

func (t *trial) Remove(option int) {
	t.out++
	t.options[option].take(t.state, 1)
}

func (t *trial) Restore(option int) {
	t.out--
	t.options[option].take(t.state, -1)
}

func (t *trial) Slots(node int) int {
	want := t.turn.Need.Largest()
	slots := t.state.Room.Holds(node, want.Pod, t.turn.Need.LargestPods)
	if slots > 0 && t.request.Accept != nil && !t.request.Accept(want.Roles[0].Role, node) {
		return 0
	}
	return slots
}

// Floor is the price of the GPUs that a node lacks for one more pod, if victims could be taken in parts.
func (t *trial) Floor(node int, options []int) (floor float64) {
	room, want := t.state.Room, t.turn.Need.Largest()
	if len(room.Nodes[node].Devices()) > 0 {
		return 0
	}
	supplies := t.supplies[:0]
	for _, option := range options {
		each, units := t.options[option], 0
		for _, p := range each.pods {
			units += int(p.Pod.Units) * p.Count
		}
		if units > 0 {
			supplies = append(supplies, supply{node, units, each.price / float64(units)})
		}
	}
	slices.SortFunc(supplies, func(a, b supply) int { return cmp.Compare(a.price, b.price) })
	t.supplies = supplies
	lacks := (room.Holds(node, want.Pod, t.turn.Need.LargestPods)+1)*int(want.Pod.Units) - room.FreeUnits(node)
	for _, s := range supplies {
		floor, lacks = floor+float64(min(max(0, lacks), s.units))*s.price, lacks-s.units
	}
	return floor
}

func (t *trial) Fits() bool {
	placements := t.fit(!t.moving)
	if placements == nil || !t.moving {
		return placements != nil
	}
	var movers []*candidate
	for _, each := range t.options {
		if each.whole {
			movers = append(movers, each)
		}
	}
	return t.rehouse(slices.Clone(placements), movers) != nil
}

// budget is what the job may take as things stand in the trial.
func (t *trial) budget() []capacity.Figure {
	t.figures = t.rights.owed(t.state.Budget(t.figures[:0], t.turn.Job, false), t.basis)
	return t.figures
}

func (t *trial) fit(anyPlacement bool) []capacity.Placement {
	request := t.request
	request.Budget, request.Owed, request.Zone, request.Any = t.budget(), nil, t.zone, anyPlacement
	placements, _ := t.placer.Fit(&request)
	return placements
}

// claim returns where the job goes once the chosen have gone.
func (t *trial) claim(chosen []*candidate) *Claim {
	defer t.state.Rollback(t.state.Checkpoint())
	claim := &Claim{}
	at := map[*target]int{}
	for _, each := range chosen {
		each.take(t.state, 1)
	}
	if claim.Placements = slices.Clone(t.fit(false)); claim.Placements == nil {
		claim.Placements = slices.Clone(t.fit(true))
	}
	var homes [][]capacity.Placement
	if t.moving {
		homes = t.rehouse(claim.Placements, chosen)
	}
	for i, each := range chosen {
		if _, known := at[each.target]; !known {
			at[each.target] = len(claim.Victims)
			claim.Victims = append(claim.Victims, Victim{Job: each.job, Kind: each.kind, Counts: each.counts(), Whole: each.whole})
		}
		if v := &claim.Victims[at[each.target]]; each.pod < 0 {
			if v.Kind = each.kind; homes != nil {
				v.Elsewhere = homes[i]
			}
		}
	}
	for _, each := range chosen {
		each.take(t.state, -1)
	}
	return claim
}
