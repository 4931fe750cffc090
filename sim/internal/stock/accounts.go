package stock

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

// account is one queue's quota and use.
type account struct {
	*framework.Queue
	// parent is nil unless the queues are a tree.
	parent   *account
	children []*account

	guarantee, ceiling, deserved amounts
	// allocated follows the session's moves.
	allocated amounts
	// committed is what admission counts against the ceiling.
	committed amounts
}

// share is the largest ratio of what the queue has to what it deserves.
func (a *account) share() float64 {
	share := 0.0
	for i, deserved := range a.deserved {
		if deserved >= epsilon {
			share = max(share, a.allocated[i]/deserved)
		}
	}
	return share
}

// accounts is what proportion and capacity have in common.
type accounts struct {
	ssn    *session.Session
	ledger ledger
	queues []*account
	total  amounts
}

// rebuild makes an account for each queue, with the ceiling that it has where there is no tree.
func (as *accounts) rebuild() {
	names := as.ssn.ResourceNames()
	zero := func() amounts { return make(amounts, names.Len()) }
	as.total, as.queues = zero(), nil
	as.total.add(allocatable(as.ssn), 1)
	for _, queue := range as.ssn.Queues() {
		as.queues = append(as.queues, &account{
			Queue: queue, guarantee: fromSpec(names, queue.Spec.Guarantee.Resource, 0),
			deserved: zero(), allocated: zero(), committed: zero(),
		})
	}
	as.divide(as.total, as.queues)
}

// divide sets the ceilings of queues that share room: each may have what the others are not guaranteed.
func (as *accounts) divide(room amounts, queues []*account) {
	room = slices.Clone(room)
	for _, a := range queues {
		for i := range room {
			room[i] = max(0, room[i]-a.guarantee[i])
		}
	}
	for _, a := range queues {
		a.ceiling = fromSpec(as.ssn.ResourceNames(), a.Spec.Capability, math.Inf(1))
		for i := range room {
			a.ceiling[i] = min(a.ceiling[i], room[i]+a.guarantee[i])
		}
	}
}

// open brings the accounts to the start of the session.
func (as *accounts) open() {
	as.ledger.update(as.ssn)
	for _, a := range as.queues {
		clear(a.allocated)
		clear(a.committed)
	}
	for i, own := range as.ledger.queues {
		for a := as.queues[i]; a != nil && own.jobs > 0; a = a.parent {
			a.allocated.add(own.allocated, 1)
			a.committed.add(own.allocated, 1)
			a.committed.add(own.unmet, 1)
			a.committed.add(own.elastic, -1)
		}
	}
}

func (as *accounts) of(queue *framework.Queue) *account { return as.queues[queue.Index] }

func (as *accounts) handler() framework.EventHandler {
	charge := func(sign float64) func(*framework.Task, *framework.Node) {
		return func(task *framework.Task, _ *framework.Node) {
			for a := as.of(task.Job.Queue); a != nil; a = a.parent {
				a.allocated.add(task.Role.Request, sign)
			}
		}
	}
	return framework.EventHandler{Allocate: charge(1), Deallocate: charge(-1)}
}

func (as *accounts) Rejects(job *framework.Job) bool {
	for a := as.of(job.Queue); a != nil; a = a.parent {
		if excess(a.committed, job.MinResources, a.ceiling) >= 0 {
			return true
		}
	}
	return job.Queue.Closed
}

func (*accounts) CountsVotes() bool { return true }

// enqueueable counts a job that it permits at once, even though a later plugin may reject it.
func (as *accounts) enqueueable(job *framework.Job) framework.Vote {
	if as.Rejects(job) {
		return framework.Reject
	}
	for a := as.of(job.Queue); a != nil; a = a.parent {
		a.committed.add(job.MinResources, 1)
	}
	return framework.Permit
}

// refusal says which limit the job's minimum is over: the ceiling before admission, and limit after it.
func (as *accounts) refusal(job *session.Job, limit func(*account) amounts) (framework.Reason, string) {
	if job.Queue.Closed {
		return framework.ReasonQueue, fmt.Sprintf("queue %q is closed", job.Queue.Name)
	}
	names, nothing := as.ssn.ResourceNames(), make(amounts, len(as.total))
	for a := as.of(job.Queue); a != nil; a = a.parent {
		if i := excess(nothing, job.MinResources, a.ceiling); i >= 0 {
			return framework.ReasonNever, fmt.Sprintf("queue %q may have %s %s at most, and the job needs %s", a.Name,
				show(i, a.ceiling[i]), names.Name(framework.Resource(i)), show(i, scaled(i, job.MinResources[i])))
		}
	}
	for a := as.of(job.Queue); a != nil; a = a.parent {
		used, most, verb := a.allocated, limit(a), "use"
		if job.Phase == framework.PhasePending {
			used, most, verb = a.committed, a.ceiling, "admit"
		}
		if i := excess(used, job.MinResources, most); i >= 0 {
			return framework.ReasonLimit, fmt.Sprintf("queue %q may %s %s", a.Name, verb, shortfall(names, i, job.MinResources, used[i], most[i]))
		}
	}
	return framework.ReasonLimit, fmt.Sprintf("queue %q has no quota left for it", job.Queue.Name)
}

// remainders are what queues would have left after the victims that were picked so far.
type remainders map[*account]amounts

func (r remainders) of(a *account) amounts {
	if r[a] == nil {
		r[a] = slices.Clone(a.allocated)
	}
	return r[a]
}

func byQueuePriority(a, b *framework.Queue) int { return cmp.Compare(b.Spec.Priority, a.Spec.Priority) }
