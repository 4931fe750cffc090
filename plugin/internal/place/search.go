package place

import (
	"math/bits"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
)

// backtrackSteps bounds the nodes that one search may look at after its first, greedy, attempt has failed.
const backtrackSteps = 20_000

// search places pods role by role. For one role, filling the tightest nodes first is exact. For several, it goes back
// and places the earlier roles differently.
//
// What it places changes the room and not its index, which so stays an upper bound and can be walked meanwhile.
type search struct {
	room    *capacity.Room
	packer  packer
	request Request
	// budget is the whole of it, and left what the placed pods leave.
	budget, left []capacity.Figure
	// blame is the most telling reason for which a node with room has been passed over.
	blame Verdict
	// Every pod stays within among, and the job's largest kind within zone too: those with GPUs, if it has any.
	among, zone capacity.Set
	placed      []capacity.Placement
	steps       int
}

// begin starts a gang afresh, and end gives back the room that it has taken.
func (s *search) begin() { s.placed, s.left = s.placed[:0], append(s.left[:0], s.budget...) }

func (s *search) end() {
	for i := len(s.placed) - 1; i >= 0; i-- {
		s.room.Try(s.placed[i], -1)
	}
}

// unwind takes back all but the first so many placements.
func (s *search) unwind(size int) {
	for len(s.placed) > size {
		last := s.placed[len(s.placed)-1]
		s.placed = s.placed[:len(s.placed)-1]
		s.room.Try(last, -1)
		s.spend(last.Pod, last.Node, -last.Count)
	}
}

func (s *search) spend(pod *capacity.Pod, node, count int) {
	for i := range s.left {
		s.left[i].Amount -= s.left[i].Measure.Of(pod, node) * int64(count)
	}
}

// place adds the wants to what is placed, or leaves that as it was.
func (s *search) place(wants []capacity.Want, zone, among capacity.Set) bool {
	s.zone, s.among = zone, among
	mark := len(s.placed)
	if s.greedy(wants) {
		return true
	}
	if s.unwind(mark); len(wants) == 1 && !hasUnlikeShares(wants[0].Pod) {
		return false
	}
	for i := range wants {
		alone := s.greedy(wants[i : i+1])
		if s.unwind(mark); !alone && !hasUnlikeShares(wants[i].Pod) {
			return false
		}
	}
	s.steps = 0
	if s.placeFrom(wants) {
		return true
	}
	if s.steps > backtrackSteps {
		s.blame = max(s.blame, GaveUp)
	}
	return false
}

func (s *search) greedy(wants []capacity.Want) bool {
	for i := range wants {
		if !s.fill(&wants[i]) {
			return false
		}
	}
	return true
}

// fill places as many of the pods as it can, and reports whether that is all of them.
func (s *search) fill(want *capacity.Want) bool {
	left := want.Count
	if s.packer.active() && !s.request.Any && want.Count <= mostPacked && !want.Pod.OnePerNode {
		mark := len(s.placed)
		for left > 0 && s.pack(want) {
			left--
		}
		if left == 0 || left == want.Count {
			return left == 0
		}
		s.unwind(mark)
		left = want.Count
	}
	if want.Count == 1 && s.room.Tree.Top() > 0 && want.Pod.Units > 0 && !s.request.Any {
		return s.fillBrokenRack(want)
	}
	s.walk(want.Pod, func(node int) bool {
		if count := s.holds(want, node, left); count > 0 {
			s.put(want, node, count)
			left -= count
		}
		return left > 0
	}, nil)
	return left == 0
}

// placeFrom tries every way to place the wants. It leaves what is placed as it was if it fails.
func (s *search) placeFrom(wants []capacity.Want) bool {
	if len(wants) == 0 {
		return true
	}
	want := &wants[0]
	if len(wants) == 1 && !hasUnlikeShares(want.Pod) {
		mark := len(s.placed)
		if s.fill(want) {
			return true
		}
		s.unwind(mark)
		return false
	}
	return s.spread(want, s.nodesFor(want), want.Count, func() bool { return s.placeFrom(wants[1:]) })
}

// nodesFor lists the nodes that may take one of the pods.
func (s *search) nodesFor(want *capacity.Want) (nodes []int) {
	s.walk(want.Pod, func(node int) bool {
		if s.holds(want, node, 1) > 0 {
			nodes = append(nodes, node)
		}
		return true
	}, nil)
	return nodes
}

