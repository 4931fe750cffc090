package place

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Want is a number of like pods to place.
type Want struct {
	Role  *framework.Role
	Mask  *Mask
	Count int
	// GPUs is for one pod.
	GPUs int64
}

// SortWants puts the pods that are hardest to place first, which is the order that a Query needs.
func SortWants(wants []Want) {
	slices.SortStableFunc(wants, func(a, b Want) int {
		return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), slices.Compare(b.Role.Request, a.Role.Request))
	})
}

// Query is a gang to place.
type Query struct {
	Wants []Want
	// PoolRoom is the most GPUs that the gang may take from each pool. Nil means no limit.
	PoolRoom []int64
	// Beside is where the job's other pods are. The gang joins their model and fabric domain if it can.
	Beside []Seat
	// Accept, if set, has the last word on each node.
	Accept func(role *framework.Role, node int) bool
}

// Seat is a number of one role's pods on one node.
type Seat struct {
	Role        *framework.Role
	Node, Count int
}

// Verdict is the outcome of a search.
type Verdict uint8

// The verdicts. Only a gang of several roles can end in GaveUp.
const (
	NoRoom Verdict = iota
	GaveUp
	Fits
)

// Fit finds the gang's best seats, and takes nothing. It prefers, in order: one GPU model; one fabric domain; room
// that is there now; the fewest GPUs left over on the nodes; the nodes that the pods like. The seats last until the
// next search.
func (f *Fleet) Fit(q *Query) ([]Seat, Verdict) {
	pods := 0
	for _, want := range q.Wants {
		if want.GPUs > 0 {
			if f.MostPods(want.GPUs) < want.Count {
				return nil, NoRoom
			}
			pods += want.Count
		}
	}
	seats, spread, verdict := f.fitAmong(q, f.everywhere, pods)
	if verdict != Fits || f.unsettled == 0 || !slices.ContainsFunc(seats, func(seat Seat) bool { return !f.Settled(seat.Node) }) {
		return seats, verdict
	}
	later := append(f.search.later[:0], seats...)
	f.search.later = later
	if now, spreadNow, verdict := f.fitAmong(q, f.settled, pods); verdict == Fits && spreadNow <= spread {
		return now, Fits
	}
	return later, Fits
}

// fitAmong also returns how far the seats are spread.
func (f *Fleet) fitAmong(q *Query, among Set, gpuPods int) ([]Seat, int, Verdict) {
	s := &f.search
	s.fleet, s.query, s.among = f, q, among
	verdict := s.try(f.everywhere)
	if verdict != Fits || gpuPods == 0 || len(f.Pools) == 1 && len(f.Pools[0].Domains) == 0 {
		return s.seats, inOneDomain, verdict
	}
	s.best = append(s.best[:0], s.seats...)
	if at := slices.IndexFunc(q.Beside, func(seat Seat) bool { return f.GPUs(seat.Role.Request) > 0 }); at >= 0 {
		return f.join(q.Beside[at].Node)
	}
	if gpuPods == 1 {
		return s.best, inOneDomain, Fits
	}
	var gpus int64
	for _, want := range q.Wants {
		gpus += want.GPUs * int64(want.Count)
	}
	best := quality{spread: acrossModels}
	consider := func(zone Set, spread int) bool {
		if s.try(zone) != Fits {
			return false
		}
		if found := f.assess(q, s.seats, zone, spread); found.compare(best) < 0 {
			best, s.best = found, append(s.best[:0], s.seats...)
		}
		return true
	}
	for i := range f.Pools {
		if pool := &f.Pools[i]; pool.Free >= gpus && consider(pool.Nodes, acrossDomains) {
			for _, domain := range pool.Domains {
				consider(domain, inOneDomain)
			}
		}
	}
	return s.best, best.spread, Fits
}

// join moves a gang that fits as near to the node as it can.
func (f *Fleet) join(node int) ([]Seat, int, Verdict) {
	s, pool := &f.search, &f.Pools[f.poolOf[node]]
	for _, domain := range pool.Domains {
		if domain.Has(node) && s.try(domain) == Fits {
			return s.seats, inOneDomain, Fits
		}
	}
	if s.try(pool.Nodes) == Fits {
		return s.seats, acrossDomains, Fits
	}
	return s.best, acrossModels, Fits
}

// OneModel reports whether all the GPUs of the lists of seats are of one model.
func (f *Fleet) OneModel(lists ...[]Seat) bool {
	pool := -1
	for _, seats := range lists {
		for _, seat := range seats {
			if f.GPUs(seat.Role.Request) == 0 {
				continue
			}
			if pool >= 0 && pool != f.poolOf[seat.Node] {
				return false
			}
			pool = f.poolOf[seat.Node]
		}
	}
	return true
}

// How far a gang is spread.
const (
	inOneDomain = iota
	acrossDomains
	acrossModels
)

// quality ranks the placements of one gang.
type quality struct {
	spread   int
	leftOver int64 // free GPUs on its nodes, before it takes its own
	liking   int64
	zoneFree int64 // the smaller domain is used first, which keeps large ones whole
}

func (a quality) compare(b quality) int {
	return cmp.Or(cmp.Compare(a.spread, b.spread), cmp.Compare(a.leftOver, b.leftOver), cmp.Compare(b.liking, a.liking),
		cmp.Compare(a.zoneFree, b.zoneFree))
}

func (f *Fleet) assess(q *Query, seats []Seat, zone Set, spread int) quality {
	found := quality{spread: spread}
	for _, want := range q.Wants {
		for _, seat := range seats {
			if seat.Role == want.Role && want.GPUs > 0 {
				found.leftOver += f.freeGPUs[seat.Node]
				found.liking += want.Mask.liking[seat.Node] * int64(seat.Count)
			}
		}
	}
	if spread == inOneDomain {
		for node := range zone.All {
			found.zoneFree += f.freeGPUs[node]
		}
	}
	return found
}
