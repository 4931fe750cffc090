package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/gpumodel"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Mask is the nodes that a pod's selector, affinity and tolerations allow.
type Mask struct {
	Allowed Set
	// Preferred divides Allowed by the pod's preference, best first.
	Preferred []Set

	constraints *framework.Constraints
	preference  []int64 // for each node
	// used is true once a pod has asked for the mask.
	used bool
}

// Selective reports whether the cluster's pods differ in the nodes that they allow.
func (c *Cluster) Selective() bool { return len(c.masks) > 1 }

// Preference returns how much the pod prefers a node that it allows.
func (m *Mask) Preference(node int) int64 { return m.preference[node] }

func (c *Cluster) mask(constraints *framework.Constraints) *Mask {
	m := c.masks[constraints.Key()]
	if m == nil {
		m = c.newMask(constraints, nil, nil)
	}
	m.used = true
	return m
}

// inheritMasks takes over the masks that were in use, since matching labels is the slowest part of reading a cluster.
func (c *Cluster) inheritMasks(earlier *Cluster) {
	if earlier == nil {
		return
	}
	was := make(map[string]int, len(earlier.Nodes))
	for i := range earlier.Nodes {
		was[earlier.Nodes[i].Name] = i
	}
	same := make([]int, len(c.Nodes))
	for i := range c.Nodes {
		if same[i] = was[c.Nodes[i].Name]; len(was) == 0 || earlier.Nodes[same[i]].source.Object != c.Nodes[i].source.Object {
			same[i] = -1
		}
	}
	for _, old := range earlier.masks {
		if old.used {
			c.newMask(old.constraints, old, same)
		}
	}
}

// selects takes the model of a group that has no nodes yet for the short name that it may be.
func (c *Cluster) selects(constraints *framework.Constraints, i int) bool {
	node, label := c.Nodes[i].source, c.naming.ModelLabel
	if constraints.Selects(&node) {
		return true
	}
	if i < c.Listed || c.Models[c.Nodes[i].Model].GPUs > 0 {
		return false
	}
	products := gpumodel.Match(node.Object.Labels[label], constraints.Named(label))
	if len(products) == 0 {
		return false
	}
	node.Object = node.Object.DeepCopy()
	node.Object.Labels[label] = products[0]
	return constraints.Selects(&node)
}

// aversionWeight makes one PreferNoSchedule taint outweigh any preferred affinity.
const aversionWeight = 1 << 32

// newMask copies from the old mask, if there is one, the nodes for which same has a position there.
func (c *Cluster) newMask(constraints *framework.Constraints, old *Mask, same []int) *Mask {
	m := &Mask{Allowed: c.NewSet(), constraints: constraints, preference: make([]int64, len(c.Nodes))}
	sets := map[int64]Set{}
	for i := range c.Nodes {
		switch node := &c.Nodes[i].source; {
		case old != nil && same[i] >= 0 && old.Allowed.Has(same[i]):
			m.preference[i] = old.preference[same[i]]
		case (old == nil || same[i] < 0) && constraints.Tolerates(node) && c.selects(constraints, i):
			m.preference[i] = constraints.Preference(node) - aversionWeight*constraints.Aversion(node)
		default:
			continue
		}
		if sets[m.preference[i]] == nil {
			sets[m.preference[i]] = c.NewSet()
		}
		m.Allowed.Put(i, true)
		sets[m.preference[i]].Put(i, true)
	}
	for _, preference := range slices.SortedFunc(maps.Keys(sets), func(a, b int64) int { return cmp.Compare(b, a) }) {
		m.Preferred = append(m.Preferred, sets[preference])
	}
	c.masks[constraints.Key()] = m
	return m
}
