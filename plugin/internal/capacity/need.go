package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// maxMixes bounds the ways that are tried to make up a minimum from the roles.
const maxMixes = 16

// Need is the pods that a job lacks and that must start together. Jobs of one shape share one while they have no pods.
type Need struct {
	// ID counts the needs that the cluster keeps from 1. It is 0 for one that belongs to a single job.
	ID    int
	Shape *framework.Shape
	// Mixes has more than one entry where the roles' minimums leave a choice. The first is the job controller's. It is
	// empty if too few pods are left to make the minimum.
	Mixes []Mix
	// EveryMix is true if there are no others.
	EveryMix bool

	// These are of the first mix. LargestPods counts those that are like its largest, in every sub-group.
	Pods, LargestPods int
	GPUs              GPUs
	Load, Size        Load
	// Gate is nil if there is no mix.
	Gate *Gate

	// Level is the widest level of the topology of which one domain must hold the job. Preferred is the same for a
	// soft limit.
	Level, Preferred int
	// Unknown is a limit that names no level, if there is one.
	Unknown *framework.Within
}

// Mix is a number of pods of each role.
type Mix struct {
	// Parts has the pods of each sub-group, and those that are in none, the hardest to place first.
	Parts []Part
	// Apart is the same with no two roles in one want, or nil if Parts is so already.
	Apart []Part
}

// Part is the pods that must run in one topology domain of a level.
type Part struct {
	// Wants has the pods that are hardest to place first.
	Wants []Want
	// Group is as in framework.Role, and Level and Preferred as in Need.
	Group, Level, Preferred int
}

// Want is a number of identical pods.
type Want struct {
	Pod   *Pod
	Count int
	Roles []RoleCount
}

// RoleCount is a number of one role's pods.
type RoleCount struct {
	Role  *framework.Role
	Count int
}

// Gate is what decides most about where a gang can go. Gangs with the same gate differ only in resources that are not
// the scarcest for them, so they wait as one class.
type Gate struct {
	// ID counts the cluster's gates from 0.
	ID int
	// Pod is the hardest to place of one of the gangs.
	Pod *Pod
	// Size is the least of their sizes, to within a band.
	Size Load
	// The gang needs at least so many pods of so many units, from the models whose rows of Room.counts these are.
	pods, units int
	rows        []int
}

type gateKey struct {
	mask               *Mask
	eligible           string
	claims             framework.Claims
	pods, units, level int
	parts, size        int
	load               Load
}

// Counts reports whether Room.Passes can tell anything of the gate.
func (g *Gate) Counts() bool { return g.units > 0 }

// Gang reports whether several pods must start together.
func (g *Gate) Gang() bool { return g.pods > 1 }

// Largest returns the want that is hardest to place.
func (n *Need) Largest() *Want { return &n.Mixes[0].Parts[0].Wants[0] }

// Like reports whether two wants' pods are the same, and compete for the same slots on a node.
func (w *Want) Like(other *Want) bool {
	return w.Pod == other.Pod && (!w.Pod.OnePerNode || w.Roles[0].Role.Name == other.Roles[0].Role.Name)
}

// Same reports whether two sub-groups have the same pods and limits.
func (p *Part) Same(other *Part) bool {
	return p.Group > 0 && other.Group > 0 && p.Level == other.Level && p.Preferred == other.Preferred &&
		slices.EqualFunc(p.Wants, other.Wants, func(a, b Want) bool { return a.Like(&b) && a.Count == b.Count })
}

// Wants yields the wants of a mix.
func (m *Mix) Wants(yield func(*Want) bool) {
	for i := range m.Parts {
		for j := range m.Parts[i].Wants {
			if !yield(&m.Parts[i].Wants[j]) {
				return
			}
		}
	}
}

// Least returns the least that a mix can count in a measure.
func (m *Mix) Least(measure *Measure) (sum int64) {
	for want := range m.Wants {
		least, _ := measure.Range(want.Pod)
		sum += least * int64(want.Count)
	}
	return sum
}

