package stock

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// newConformance spares system pods.
func newConformance(setup) framework.Plugin {
	return opener(func(ssn framework.Session) {
		ssn.AddPreemptableFn(notSystem)
		ssn.AddReclaimableFn(notSystem)
	})
}

func notSystem(_ *framework.Task, candidates []*framework.Task) ([]*framework.Task, framework.Vote) {
	return filter(candidates, func(task *framework.Task) bool { return !task.Job.System })
}
