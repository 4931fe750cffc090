package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/internal/podset"
)

// admit gives jobs the tolerations that admission adds to their pods, which their templates lack. One that is named
// after a resource of the pod comes from ExtendedResourceToleration, so every set that asks for that resource gets it,
// whether or not it has pods to show it.
func admit(jobs []*job) {
	byResource := map[corev1.ResourceName]corev1.Toleration{}
	for _, j := range jobs {
		for i := range j.gang.Sets {
			set := &j.gang.Sets[i]
			at := slices.IndexFunc(j.pods, func(p *pod) bool { return p.set.Name == set.Name || len(j.gang.Sets) == 1 })
			if at < 0 {
				continue
			}
			for _, toleration := range j.pods[at].set.Tolerations {
				if name := corev1.ResourceName(toleration.Key); tolerate(set, toleration) && asksFor(set, name) {
					byResource[name] = toleration
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byResource)) {
		for _, j := range jobs {
			for i := range j.gang.Sets {
				if set := &j.gang.Sets[i]; asksFor(set, name) {
					tolerate(set, byResource[name])
				}
			}
		}
	}
}

func asksFor(set *podset.Set, name corev1.ResourceName) bool {
	return set.Requests.Name(name, "").Sign() > 0
}

// tolerate adds a toleration to a set, and reports whether the set lacked it.
func tolerate(set *podset.Set, toleration corev1.Toleration) bool {
	lacked := !slices.ContainsFunc(set.Tolerations, func(had corev1.Toleration) bool { return had.MatchToleration(&toleration) })
	if lacked {
		set.Tolerations = append(slices.Clip(set.Tolerations), toleration)
	}
	return lacked
}
