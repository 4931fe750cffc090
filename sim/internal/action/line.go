package action

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/pq"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

// line is the jobs that wait for an action, by queue. A queue is in queues while it has jobs, except for the time that
// the action has it popped. An action leaves its line empty.
type line struct {
	queues  pq.Queue[*framework.Queue]
	byQueue []pq.Queue[entry]
	compare func(a, b entry) int
}

// entry is a job in a line.
type entry struct {
	*session.Job
	// left is what remains of the job's tasks, once it has had a turn.
	left *worksheet
}

func newLine(ssn *session.Session) *line {
	return &line{
		queues:  pq.Queue[*framework.Queue]{Compare: ssn.CompareQueues},
		compare: func(a, b entry) int { return ssn.CompareJobs(a.Job, b.Job) },
	}
}

func (l *line) add(job *session.Job) {
	for len(l.byQueue) <= job.Queue.Index {
		l.byQueue = append(l.byQueue, pq.Queue[entry]{Compare: l.compare})
	}
	jobs := l.of(job.Queue)
	if jobs.Len() == 0 {
		l.queues.Push(job.Queue)
	}
	jobs.Push(entry{Job: job})
}

func (l *line) of(queue *framework.Queue) *pq.Queue[entry] { return &l.byQueue[queue.Index] }

// putBack returns a popped queue to the line, if it has jobs left.
func (l *line) putBack(queue *framework.Queue) {
	if l.of(queue).Len() > 0 {
		l.queues.Push(queue)
	}
}
