package action

import (
	"cmp"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// preempt evicts within a queue: first for each starving job from the others, then for its tasks from its own.
type preempt struct{ evictor }

func (p *preempt) Execute(framework.Session) {
	p.lineUp()
	for p.line.queues.Len() > 0 {
		p.jobs = p.jobs[:0]
		for jobs := p.line.of(p.line.queues.Pop()); jobs.Len() > 0; {
			job := jobs.Pop().Job
			p.jobs = append(p.jobs, job)
			p.claim(job, func(task *framework.Task) {
				p.attempt(task, func(victim *framework.Job) bool { return victim != task.Job && victim.Queue == job.Queue })
			})
		}
		for _, job := range p.jobs {
			p.tasks = p.pendingTasks(p.tasks[:0], job, anyRole)
			for _, task := range p.tasks {
				if !p.attempt(task, func(victim *framework.Job) bool { return victim == task.Job }) {
					break
				}
				p.stmt.Commit()
			}
		}
	}
}

// attempt tries the nodes from the best score down, and reports whether the task got one.
func (p *preempt) attempt(task *framework.Task, from func(*framework.Job) bool) bool {
	if task.Job.NeverPreempts || p.awaitsNominated(task) {
		return false
	}
	may := func(victim *framework.Task) bool {
		return from(victim.Job) && (demanding(task.Role) || bestEffort(victim.Role))
	}
	allowed := func() bool {
		ok, _ := p.ssn.Allocatable(task.Job.Queue, task)
		return ok
	}
	nodes := p.curable(task)
	scores, ranking := p.score(task, nodes), make([]int, len(nodes))
	for i := range ranking {
		ranking[i] = i
	}
	slices.SortStableFunc(ranking, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	for _, i := range ranking {
		victims := p.ssn.Preemptable(task, p.evictable(task, nodes[i], may))
		if p.makeRoom("preempt", task, nodes[i], victims, allowed) {
			return true
		}
	}
	return false
}

// awaitsNominated reports whether the task trusts the node that it was once promised, full though that may be.
func (p *preempt) awaitsNominated(task *framework.Task) bool {
	if task.Nominated == nil {
		return false
	}
	status := p.ssn.Predicate(task, task.Nominated)
	if status == nil {
		return true
	}
	return status.Code() == fwk.Unschedulable && slices.ContainsFunc(task.Nominated.Tasks, func(other *framework.Task) bool {
		return other.Status == framework.Releasing && !p.ssn.JustEvicted(other) && other.Role.Priority < task.Role.Priority
	})
}