// Need returns the minimum gang of a job that has no pods placed.
func (c *Cluster) Need(shape *framework.Shape) *Need {
	need := c.needs[shape]
	if need == nil {
		none := make([]int, len(shape.Roles))
		need = c.Remainder(shape, none, none)
		need.ID, c.needs[shape] = len(c.needs)+len(c.singles)+1, need
	}
	return need
}

// Spare returns the need of one more pod of a role.
func (c *Cluster) Spare(shape *framework.Shape, role *framework.Role) *Need {
	if need := c.singles[spareKey{role: role}]; need != nil {
		return need
	}
	return c.keptSpare(spareKey{role: role}, shape, []RoleCount{{role, 1}})
}

// spareKey is one pod of a role, or the whole sub-group of which it is the first.
type spareKey struct {
	role  *framework.Role
	group bool
}

func (c *Cluster) keptSpare(key spareKey, shape *framework.Shape, counts []RoleCount) *Need {
	need := c.singles[key]
	if need == nil {
		need = c.needOf(shape, counts)
		need.ID, c.singles[key] = len(c.needs)+len(c.singles)+1, need
	}
	return need
}

// needOf returns the need of just those pods.
func (c *Cluster) needOf(shape *framework.Shape, counts []RoleCount) *Need {
	need := &Need{Shape: shape, EveryMix: true}
	need.Mixes = []Mix{c.newMix(need, counts)}
	c.complete(need)
	return need
}

// MinimumsBind reports whether a job's minimum covers the sum of its roles' own, without which Volcano ignores those.
func MinimumsBind(shape *framework.Shape) bool {
	sum := 0
	for _, role := range shape.Roles {
		sum += role.Min
	}
	return sum <= shape.MinAvailable
}

// Remainder returns what a job lacks of its minimum, if it has so many pods of each role and has lost so many for good.
// It returns nil if the job lacks nothing.
func (c *Cluster) Remainder(shape *framework.Shape, have, lost []int) *Need {
	if len(shape.Groups) > 0 {
		return c.remainderInGroups(shape, have, lost)
	}
	left, short, binding := max(1, shape.MinAvailable), false, MinimumsBind(shape)
	for i, role := range shape.Roles {
		left, short = left-have[i], short || binding && have[i] < role.Min
	}
	if left <= 0 && !short {
		return nil
	}
	need := &Need{Shape: shape, EveryMix: true}
	roles := slices.SortedStableFunc(slices.Values(shape.Roles), func(a, b *framework.Role) int { return cmp.Compare(b.Priority, a.Priority) })
	counts, spare, spares := make([]RoleCount, len(roles)), make([]int, len(roles)), 0
	for i, role := range roles {
		if counts[i].Role = role; binding {
			counts[i].Count = max(0, role.Min-have[role.Index])
		}
		if spare[i] = role.Replicas - have[role.Index] - lost[role.Index] - counts[i].Count; spare[i] < 0 && counts[i].Count > 0 {
			return need
		}
		spare[i] = max(0, spare[i])
		left, spares = left-counts[i].Count, spares+spare[i]
	}
	if left <= spares {
		c.addMixes(need, counts, spare, 0, max(0, left), spares)
		c.complete(need)
	}
	return need
}

// addMixes deals the pods that are left among the roles from the given one on, which have that many spares in all.
func (c *Cluster) addMixes(need *Need, counts []RoleCount, spare []int, from, left, spares int) {
	if left <= 0 {
		need.Mixes = append(need.Mixes, c.newMix(need, counts))
		return
	}
	spares -= spare[from]
	for extra := min(left, spare[from]); extra >= max(0, left-spares); extra-- {
		if len(need.Mixes) == maxMixes {
			need.EveryMix = false
			return
		}
		counts[from].Count += extra
		c.addMixes(need, counts, spare, from+1, left-extra, spares)
		counts[from].Count -= extra
	}
}

func (c *Cluster) newMix(need *Need, counts []RoleCount) Mix {
	together, merged := c.parts(need, counts, true)
	if !merged {
		return Mix{Parts: together}
	}
	apart, _ := c.parts(need, counts, false)
	return Mix{Parts: together, Apart: apart}
}

