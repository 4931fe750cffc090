// Package action models Volcano's actions: enqueue, allocate, backfill, preempt and reclaim.
package action

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

// ErrorCacheArgument is the one argument of an action that is modelled.
const ErrorCacheArgument = "predicateErrorCacheEnable"

// Names lists the actions that New knows.
func Names() []string { return []string{"allocate", "backfill", "enqueue", "preempt", "reclaim"} }

// New returns one of a scheduler's actions, which serves only the given session, or false if it is not one of Names.
func New(ssn *session.Session, scheduler model.Scheduler, config model.Action) (framework.Action, bool) {
	switch config.Name {
	case "enqueue":
		return &enqueue{ssn: ssn, line: newLine(ssn)}, true
	case "allocate":
		return &allocate{
			placer:     newPlacer(ssn),
			admitsAll:  !slices.ContainsFunc(scheduler.Actions, func(a model.Action) bool { return a.Name == "enqueue" }),
			errorCache: config.Arguments[ErrorCacheArgument] != false,
			room:       map[*framework.Role]roomCheck{},
		}, true
	case "backfill":
		return &backfill{newPlacer(ssn)}, true
	case "preempt":
		return &preempt{newEvictor(ssn)}, true
	case "reclaim":
		return &reclaim{newEvictor(ssn)}, true
	}
	return nil, false
}

// placer is what the actions that give out nodes have in common. Its slices are buffers.
type placer struct {
	ssn  *session.Session
	stmt *session.Statement
	line *line
	search
	jobs  []*session.Job
	tasks []*framework.Task
}

func newPlacer(ssn *session.Session) placer {
	return placer{ssn: ssn, stmt: ssn.NewStatement(), line: newLine(ssn), search: search{ssn: ssn}}
}

// pendingTasks appends, in order, the job's Pending tasks whose role is wanted.
func (p *placer) pendingTasks(tasks []*framework.Task, job *session.Job, wanted func(*framework.Role) bool) []*framework.Task {
	from := len(tasks)
	for _, task := range job.Tasks {
		if task.Status == framework.Pending && wanted(task.Role) {
			tasks = append(tasks, task)
		}
	}
	if len(tasks)-from > 1 {
		slices.SortFunc(tasks[from:], p.ssn.CompareTasks)
	}
	return tasks
}

func anyRole(*framework.Role) bool         { return true }
func bestEffort(role *framework.Role) bool { return role.Request.Empty() }
func demanding(role *framework.Role) bool  { return !role.Request.Empty() }

// hasPending reports whether the job has a Pending task whose role is wanted.
func hasPending(job *session.Job, wanted func(*framework.Role) bool) bool {
	for _, role := range job.Shape.Roles {
		if job.Role(role).Of(framework.Pending) > 0 && wanted(role) {
			return true
		}
	}
	return false
}
