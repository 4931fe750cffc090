package plugin

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/plan"
)

// hooks are the planner's answers, bound once so that a session allocates nothing for them.
type hooks struct {
	queueOrder  func(a, b *framework.Queue) int
	jobOrder    func(a, b *framework.Job) int
	enqueueable func(*framework.Job) framework.Vote
	allocatable func(*framework.Queue, *framework.Task) bool
	predicate   func(*framework.Task, *framework.Node) *fwk.Status
	events      framework.EventHandler
	jobs        func() []*framework.Job
	nodes       func(*framework.Task) ([]*framework.Node, bool)
	claims      func() []framework.Claim
}

func newHooks(p *plan.Planner) hooks {
	var jobs []*framework.Job
	var nodes []*framework.Node
	return hooks{
		queueOrder: p.QueueOrder, jobOrder: p.JobOrder, enqueueable: p.Enqueueable, allocatable: p.Allocatable,
		predicate: p.Predicate, claims: p.Claims,
		events: framework.EventHandler{Allocate: p.Allocated, Deallocate: p.Deallocated},
		jobs: func() []*framework.Job {
			jobs = p.Jobs(jobs[:0])
			return jobs
		},
		nodes: func(task *framework.Task) (list []*framework.Node, complete bool) {
			nodes, complete = p.Nodes(task, nodes[:0])
			return nodes, complete
		},
	}
}

func (h *hooks) register(r framework.Registrar) {
	r.AddQueueOrderFn(h.queueOrder)
	r.AddJobOrderFn(h.jobOrder)
	r.AddJobEnqueueableFn(h.enqueueable)
	r.AddAllocatableFn(h.allocatable)
	r.AddPredicateFn(h.predicate)
	r.AddEventHandler(h.events)
	r.AddJobShortlistFn(h.jobs)
	r.AddNodeShortlistFn(h.nodes)
	r.AddClaimsFn(h.claims)
}

// refuseAll is for a session with no plan. Left without hooks, the host would admit and place with no limits.
func refuseAll(r framework.Registrar) {
	noPlan := fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "gpuqueue could make no plan; see the scheduler's log")
	r.AddJobEnqueueableFn(func(*framework.Job) framework.Vote { return framework.Reject })
	r.AddAllocatableFn(func(*framework.Queue, *framework.Task) bool { return false })
	r.AddPredicateFn(func(*framework.Task, *framework.Node) *fwk.Status { return noPlan })
}
