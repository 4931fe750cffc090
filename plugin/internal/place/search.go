package place

import (
	"math/bits"
	"slices"
)

// backtrackSteps bounds the nodes that one search may look at after its first, greedy, attempt has failed.
const backtrackSteps = 20_000

// search seats a gang role by role. For one role, filling the tightest nodes first is exact. For several, it goes
// back and seats the earlier roles differently.
//
// Trial seats change the fleet's room and not its index, which so stays an upper bound and can be walked meanwhile.
type search struct {
	fleet       *Fleet
	query       *Query
	among, zone Set // every pod stays within among, and pods with GPUs within zone
	poolRoom    []int64
	seats       []Seat
	best, later []Seat // kept while other zones, and the settled nodes, are tried
	steps       int
}

func (s *search) try(zone Set) Verdict {
	s.zone, s.steps = zone, 0
	if s.greedy(s.query.Wants) {
		return Fits
	}
	if len(s.query.Wants) == 1 {
		return NoRoom
	}
	for i := range s.query.Wants {
		if !s.greedy(s.query.Wants[i : i+1]) {
			return NoRoom
		}
	}
	s.reset()
	s.steps = 0
	fits := s.seatFrom(0)
	s.vacate(s.seats)
	switch {
	case fits:
		return Fits
	case s.steps > backtrackSteps:
		return GaveUp
	}
	return NoRoom
}

func (s *search) reset() {
	s.seats, s.poolRoom = s.seats[:0], append(s.poolRoom[:0], s.query.PoolRoom...)
}

func (s *search) greedy(wants []Want) bool {
	s.reset()
	fits := true
	for i := 0; fits && i < len(wants); i++ {
		fits = s.fill(&wants[i])
	}
	s.vacate(s.seats)
	return fits
}

// fill seats as many of the pods as it can, and reports whether that is all of them.
func (s *search) fill(want *Want) bool {
	left := want.Count
	s.walk(want, func(node int) bool {
		if count := s.holds(want, node, left); count > 0 {
			s.push(want, node, count)
			left -= count
		}
		return left > 0
	})
	return left == 0
}

// seatFrom seats the wants from the given one on. It leaves the seats as they were if it fails.
func (s *search) seatFrom(index int) bool {
	want := &s.query.Wants[index]
	if index == len(s.query.Wants)-1 {
		mark := len(s.seats)
		if s.fill(want) {
			return true
		}
		for len(s.seats) > mark {
			s.pop(want)
		}
		return false
	}
	var nodes []int
	s.walk(want, func(node int) bool {
		if s.holds(want, node, 1) > 0 {
			nodes = append(nodes, node)
		}
		return true
	})
	return s.spread(index, nodes, want.Count)
}

// spread tries every way to put the pods that are left of one want on the nodes.
func (s *search) spread(index int, nodes []int, left int) bool {
	if left == 0 {
		return s.seatFrom(index + 1)
	}
	want := &s.query.Wants[index]
	for i, node := range nodes {
		for count := s.holds(want, node, left); count > 0 && s.steps <= backtrackSteps; count-- {
			s.push(want, node, count)
			if s.spread(index, nodes[i+1:], left-count) {
				return true
			}
			s.pop(want)
		}
		if s.steps > backtrackSteps {
			break
		}
	}
	return false
}

func (s *search) holds(want *Want, node, limit int) int {
	s.steps++
	if want.GPUs > 0 && len(s.poolRoom) > 0 {
		limit = int(min(int64(limit), s.poolRoom[s.fleet.poolOf[node]]/want.GPUs))
	}
	count := s.fleet.Holds(node, want.Role, limit)
	if count <= 0 || s.query.Accept != nil && !s.query.Accept(want.Role, node) {
		return 0
	}
	return count
}

func (s *search) push(want *Want, node, count int) {
	s.seats = append(s.seats, Seat{want.Role, node, count})
	s.charge(want, node, count)
}

func (s *search) pop(want *Want) {
	last := s.seats[len(s.seats)-1]
	s.seats = s.seats[:len(s.seats)-1]
	s.charge(want, last.Node, -last.Count)
}

func (s *search) charge(want *Want, node, count int) {
	s.fleet.adjust(node, want.Role.Request, -count)
	if len(s.poolRoom) > 0 {
		s.poolRoom[s.fleet.poolOf[node]] -= want.GPUs * int64(count)
	}
}

// vacate gives the fleet back the room of trial seats.
func (s *search) vacate(seats []Seat) {
	for _, seat := range slices.Backward(seats) {
		s.fleet.adjust(seat.Node, seat.Role.Request, seat.Count)
	}
}

// walk visits the nodes that may have room for the pods, best first, until visit returns false. Pods with no GPUs
// try nodes with no GPUs first, and then those with fewest free, so that they strand none.
func (s *search) walk(want *Want, visit func(node int) bool) {
	f := s.fleet
	if want.GPUs > 0 {
		s.walkLevels(want, f.level(want.GPUs), len(f.levels), s.zone, visit)
	} else if s.walkLevels(want, 0, 1, f.withoutGPUs, visit) {
		s.walkLevels(want, 0, len(f.levels), f.withGPUs, visit)
	}
}

func (s *search) walkLevels(want *Want, from, to int, zone Set, visit func(node int) bool) bool {
	for level := from; level < to; level++ {
		if s.fleet.counts[level] == 0 {
			continue
		}
		for _, tier := range want.Mask.tiers {
			for i, word := range s.fleet.levels[level] {
				if word == 0 {
					continue
				}
				for word &= tier[i] & zone[i] & s.among[i]; word != 0; word &= word - 1 {
					if !visit(i<<6 + bits.TrailingZeros64(word)) {
						return false
					}
				}
			}
		}
	}
	return true
}
