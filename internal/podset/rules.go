package podset

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Rules is what a set's pods ask of a scheduler beyond room on a node that they accept. A host's predicates judge one
// pod against the pods that are placed, so a plan cannot learn from them how the pods of a gang get on with each other.
type Rules struct {
	// Claims is true if the pods use DRA claims, and SharedGPUs if they take part of a GPU.
	Claims     bool `json:"claims,omitempty"`
	SharedGPUs bool `json:"sharedGPUs,omitempty"`
	// OnePerNode is true if a host port or anti-affinity keeps two of the pods from sharing a node.
	OnePerNode bool `json:"onePerNode,omitempty"`
	// PodTopology is true if they have any other binding rule about each other.
	PodTopology bool `json:"podTopology,omitempty"`
}

// Unplannable names the rule that only the host can follow, in a gang with that minimum, or returns "".
func (r Rules) Unplannable(minAvailable int) string {
	switch {
	case r.Claims:
		return "DRA claims"
	case r.SharedGPUs:
		return "shared GPUs"
	case r.PodTopology && minAvailable > 1:
		return "affinity or spread among its own pods"
	}
	return ""
}

func rulesOf(podLabels labels.Set, spec *corev1.PodSpec) Rules {
	rules := Rules{Claims: len(spec.ResourceClaims) > 0}
	for i := range spec.Containers {
		container := &spec.Containers[i]
		for name := range container.Resources.Limits {
			rules.SharedGPUs = rules.SharedGPUs || strings.HasPrefix(string(name), "volcano.sh/vgpu-") || strings.HasPrefix(string(name), "volcano.sh/gpu-")
		}
		rules.OnePerNode = rules.OnePerNode || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool {
			return port.HostPort != 0 || spec.HostNetwork
		})
	}

	selectsItself := func(selector *metav1.LabelSelector) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && compiled.Matches(podLabels)
	}
	for _, spread := range spec.TopologySpreadConstraints {
		rules.PodTopology = rules.PodTopology || spread.WhenUnsatisfiable == corev1.DoNotSchedule && selectsItself(spread.LabelSelector)
	}
	if spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		for _, term := range spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			rules.PodTopology = rules.PodTopology || selectsItself(term.LabelSelector)
		}
	}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
		for _, term := range spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if selectsItself(term.LabelSelector) {
				rules.OnePerNode, rules.PodTopology = true, rules.PodTopology || term.TopologyKey != corev1.LabelHostname
			}
		}
	}
	return rules
}
