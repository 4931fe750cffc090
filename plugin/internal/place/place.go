// Package place finds nodes, and cards, for gangs. It takes nothing: a caller starts what it finds.
package place

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
)

// Request is a gang to place.
type Request struct {
	Need *capacity.Need
	// Budget is the most that it may take. Owed, if set, is a tighter one that it keeps to where that does not split it
	// over models.
	Budget, Owed []capacity.Figure
	// Zone, if set, has the only nodes that its pods with GPUs may use. Avoid has nodes that it uses last.
	Zone, Avoid capacity.Set
	// Retry is true if Avoid has nodes on which the job did not start. Where cards are shared, nothing then outweighs it.
	Retry bool
	// Beside is where the job's other pods are. The gang joins their model and domain if it can, and must if it has a limit.
	Beside []capacity.Placement
	// Accept, if set, has the last word on each node.
	Accept func(role *framework.Role, node int) bool
	// Any is true if it only matters whether there is a placement.
	Any bool
}

// Verdict is the outcome of a search. Of two failures, the greater says more.
type Verdict uint8

// The verdicts.
const (
	NoRoom    Verdict = iota // no gang with that need would find nodes
	GaveUp                   // a gang of several roles was not found a place in time
	OverQuota                // the budget may be to blame
	Refused                  // Accept may be to blame
	Fits
)

// Placer searches one room, and keeps its space from search to search.
type Placer struct {
	room    *capacity.Room
	search  search
	domains domains
	// best, later and owed keep placements while others are tried.
	best, later, owed []capacity.Placement
	zone              capacity.Set
	split             []capacity.Placement
	// impossible has, by the needs' IDs, one more than the stamp at which each was found not to fit.
	impossible []int
}

// New returns a placer. The mix may be nil.
func New(room *capacity.Room, mix *Mix) *Placer {
	p := &Placer{room: room, zone: room.NewSet()}
	p.search = search{room: room, packer: packer{room: room, mix: mix}}
	p.domains = domains{search: &p.search, room: room}
	return p
}

// Fit finds the gang's best placement. It prefers, in order: one GPU model; nodes that are paid for; the narrowest domain;
// room that is there now; nodes that no other waiting job needs more; the least fragmentation; the nodes that the pods
// prefer. The placement lasts until the next search.
func (p *Placer) Fit(r *Request) ([]capacity.Placement, Verdict) {
	worst := NoRoom
	if r.Need.Unknown != nil || r.Need.Gate == nil || !p.room.Passes(r.Need.Gate) {
		return nil, worst
	}
	for i := range r.Need.Mixes {
		mix := &r.Need.Mixes[i]
		placements, verdict := p.fitMix(r, mix, mix.Parts)
		if verdict == Refused && mix.Apart != nil {
			placements, verdict = p.fitMix(r, mix, mix.Apart)
		} else if verdict == Fits && mix.Apart != nil {
			p.split = AssignRoles(p.split[:0], placements, mix)
			placements = p.split
		}
		if verdict == Fits {
			return placements, Fits
		}
		worst = max(worst, verdict)
	}
	return nil, worst
}

// Possible reports whether a gang may fit, whatever its budget. The stamp must change whenever room is given back.
func (p *Placer) Possible(need *capacity.Need, stamp int) bool {
	if need.ID < len(p.impossible) && p.impossible[need.ID] == stamp+1 {
		return false
	}
	_, verdict := p.Fit(&Request{Need: need, Any: true})
	if verdict == NoRoom && need.ID > 0 {
		p.impossible = append(p.impossible, make([]int, max(0, need.ID+1-len(p.impossible)))...)
		p.impossible[need.ID] = stamp + 1
	}
	return verdict != NoRoom
}

// Exceeds reports whether a mix would pass the budget wherever it landed.
func Exceeds(mix *capacity.Mix, budget []capacity.Figure) bool {
	return slices.ContainsFunc(budget, func(f capacity.Figure) bool { return mix.Least(f.Measure) > max(0, f.Amount) })
}

func (p *Placer) fitMix(r *Request, mix *capacity.Mix, parts []capacity.Part) ([]capacity.Placement, Verdict) {
	if Exceeds(mix, r.Budget) {
		return nil, OverQuota
	}
	p.search.request = *r
	if r.Owed == nil || r.Any || Exceeds(mix, r.Owed) {
		return p.fitWithin(parts, r.Budget)
	}
	owed, verdict := p.fitWithin(parts, r.Owed)
	if verdict == Fits && p.room.OneModel(r.Beside, owed) {
		return owed, Fits
	}
	p.owed = append(p.owed[:0], owed...)
	borrowed, otherwise := p.fitWithin(parts, r.Budget)
	if verdict == Fits && (otherwise != Fits || !p.room.OneModel(r.Beside, borrowed)) {
		return p.owed, Fits
	}
	return borrowed, otherwise
}

