package action

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

// evictor is what preempt and reclaim have in common.
type evictor struct {
	placer
	candidates []*framework.Task
}

// lineUp puts the starving jobs in line.
func (e *evictor) lineUp() {
	e.jobs = e.ssn.Claimants(e.jobs[:0])
	for _, job := range e.jobs {
		if e.ssn.JobStarving(&job.Job) {
			e.line.add(job)
		}
	}
}

// claim calls attempt for the job's tasks while it starves, and keeps the result only if the whole gang has room.
func (e *evictor) claim(job *session.Job, attempt func(*framework.Task)) {
	e.tasks = e.pendingTasks(e.tasks[:0], job, anyRole)
	for _, task := range e.tasks {
		if !e.ssn.JobStarving(&job.Job) {
			break
		}
		attempt(task)
	}
	if e.ssn.JobPipelined(&job.Job) == framework.Reject {
		e.stmt.Discard()
	} else {
		e.stmt.Commit()
	}
}

// curable returns, in an order drawn by lot, the nodes that the task passes or fails for something that an eviction
// might cure.
func (e *evictor) curable(task *framework.Task) []*framework.Node {
	nodes := e.find(e.ssn.Nodes(), func(node *framework.Node) bool {
		status := e.ssn.Predicate(task, node)
		return status == nil || status.Code() == fwk.Unschedulable
	})
	session.Shuffle(e.ssn, e.ssn.Lot(task, -1), nodes)
	return nodes
}

// evictable returns, in an order drawn by lot, the node's running, preemptable tasks that the claimant may look at.
func (e *evictor) evictable(claimant *framework.Task, node *framework.Node, may func(*framework.Task) bool) []*framework.Task {
	e.candidates = e.candidates[:0]
	for _, task := range node.Tasks {
		if task.Status == framework.Running && task.Job != nil && !task.Job.Protected && may(task) {
			e.candidates = append(e.candidates, task)
		}
	}
	if len(e.candidates) > 1 {
		session.Shuffle(e.ssn, e.ssn.Lot(claimant, node.Index), e.candidates)
	}
	return e.candidates
}

// makeRoom evicts victims in order until the task fits and is allowed, and then pipelines it. Failing that, it leaves
// the node as it was.
func (e *evictor) makeRoom(kind string, task *framework.Task, node *framework.Node, victims []*framework.Task, allowed func() bool) bool {
	for i, amount := range task.Role.Request {
		room := node.FutureIdle(framework.Resource(i))
		for _, victim := range victims {
			room += victim.Role.Request.Get(framework.Resource(i))
		}
		if amount > 0 && amount > room {
			return false
		}
	}
	e.ssn.SortVictims(victims, task)
	checkpoint := e.stmt.Checkpoint()
	for evicted := 0; ; evicted++ {
		if allowed() && fitsLater(task.Role.Request, node) {
			e.stmt.Pipeline(task, node, evicted > 0)
			return true
		}
		if evicted == len(victims) {
			e.stmt.Rollback(checkpoint)
			return false
		}
		e.stmt.Evict(victims[evicted], framework.Cause{Kind: kind, Claimant: task.Job})
	}
}
