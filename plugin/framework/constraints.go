package framework

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Constraints say which nodes a pod accepts, and which it prefers. They never change, so hosts share them freely.
type Constraints struct {
	key         string
	required    nodeaffinity.RequiredNodeAffinity
	preferred   *nodeaffinity.PreferredSchedulingTerms
	tolerations []corev1.Toleration
}

// NewConstraints compiles a pod's node selector, node affinity and tolerations, each of which may be nil. A malformed
// term matches no node.
func NewConstraints(selector map[string]string, affinity *corev1.NodeAffinity, tolerations []corev1.Toleration) *Constraints {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: selector, Affinity: &corev1.Affinity{NodeAffinity: affinity}}}
	c := &Constraints{
		key:         fmt.Sprintf("%q %v", selector, affinity),
		required:    nodeaffinity.GetRequiredNodeAffinity(pod),
		tolerations: tolerations,
	}
	for _, t := range tolerations {
		c.key += fmt.Sprintf(" %q %s %q %s", t.Key, t.Operator, t.Value, t.Effect)
	}
	if affinity != nil && len(affinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		// On an error the terms are nil, and so prefer nothing.
		c.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return c
}

// Key is the same for constraints that were made from the same values.
func (c *Constraints) Key() string { return c.key }

// Selects reports whether the node meets the selector and the required affinity.
func (c *Constraints) Selects(node *Node) bool {
	matches, _ := c.required.Match(node.Object)
	return matches
}

// Tolerates reports whether none of the node's taints keeps the pod off.
func (c *Constraints) Tolerates(node *Node) bool {
	return c.untolerated(node, corev1.TaintEffectNoSchedule)+c.untolerated(node, corev1.TaintEffectNoExecute) == 0
}

// Preference sums the weights of the preferred affinity terms that the node meets.
func (c *Constraints) Preference(node *Node) int64 {
	if c.preferred == nil {
		return 0
	}
	return c.preferred.Score(node.Object)
}

// Aversion counts the node's PreferNoSchedule taints that the pod does not tolerate.
func (c *Constraints) Aversion(node *Node) int64 {
	return c.untolerated(node, corev1.TaintEffectPreferNoSchedule)
}

func (c *Constraints) untolerated(node *Node, effect corev1.TaintEffect) (count int64) {
	taints := node.Object.Spec.Taints
	for i := range taints {
		if taints[i].Effect == effect && !corev1helpers.TolerationsTolerateTaint(klog.Logger{}, c.tolerations, &taints[i], false) {
			count++
		}
	}
	return count
}
