package place

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Mask is the nodes that a pod's selector, affinity and tolerations allow.
type Mask struct {
	Allowed Set
	// tiers divides Allowed by the pod's liking, best first.
	tiers []Set

	constraints *framework.Constraints
	liking      []int64 // for each node
}

// Masks remembers masks from one snapshot to the next, since matching labels is the dearest part of a cold start.
type Masks struct {
	nodes   []*framework.Node
	objects []*corev1.Node
	changed []int // nodes whose object differs from the one in the snapshot before
	current map[string]*Mask
	earlier map[string]*Mask
}

// Reset moves to a new snapshot, and forgets the masks that the last one did not ask for.
func (m *Masks) Reset(nodes []*framework.Node) {
	m.nodes, m.changed = nodes, m.changed[:0]
	m.earlier, m.current = m.current, map[string]*Mask{}
	if len(nodes) != len(m.objects) {
		m.earlier, m.objects = nil, make([]*corev1.Node, len(nodes))
	}
	for i, node := range nodes {
		if m.objects[i] != node.Object {
			m.objects[i] = node.Object
			m.changed = append(m.changed, i)
		}
	}
}

// Get returns the mask for the constraints.
func (m *Masks) Get(constraints *framework.Constraints) *Mask {
	key := constraints.Key()
	if mask := m.current[key]; mask != nil {
		return mask
	}
	mask := m.earlier[key]
	switch {
	case mask == nil:
		mask = &Mask{Allowed: NewSet(len(m.nodes)), constraints: constraints, liking: make([]int64, len(m.nodes))}
		for _, node := range m.nodes {
			mask.judge(node)
		}
		mask.rank()
	case len(m.changed) > 0:
		for _, i := range m.changed {
			mask.judge(m.nodes[i])
		}
		mask.rank()
	}
	m.current[key] = mask
	return mask
}

// aversionWeight makes one PreferNoSchedule taint outweigh any preferred affinity.
const aversionWeight = 1 << 32

func (m *Mask) judge(node *framework.Node) {
	c := m.constraints
	allowed := c.Tolerates(node) && c.Selects(node)
	m.Allowed.Put(node.Index, allowed)
	if allowed {
		m.liking[node.Index] = c.Preference(node) - aversionWeight*c.Aversion(node)
	}
}

func (m *Mask) rank() {
	tiers := map[int64]Set{}
	for node := range m.Allowed.All {
		tier := tiers[m.liking[node]]
		if tier == nil {
			tier = NewSet(len(m.liking))
			tiers[m.liking[node]] = tier
		}
		tier.Put(node, true)
	}
	m.tiers = m.tiers[:0]
	for _, liking := range slices.SortedFunc(maps.Keys(tiers), func(a, b int64) int { return cmp.Compare(b, a) }) {
		m.tiers = append(m.tiers, tiers[liking])
	}
}
