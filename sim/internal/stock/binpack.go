package stock

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// newBinpack prefers the node that the task leaves fullest, in the resources that have a weight.
func newBinpack(s setup) framework.Plugin {
	weight := func(key string) float64 {
		if given := s.integer(key, 1); given >= 0 {
			return float64(given)
		}
		return 1
	}
	factor := float64(s.integer("binpack.weight", 1)) * topScore
	named := map[corev1.ResourceName]float64{}
	for name := range strings.SplitSeq(s.text("binpack.resources"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			named[corev1.ResourceName(name)] = weight("binpack.resources." + name)
		}
	}
	named[corev1.ResourceCPU], named[corev1.ResourceMemory] = weight("binpack.cpu"), weight("binpack.memory")

	// weights is by position, and negative for a resource that has none.
	var weights []float64
	score := func(task *framework.Task, node *framework.Node) float64 {
		var fullness, sum float64
		for i, amount := range task.Role.Request {
			if amount == 0 || weights[i] < 0 {
				continue
			}
			size, used := node.Allocatable.Get(framework.Resource(i)), node.Used.Get(framework.Resource(i))+amount
			if sum += weights[i]; size == 0 || weights[i] == 0 {
				continue
			}
			if used > size {
				return 0
			}
			fullness += float64(used) * weights[i] / float64(size)
		}
		return fullness / max(1, sum) * factor
	}
	return opener(func(ssn framework.Session) {
		for names := ssn.ResourceNames(); len(weights) < names.Len(); {
			weight, ok := named[names.Name(framework.Resource(len(weights)))]
			if !ok {
				weight = -1
			}
			weights = append(weights, weight)
		}
		ssn.AddNodeOrderFn(score)
	})
}