// fitWithin takes room that is still being freed only for a better placement than can be had now.
func (p *Placer) fitWithin(parts []capacity.Part, budget []capacity.Figure) ([]capacity.Placement, Verdict) {
	s := &p.search
	s.budget, s.blame = budget, NoRoom
	if !p.fitAmong(parts, p.room.All) {
		return nil, s.blame
	}
	if p.room.AllSettled() || s.request.Any || !slices.ContainsFunc(p.best, func(q capacity.Placement) bool { return !p.room.Settled.Has(q.Node) }) {
		return p.best, Fits
	}
	p.later = append(p.later[:0], p.best...)
	if p.fitAmong(parts, p.room.Settled) && p.assess(p.best).compareSpread(p.assess(p.later)) <= 0 {
		return p.best, Fits
	}
	return p.later, Fits
}

// fitAmong leaves the best placement on those nodes in p.best, and reports whether there is one.
func (p *Placer) fitAmong(parts []capacity.Part, among capacity.Set) (found bool) {
	r, largest := &p.search.request, parts[0].Wants[0].Pod
	zone := p.room.All
	if r.Zone != nil {
		zone = r.Zone
	}
	var best quality
	try := func(zone capacity.Set) bool {
		if !p.domains.arrange(parts, zone, among) {
			return false
		}
		if q := p.assess(p.search.placed); !found || q.compare(best) < 0 {
			found, best, p.best = true, q, append(p.best[:0], p.search.placed...)
		}
		return true
	}
	beside := slices.IndexFunc(r.Beside, func(q capacity.Placement) bool { return q.Pod.HasGPUs() })
	switch {
	case r.Any || !largest.HasGPUs() || len(largest.Models) < 2:
	case beside >= 0:
		p.zone.Intersect(zone, p.room.Models[p.room.Nodes[r.Beside[beside].Node].Model].Nodes)
		try(p.zone)
	case r.Need.Pods > 1:
		for _, model := range largest.Models {
			if p.room.FreeUnitsIn(model) >= int(largest.Units)*parts[0].Wants[0].Count {
				p.zone.Intersect(zone, p.room.Models[model].Nodes)
				try(p.zone)
			}
		}
	}
	return found || try(zone)
}

// quality ranks the placements of one gang.
type quality struct {
	split             bool // over models
	cost, level       int
	avoided, leftOver int // leftOver is the free GPU units on its nodes, before it takes its own
	preference        int64
}

func (a quality) compareSpread(b quality) int {
	if a.split != b.split {
		if b.split {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.level, b.level))
}

func (a quality) compare(b quality) int {
	return cmp.Or(a.compareSpread(b), cmp.Compare(a.avoided, b.avoided), cmp.Compare(a.leftOver, b.leftOver), cmp.Compare(b.preference, a.preference))
}

func (p *Placer) assess(placements []capacity.Placement) (q quality) {
	r := &p.search.request
	if len(p.room.Models) == 1 && p.room.Tree.Top() == 0 && len(p.room.Costs) == 1 {
		return q
	}
	q.split, q.level = !p.room.OneModel(r.Beside, placements), p.room.Spread(r.Beside, placements).Level
	for _, each := range placements {
		q.cost = max(q.cost, slices.IndexFunc(p.room.Costs, func(s capacity.Set) bool { return s.Has(each.Node) }))
		if r.Avoid != nil && r.Avoid.Has(each.Node) {
			q.avoided++
		}
		if each.Pod.HasGPUs() {
			q.leftOver += p.room.FreeUnits(each.Node)
			q.preference += each.Pod.Mask.Preference(each.Node) * int64(each.Count)
		}
	}
	return q
}

// AssignRoles appends the placements of a mix's merged wants, with each pod given to one of the want's roles.
func AssignRoles(assigned, placements []capacity.Placement, mix *capacity.Mix) []capacity.Placement {
	for want := range mix.Wants {
		roles := want.Roles
		left := roles[0].Count
		for _, p := range placements {
			for count := p.Count; p.Role == want.Roles[0].Role && count > 0; {
				if left == 0 {
					roles, left = roles[1:], roles[1].Count
				}
				part := p
				part.Role, part.Count = roles[0].Role, min(count, left)
				assigned, count, left = append(assigned, part), count-part.Count, left-part.Count
			}
		}
	}
	return assigned
}
