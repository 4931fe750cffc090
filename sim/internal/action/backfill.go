package action

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// backfill places best-effort tasks, with no regard for resources or quota.
type backfill struct{ placer }

func (b *backfill) Execute(framework.Session) {
	b.jobs, b.tasks = b.ssn.Backfillable(b.jobs[:0]), b.tasks[:0]
	for _, job := range b.jobs {
		if hasPending(job, bestEffort) {
			b.line.add(job)
		}
	}
	for b.line.queues.Len() > 0 {
		for jobs := b.line.of(b.line.queues.Pop()); jobs.Len() > 0; {
			b.tasks = b.pendingTasks(b.tasks, jobs.Pop().Job, bestEffort)
		}
	}
	for _, task := range b.tasks {
		b.place(task)
	}
}

func (b *backfill) place(task *framework.Task) {
	nodes := b.find(b.scope(task), func(node *framework.Node) bool { return b.ssn.Predicate(task, node) == nil })
	if len(nodes) == 0 {
		return
	}
	b.stmt.Allocate(task, b.best(task, nodes))
	b.stmt.Keep()
	if !b.ssn.JobReady(task.Job) {
		return
	}
	b.ssn.Bind(task)
	job := b.ssn.Of(task.Job)
	for i := 0; job.All.Of(framework.Allocated) > 0; i++ {
		if job.Tasks[i].Status == framework.Allocated {
			b.ssn.Bind(job.Tasks[i])
		}
	}
}
