package action

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

// enqueue puts each Pending job to the vote. A refusal holds up nobody else.
type enqueue struct {
	ssn  *session.Session
	line *line
	jobs []*session.Job
}

func (e *enqueue) Execute(framework.Session) {
	if len(e.ssn.Unadmitted()) == 0 {
		return
	}
	e.jobs = e.ssn.Admissible(e.jobs[:0])
	for _, job := range e.jobs {
		e.line.add(job)
	}
	for e.line.queues.Len() > 0 {
		queue := e.line.queues.Pop()
		jobs := e.line.of(queue)
		job := jobs.Pop().Job
		e.consider(job)
		if next := e.ssn.NextAdmissible(job); next != nil {
			jobs.Push(entry{Job: next})
		}
		e.line.putBack(queue)
	}
}

func (e *enqueue) consider(job *session.Job) {
	if job.MinResources != nil {
		if vote, refuser := e.ssn.JobEnqueueable(&job.Job); vote == framework.Reject {
			e.ssn.Refuse(job, refuser)
			return
		}
	}
	e.ssn.JobEnqueued(&job.Job)
	e.ssn.Admit(job)
}
