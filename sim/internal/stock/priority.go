package stock

import (
	"cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// newPriority puts higher priorities first, and lets them preempt lower ones.
func newPriority(s setup) framework.Plugin {
	starving := func(job *framework.Job) bool {
		tally := &s.ssn.Of(job).All
		return tally.Placed()+tally.Of(framework.Pipelined) < len(job.Tasks)
	}
	return opener(func(ssn framework.Session) {
		ssn.AddJobOrderFn(func(a, b *framework.Job) int { return cmp.Compare(b.Priority, a.Priority) })
		ssn.AddTaskOrderFn(func(a, b *framework.Task) int { return cmp.Compare(b.Role.Priority, a.Role.Priority) })
		ssn.AddPreemptableFn(lowerPriority)
		ssn.AddJobStarvingFn(starving)
	})
}

func lowerPriority(claimant *framework.Task, candidates []*framework.Task) ([]*framework.Task, framework.Vote) {
	return filter(candidates, func(task *framework.Task) bool {
		if task.Job == claimant.Job {
			return task.Role.Priority < claimant.Role.Priority
		}
		return task.Job.Priority < claimant.Job.Priority
	})
}
