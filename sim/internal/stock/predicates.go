package stock

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

var (
	unselected  = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "the node does not match the pod's selector or affinity")
	untolerated = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "the node has a taint that the pod does not tolerate")
	crowded     = fwk.NewStatus(fwk.Unschedulable, "the node has no pod slot left")
	twinned     = fwk.NewStatus(fwk.Unschedulable, "the node has a pod of the same role, and may have only one")
)

// newPredicates filters nodes by selectors, affinity, taints and pod slots.
func newPredicates(s setup) framework.Plugin {
	selectors, taints := s.boolean("predicate.NodeAffinityEnable", true), s.boolean("predicate.TaintTolerationEnable", true)
	s.moot("predicate.NodePortsEnable", "predicate.PodAffinityEnable", "predicate.NodeVolumeLimitsEnable",
		"predicate.VolumeZoneEnable", "predicate.PodTopologySpreadEnable", "predicate.VolumeBindingEnable",
		"predicate.DynamicResourceAllocationEnable", "predicate.CacheEnable")
	matches := &matchCache{ssn: s.ssn}
	predicate := func(task *framework.Task, node *framework.Node) *fwk.Status {
		switch match := matches.of(task.Role.Constraints, node); {
		case selectors && !match.selects:
			return unselected
		case taints && !match.tolerates:
			return untolerated
		case !hasSlot(s.ssn, node):
			return crowded
		case task.Role.OnePerNode && hasTwin(s.ssn, task, node):
			return twinned
		}
		return nil
	}
	return opener(func(ssn framework.Session) { ssn.AddPredicateFn(predicate) })
}

// hasSlot counts pods that wait for the node, and not those that this session evicted.
func hasSlot(ssn *session.Session, node *framework.Node) bool {
	free := node.Idle(framework.Pods) - node.Pipelined.Get(framework.Pods)
	for i := 0; free <= 0 && i < len(node.Tasks); i++ {
		if task := node.Tasks[i]; task.Status == framework.Releasing && ssn.JustEvicted(task) {
			free++
		}
	}
	return free > 0
}

func hasTwin(ssn *session.Session, task *framework.Task, node *framework.Node) bool {
	return slices.ContainsFunc(node.Tasks, func(other *framework.Task) bool {
		return other != task && other.Job == task.Job && other.Role == task.Role && !ssn.JustEvicted(other)
	})
}

// match is how a pod's constraints see a node.
type match struct {
	known, selects, tolerates bool
	aversion                  uint8
	preference                int32
}

// matchCache remembers each match, since labels and taints do not change in a run.
type matchCache struct {
	ssn   *session.Session
	byKey map[string]*[]match
	last  *framework.Constraints
	nodes *[]match
}

func (c *matchCache) of(constraints *framework.Constraints, node *framework.Node) match {
	if constraints != c.last {
		if c.byKey == nil {
			c.byKey = map[string]*[]match{}
		}
		if c.last, c.nodes = constraints, c.byKey[constraints.Key()]; c.nodes == nil {
			c.nodes = new([]match)
			c.byKey[constraints.Key()] = c.nodes
		}
	}
	if short := node.Index + 1 - len(*c.nodes); short > 0 {
		*c.nodes = append(*c.nodes, make([]match, short)...)
	}
	m := &(*c.nodes)[node.Index]
	if !m.known || c.ssn.NoShortcuts {
		*m = match{
			known: true, selects: constraints.Selects(node), tolerates: constraints.Tolerates(node),
			aversion: uint8(min(255, constraints.Aversion(node))), preference: int32(constraints.Preference(node)),
		}
	}
	return *m
}
