package snapshot

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"volcano.sh/apis/pkg/apis/scheduling"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// What a job may use that only the host can place.
const (
	networkTopology = "network topology"
	subGroups       = "sub-groups"
	draClaims       = "DRA claims"
	sharedGPUs      = "shared GPUs"
	podTopology     = "affinity or spread among its own pods"
	keepApart       = "host ports or anti-affinity between its roles"
)

// unplannable names what keeps the plugin from planning a job, if anything does. Otherwise it returns the roles whose
// pods must not share a node.
//
// The host's predicates judge one pod against the pods that are placed, so a plan cannot ask them how the pods of a gang
// get on with each other.
func unplannable(spec *scheduling.PodGroupSpec, facts *groupFacts, shape *framework.Shape, declared []declaredRole) (string, []*framework.Role) {
	templates := facts.templates()
	switch {
	case spec.NetworkTopology != nil:
		return networkTopology, nil
	case len(spec.SubGroupPolicy) > 0:
		return subGroups, nil
	case slices.ContainsFunc(declared, func(role declaredRole) bool { return role.set.Claims }),
		slices.ContainsFunc(templates, func(t template) bool { return len(t.spec.ResourceClaims) > 0 }):
		return draClaims, nil
	case slices.ContainsFunc(templates, sharesGPU):
		return sharedGPUs, nil
	}
	var apart []*framework.Role
	for _, role := range shape.Roles {
		example, found := facts.exampleOf(role)
		if !found {
			continue
		}
		perNode, wider := selfRules(example)
		if wider && shape.MinAvailable > 1 {
			return podTopology, nil
		}
		if perNode {
			apart = append(apart, role)
		}
	}
	return "", apart
}

// exampleOf returns one of a role's pods or, failing that, its template.
func (f *groupFacts) exampleOf(role *framework.Role) (template, bool) {
	for _, member := range f.members {
		if member.role == role.Index && member.standing == counted {
			return template{&member.object.ObjectMeta, &member.object.Spec}, true
		}
	}
	if f.owner != nil {
		for i := range f.owner.Spec.Tasks {
			if task := &f.owner.Spec.Tasks[i]; task.Name == role.Name {
				return template{&task.Template.ObjectMeta, &task.Template.Spec}, true
			}
		}
	}
	return template{}, false
}

func sharesGPU(t template) bool {
	for _, container := range t.spec.Containers {
		for name := range container.Resources.Limits {
			if strings.HasPrefix(string(name), "volcano.sh/vgpu-") || strings.HasPrefix(string(name), "volcano.sh/gpu-") {
				return true
			}
		}
	}
	return false
}

// selfRules reports whether a pod refuses to share a node with its like, and whether it has any other binding rule about them.
func selfRules(pod template) (perNode, wider bool) {
	selectsItself := func(selector *metav1.LabelSelector) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && compiled.Matches(labels.Set(pod.meta.Labels))
	}
	for _, container := range pod.spec.Containers {
		perNode = perNode || slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool {
			return port.HostPort != 0 || pod.spec.HostNetwork
		})
	}
	for _, spread := range pod.spec.TopologySpreadConstraints {
		wider = wider || spread.WhenUnsatisfiable == corev1.DoNotSchedule && selectsItself(spread.LabelSelector)
	}
	affinity := pod.spec.Affinity
	if affinity != nil && affinity.PodAffinity != nil {
		for _, term := range affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			wider = wider || selectsItself(term.LabelSelector)
		}
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if selectsItself(term.LabelSelector) {
				perNode, wider = true, wider || term.TopologyKey != corev1.LabelHostname
			}
		}
	}
	return perNode, wider
}

// couldCollide reports whether pods of two of these roles could share a node. A plan keeps pods apart only within a role.
func (v *conversion) couldCollide(roles []*framework.Role) bool {
	for i, a := range roles {
		for _, b := range roles[i+1:] {
			both := slices.Clone(a.Request)
			both.Add(b.Request, 1)
			if v.anyNodeHolds(both) {
				return true
			}
		}
	}
	return false
}

// leftToHost returns the same shape, marked as unplannable.
func (v *conversion) leftToHost(shape *framework.Shape, what string) *framework.Shape {
	marked := *shape
	marked.Unplannable = what
	return v.shapes.Intern(&marked)
}
