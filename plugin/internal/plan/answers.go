package plan

import (
	"cmp"
	"math"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

var (
	notAdmitted = fwk.NewStatus(fwk.Unschedulable, "gpuqueue has not admitted the job; see its Waiting condition")
	notPlanned  = fwk.NewStatus(fwk.Unschedulable, "gpuqueue planned the pod elsewhere")
	spokenFor   = fwk.NewStatus(fwk.Unschedulable, "the room is used, or kept for another job")
	overLimit   = fwk.NewStatus(fwk.Unschedulable, "the queue is at its limit")
)

func (p *Planner) ticketOf(job *framework.Job) *ticket {
	if e := p.entries[job]; e != nil {
		return e.ticket
	}
	return nil
}

// Enqueueable keeps a job Pending unless the plan admits it. It never votes Permit, which would skip later tiers.
func (p *Planner) Enqueueable(job *framework.Job) framework.Vote {
	if p.ticketOf(job) == nil {
		return framework.Reject
	}
	return framework.Abstain
}

// JobOrder follows the plan.
func (p *Planner) JobOrder(a, b *framework.Job) int {
	turn := func(job *framework.Job) int {
		if t := p.ticketOf(job); t != nil {
			return t.turn
		}
		return math.MaxInt
	}
	return cmp.Compare(turn(a), turn(b))
}

// QueueOrder goes by each queue's first job in the plan.
func (p *Planner) QueueOrder(a, b *framework.Queue) int {
	turn := func(queue *framework.Queue) int {
		if q := p.queues[queue.Index]; q.turnSerial == p.serial {
			return q.turn
		}
		return math.MaxInt
	}
	return cmp.Compare(turn(a), turn(b))
}

// Allocatable passes a task while its role has a seat left. A claimant's seats are for the evict action to fill.
func (p *Planner) Allocatable(_ *framework.Queue, task *framework.Task) bool {
	t := p.ticketOf(task.Job)
	if t == nil || t.kind == claiming {
		return false
	}
	for i, seat := range t.seats {
		if seat.Role == task.Role && t.hasRoom(i) {
			return true
		}
	}
	return t.kind != seated
}

// Predicate passes the planned nodes. It changes nothing, so many goroutines may call it.
func (p *Planner) Predicate(task *framework.Task, node *framework.Node) *fwk.Status {
	t := p.ticketOf(task.Job)
	switch {
	case p.explaining:
	case t == nil:
		return notAdmitted
	case t.kind != leftToHost:
		if t.find(task.Role, node.Index, t.hasRoom) < 0 {
			return notPlanned
		}
	case p.fleet.Holds(node.Index, task.Role, 1) == 0:
		return spokenFor
	case p.tree.Check(t.entry.queue.account, p.podAmount(task, node), t.entry.protected).Bound != 0:
		return overLimit
	}
	return nil
}

func (p *Planner) podAmount(task *framework.Task, node *framework.Node) quota.Amount {
	amount := p.tree.NewAmount()
	p.tree.Add(amount, task.Role.Request, p.fleet.PoolOf(node.Index), 1)
	return amount
}

// Allocated counts a seat as filled.
func (p *Planner) Allocated(task *framework.Task, node *framework.Node) { p.follow(task, node, 1) }

// Deallocated undoes Allocated.
func (p *Planner) Deallocated(task *framework.Task, node *framework.Node) { p.follow(task, node, -1) }

// follow hears of evictions and of their undoing too, and passes over them: they neither free a seat nor fill one.
func (p *Planner) follow(task *framework.Task, node *framework.Node, sign int) {
	t := p.ticketOf(task.Job)
	if t == nil || node == nil || task.Status == framework.Releasing || sign > 0 && task.Status == framework.Running {
		return
	}
	if t.kind == leftToHost {
		p.fleet.Take(node.Index, task.Role.Request, sign)
		p.touched = append(p.touched, node.Index)
		p.charge(t, p.podAmount(task, node), int64(sign))
		return
	}
	wanted := t.hasRoom
	if sign < 0 {
		wanted = t.isUsed
	}
	if i := t.find(task.Role, node.Index, wanted); i >= 0 {
		t.left[i] -= sign
	}
}

// Jobs appends the jobs that the plan admits or places.
func (p *Planner) Jobs(jobs []*framework.Job) []*framework.Job {
	for _, t := range p.tickets {
		jobs = append(jobs, t.entry.job)
	}
	return jobs
}

// Nodes appends the nodes that have a seat left for the task. It returns false where the host is to choose.
func (p *Planner) Nodes(task *framework.Task, nodes []*framework.Node) ([]*framework.Node, bool) {
	t := p.ticketOf(task.Job)
	if t == nil {
		return nodes, true
	}
	for i, seat := range t.seats {
		node := p.fleet.Nodes[seat.Node]
		if seat.Role == task.Role && t.hasRoom(i) && (len(nodes) == 0 || nodes[len(nodes)-1] != node) {
			nodes = append(nodes, node)
		}
	}
	return nodes, t.kind != leftToHost
}

// Claims returns the evictions that are ready to be carried out, in an order in which each may rest on those before.
func (p *Planner) Claims() []framework.Claim { return p.claims }
