package place

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// Survey is what the nodes that some pods may use have free.
type Survey struct {
	// Seats is how many of the pods there is room for, up to the number wanted.
	Seats    int
	FreeGPUs int64
	// Lacking is the resource that is most often missing on nodes that have the GPUs for a pod, or -1.
	Lacking      framework.Resource
	LackingNodes int
	Closed       int
}

// Survey looks at every node that the pods may use.
func (f *Fleet) Survey(want Want) Survey {
	survey, lacking := Survey{Lacking: -1}, make([]int, len(want.Role.Request))
	for node := range want.Mask.Allowed.All {
		survey.FreeGPUs += f.freeGPUs[node]
		if !f.Open(node) {
			survey.Closed++
		}
		if !f.Open(node) || f.freeGPUs[node] < want.GPUs {
			continue
		}
		survey.Seats = min(want.Count, survey.Seats+f.Holds(node, want.Role, want.Count))
		for r, need := range want.Role.Request {
			if need > 0 && need > f.Room(node).Get(framework.Resource(r)) {
				if lacking[r]++; lacking[r] > survey.LackingNodes {
					survey.Lacking, survey.LackingNodes = framework.Resource(r), lacking[r]
				}
			}
		}
	}
	return survey
}