// spread tries every way to put the pods that are left of a want on the nodes, until the rest can be placed too.
func (s *search) spread(want *capacity.Want, nodes []int, left int, rest func() bool) bool {
	if left == 0 {
		return rest()
	}
	if len(want.Pod.Shares) > 0 {
		return s.spreadOnCards(want, nodes, left, 0, rest)
	}
	mark := len(s.placed)
	for i := 0; i < len(nodes) && s.steps <= backtrackSteps; i++ {
		for count := s.holds(want, nodes[i], left); count > 0 && s.steps <= backtrackSteps; count-- {
			s.put(want, nodes[i], count)
			if s.spread(want, nodes[i+1:], left-count, rest) {
				return true
			}
			s.unwind(mark)
		}
	}
	return false
}

// holds returns how many of the pods may go on a node, up to limit.
func (s *search) holds(want *capacity.Want, node, limit int) int {
	s.steps++
	count := s.affordable(want.Pod, node, s.room.Holds(node, want.Pod, limit))
	if count == 0 || !s.accepts(want, node) {
		return 0
	}
	return count
}

func (s *search) affordable(pod *capacity.Pod, node, count int) int {
	for _, left := range s.left {
		if each := left.Measure.Of(pod, node); count > 0 && each > 0 && each*int64(count) > left.Amount {
			count, s.blame = int(max(0, left.Amount)/each), max(s.blame, OverQuota)
		}
	}
	return count
}

func (s *search) accepts(want *capacity.Want, node int) bool {
	if want.Pod.OnePerNode {
		role := want.Roles[0].Role
		if capacity.HasPod(s.request.Beside, role, node) {
			s.blame = Refused
			return false
		}
		if role.Group > 0 && capacity.HasPod(s.placed, role, node) {
			return false
		}
	}
	for i := 0; s.request.Accept != nil && i < len(want.Roles); i++ {
		if !s.request.Accept(want.Roles[i].Role, node) {
			s.blame = Refused
			return false
		}
	}
	return true
}

func (s *search) put(want *capacity.Want, node, count int) {
	s.placed = s.room.Put(s.placed, want.Pod, want.Roles[0].Role, node, count)
	s.spend(want.Pod, node, count)
}

// zoneOf returns the nodes to which a pod is confined, beside among.
func (s *search) zoneOf(pod *capacity.Pod) capacity.Set {
	if pod.HasGPUs() || s.request.Need.GPUs == 0 {
		return s.zone
	}
	return s.room.All
}

// walk visits the nodes that may have room for a pod, best first, until visit returns false. After each run of equally good
// nodes it asks more, if that is set, whether to go on. Pods with no GPUs try nodes with no GPUs first, and then those with
// fewest free, so that they strand none.
func (s *search) walk(pod *capacity.Pod, visit func(node int) bool, more func() bool) {
	for _, cost := range s.room.Costs {
		w := walk{search: s, pod: pod, zone: s.zoneOf(pod), cost: cost, visit: visit, more: more}
		if !w.through(false) || s.request.Avoid != nil && !w.through(true) {
			return
		}
	}
}

type walk struct {
	*search
	pod        *capacity.Pod
	zone, cost capacity.Set
	visit      func(node int) bool
	more       func() bool
}

// through and levels report whether to go on.
func (w *walk) through(avoided bool) bool {
	room := w.room
	if w.pod.HasGPUs() {
		return w.levels(int(w.pod.Units), room.Levels(), room.WithGPUs, avoided)
	}
	return w.levels(0, 1, room.WithoutGPUs, avoided) && w.levels(0, room.Levels(), room.WithGPUs, avoided)
}

func (w *walk) levels(from, to int, kind capacity.Set, avoided bool) bool {
	avoid := w.request.Avoid
	for units := from; units < to; units++ {
		level := w.room.Level(units)
		for j := 0; level != nil && j < len(w.pod.Mask.Preferred); j++ {
			preferred := w.pod.Mask.Preferred[j]
			for i, word := range level {
				if word == 0 {
					continue
				}
				if word &= preferred[i] & w.zone[i] & w.among[i] & w.cost[i] & kind[i]; avoided {
					word &= avoid[i]
				} else if avoid != nil {
					word &^= avoid[i]
				}
				for ; word != 0; word &= word - 1 {
					if !w.visit(i<<6 + bits.TrailingZeros64(word)) {
						return false
					}
				}
			}
			if w.more != nil && !w.more() {
				return false
			}
		}
	}
	return true
}