// parts sorts pods by sub-group. It may merge the roles whose pods are the same, such as a leader and its workers.
func (c *Cluster) parts(need *Need, counts []RoleCount, merge bool) (parts []Part, merged bool) {
	at := map[int]int{}
	for _, rc := range counts {
		if rc.Count == 0 {
			continue
		}
		group, pod := rc.Role.Group, c.Pod(rc.Role)
		i := position(at, group, &parts, func() Part {
			if group == 0 {
				return Part{Level: c.Tree.Top(), Preferred: c.Tree.Top()}
			}
			level, preferred := c.level(need, need.Shape.Groups[group-1].Within)
			return Part{Group: group, Level: level, Preferred: preferred}
		})
		wants := parts[i].Wants
		if same := slices.IndexFunc(wants, func(w Want) bool { return w.Pod == pod }); merge && same >= 0 && !pod.OnePerNode {
			wants[same].Count, wants[same].Roles, merged = wants[same].Count+rc.Count, append(wants[same].Roles, rc), true
		} else {
			parts[i].Wants = append(wants, Want{pod, rc.Count, []RoleCount{rc}})
		}
	}
	for _, part := range parts {
		slices.SortStableFunc(part.Wants, func(a, b Want) int { return comparePods(a.Pod, b.Pod) })
	}
	slices.SortStableFunc(parts, func(a, b Part) int {
		return cmp.Or(comparePods(a.Wants[0].Pod, b.Wants[0].Pod), cmp.Compare(a.Level, b.Level), cmp.Compare(b.Wants[0].Count, a.Wants[0].Count))
	})
	return parts, merged
}

// comparePods puts the pod that is harder to place first.
func comparePods(a, b *Pod) int {
	return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), slices.Compare(b.Request, a.Request))
}

// level returns the level that a limit sets and the one that it prefers, and notes in the need if it names none.
func (c *Cluster) level(need *Need, within framework.Within) (hard, soft int) {
	top := c.Tree.Top()
	level, known := c.Tree.Levels.Find(within)
	switch {
	case known && within.Soft:
		return top, level
	case known:
		return level, level
	case !within.Soft:
		need.Unknown = &within
	}
	return top, top
}

// complete works out the rest of a need from its mixes.
func (c *Cluster) complete(need *Need) {
	if len(need.Mixes) == 0 {
		return
	}
	need.Level, need.Preferred = c.level(need, need.Shape.Within)
	largest := need.Largest().Pod
	key := gateKey{mask: largest.Mask, eligible: largest.types, claims: largest.Claims, units: int(largest.Units), level: need.Level, parts: len(need.Mixes[0].Parts)}
	for want := range need.Mixes[0].Wants {
		need.Pods += want.Count
		need.GPUs += want.Pod.GPUs * GPUs(want.Count)
		need.Load += want.Pod.Load * Load(want.Count)
		need.Size += want.Pod.Size * Load(want.Count)
		if want.Pod == largest {
			key.pods += want.Count
		}
		if want.Like(need.Largest()) {
			need.LargestPods += want.Count
		}
	}
	if len(need.Mixes) > 1 {
		key.units = 0
	}
	// Sizes, and the loads of jobs with no GPUs, fall in bands.
	key.load, key.size = Load(need.GPUs.Milli()), int(math.Floor(2*math.Log2(float64(need.Size)/float64(OneGPU))))
	if c.gates[key] == nil {
		gate := &Gate{ID: len(c.gates), Pod: largest, Size: Load(math.Exp2(float64(key.size)/2) * float64(OneGPU)), pods: key.pods, units: key.units}
		// Smaller parts of a card can keep a larger one waiting for ever, however little larger it is.
		if key.load < OneGPU {
			gate.Size = max(gate.Size, key.load)
		}
		for model := range c.Models {
			if c.Models[model].Nodes.Meets(largest.Mask.Allowed) {
				gate.rows = append(gate.rows, model)
			}
		}
		if len(gate.rows) == len(c.Models) {
			gate.rows = []int{len(c.Models)}
		}
		c.gates[key] = gate
	}
	need.Gate = c.gates[key]
}
