package action

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// reclaim evicts from other queues, for all of one queue's starving jobs before the next queue's.
type reclaim struct{ evictor }

func (r *reclaim) Execute(framework.Session) {
	r.lineUp()
	for r.line.queues.Len() > 0 {
		queue := r.line.queues.Pop()
		jobs := r.line.of(queue)
		if over, _ := r.ssn.Overused(queue); over {
			jobs.Clear()
		}
		for jobs.Len() > 0 {
			r.claim(jobs.Pop().Job, r.attempt)
		}
	}
}

// attempt takes the first node that works. It passes over a node with nothing to reclaim, even a free one.
func (r *reclaim) attempt(task *framework.Task) {
	queue := task.Job.Queue
	if task.Job.NeverPreempts || !r.ssn.Preemptive(queue, task) {
		return
	}
	may := func(victim *framework.Task) bool {
		lender := victim.Job.Queue
		return lender != queue && (lender.Spec.Reclaimable == nil || *lender.Spec.Reclaimable)
	}
	r.tryNodes(task, false, func(nodes []*framework.Node) bool {
		return slices.ContainsFunc(nodes, func(node *framework.Node) bool {
			candidates := r.evictable(node, may)
			return len(candidates) > 0 && r.makeRoom("reclaim", task, node, r.ssn.Reclaimable(task, candidates), func() bool { return true })
		})
	})
}
