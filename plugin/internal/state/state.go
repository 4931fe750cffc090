// Package state is the cluster as a plan sees it: the room on the nodes, the queues' accounts and the users' loads, kept
// in step. It decides nothing.
//
// Facts come in through Set, Remove, SetNode and Settle. Every what-if is some of the verbs Start, Stop, Hold, Lift and
// Open between a Checkpoint and a Rollback. Facts may be given only while no verb is waiting to be rolled back.
package state

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/trial"
)

// State is not safe for concurrent use. Other packages read its fields, and change them only through its methods.
type State struct {
	Room    *capacity.Room
	Quota   *quota.Tree
	History *history.History
	Policy  *policy.Policy
	// Trial is nil unless some jobs are left to the stock plugins. It is set before the first job.
	Trial *trial.Members
	// Queues is in the host's order.
	Queues []*Queue
	// Pausable lists the running jobs that may be paused, in no order.
	Pausable []*Job
	// Now is the time of the plan, and Step the start of its step.
	Now, Step framework.Seconds
	// Freed counts the facts that have given room back.
	Freed int

	tenants [][]Tenant
	// touched lists the nodes whose room, tenants or their ends have changed, after so many that it has forgotten.
	touched   []int32
	forgotten int
	print     uint64
	log       []change
	runs      []*Job
	// ended lists the runs that Settle has yet to learn from.
	ended []ending
	// allGPUs is what a user's limit is counted in, and pods counts every pod.
	allGPUs, pods *capacity.Measure
	// bounds is space for Budget.
	bounds []quota.Bound
}

// Queue is a queue's account, and what its jobs come to.
type Queue struct {
	Account *quota.Account
	Past    *history.Queue
	// Load is that of its own jobs' pods, those that are only planned included.
	Load capacity.Load
	// Placed lists its jobs that have pods placed, in no order.
	Placed []*Job
	// Users counts those who have jobs in it.
	Users int

	users map[string]*User
	// byPriority has the load of Placed for each priority, lowest first.
	byPriority []priorityLoad
}

type priorityLoad struct {
	priority int32
	load     capacity.Load
}

// User is one user in one queue.
type User struct {
	Name string
	Past *history.User
	// Load is as for a queue. GPUs includes what is held, and is kept only where the queue limits its users.
	Load capacity.Load
	GPUs capacity.GPUs
	jobs int
}

// Tenant is some of a job's pods on a node.
type Tenant struct {
	Job *Job
	capacity.Placement
}

// New returns the state of a cluster with no jobs, whose nodes are closed until SetNode opens them. It takes over the
// history from any earlier state.
func New(cluster *capacity.Cluster, queues []*framework.Queue, past *history.History, p *policy.Policy, now framework.Seconds, warn func(string)) *State {
	s := &State{
		Room: capacity.NewRoom(cluster), Quota: quota.NewTree(queues, cluster, warn), History: past, Policy: p,
		Now: now, Step: policy.StepOf(now), allGPUs: cluster.AllGPUs(), pods: cluster.ResourceMeasure(framework.Pods),
		tenants: make([][]Tenant, len(cluster.Nodes)),
	}
	past.Idle(now)
	for _, account := range s.Quota.Accounts {
		s.Queues = append(s.Queues, &Queue{Account: account, Past: past.Queue(account.Queue.Name, now), users: map[string]*User{}})
	}
	return s
}

// Tenants returns the pods of jobs on a node, in no order.
func (s *State) Tenants(node int) []Tenant { return s.tenants[node] }

// TouchedSince lists the nodes whose room, tenants or their ends have changed, holds aside, since the call that returned a
// cursor. It returns false if it no longer knows.
func (s *State) TouchedSince(cursor int) (nodes []int32, next int, known bool) {
	next = s.forgotten + len(s.touched)
	if cursor < s.forgotten {
		return nil, next, false
	}
	return s.touched[cursor-s.forgotten:], next, true
}

func (s *State) touch(node int) {
	if keep := len(s.tenants) + 64; len(s.touched) >= 2*keep {
		s.touched, s.forgotten = append(s.touched[:0], s.touched[keep:]...), s.forgotten+keep
	}
	s.touched = append(s.touched, int32(node))
}

// Print is a hash of which job has pods where, and of what else takes room on the nodes, holds aside.
func (s *State) Print() uint64 { return s.print }

// RunsBelow reports whether any of the queue's placed jobs has a lower priority.
func (q *Queue) RunsBelow(priority int32) bool {
	return len(q.byPriority) > 0 && q.byPriority[0].priority < priority
}

// MinRunTime returns how long the queue's jobs are safe once they start.
func (s *State) MinRunTime(q *Queue) framework.Seconds {
	if own := q.Account.MinRunTime; own != nil {
		return *own
	}
	return s.Policy.MinRunTime
}

// Bounds appends all that limits what a job may take: as things are, or with empty as they would be if nothing ran. What
// is left under each allows for the job's minResources. It changes nothing, so many goroutines may call it at once.
func (s *State) Bounds(bounds []quota.Bound, job *Job, empty bool) []quota.Bound {
	account, from := job.Queue.Account, len(bounds)
	if !account.Bounded() && !job.Protected {
		return bounds
	}
	bounds = s.Quota.Bounds(bounds, account, job.Protected, empty)
	if limit := account.UserLimit; limit != nil {
		bound := quota.Bound{Kind: quota.UserLimit, Account: account, Measure: s.allGPUs, Figure: int64(*limit), Left: int64(*limit)}
		if !empty {
			bound.Left -= int64(job.User.GPUs)
		}
		bounds = append(bounds, bound)
	}
	if job.floor != nil {
		for i := from; i < len(bounds); i++ {
			bounds[i].Left = job.floor.adjust(s.Quota, bounds[i], empty || job.Load == 0)
		}
	}
	return bounds
}

// Budget appends what is left under each of those bounds.
func (s *State) Budget(budget []capacity.Figure, job *Job, empty bool) []capacity.Figure {
	s.bounds = s.Bounds(s.bounds[:0], job, empty)
	for _, bound := range s.bounds {
		budget = append(budget, capacity.Figure{Measure: bound.Measure, Amount: bound.Left})
		if s.StartingFloor(job, bound.Measure, empty) > max(0, bound.Left) {
			budget = append(budget, capacity.Figure{Measure: s.pods}) // which no pod is within
		}
	}
	return budget
}
