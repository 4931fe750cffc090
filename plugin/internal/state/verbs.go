package state

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// Hold is room and quota that are kept for a waiting job.
type Hold struct {
	// Job is nil while the job is between two PodGroups.
	Job   *Job
	Queue *Queue
	// Placements is empty if only quota is kept, and Quota is nil if none is.
	Placements []capacity.Placement
	Quota      quota.Amount
	// UserGPUs is what is kept of the limit of the job's user.
	UserGPUs capacity.GPUs
	// Start is when the job should start. Declared is true if every job in its way has a time limit.
	Start    framework.Seconds
	Declared bool
	// InForce is true from Hold until Lift.
	InForce bool
}

// Mark is a point to roll back to.
type Mark int

// change is one step of a verb. It has a job, a hold, or neither if a node was opened.
type change struct {
	job  *Job
	hold *Hold
	p    capacity.Placement
	sign int
}

// Checkpoint returns a mark for Rollback.
func (s *State) Checkpoint() Mark { return Mark(len(s.log)) }

// Pristine reports whether the state is just its facts.
func (s *State) Pristine() bool { return len(s.log) == 0 }

// Rollback takes back every verb since a checkpoint. Mark 0 is the facts.
func (s *State) Rollback(mark Mark) {
	for i := len(s.log) - 1; i >= int(mark); i-- {
		s.apply(&s.log[i], -1)
	}
	s.log = s.log[:mark]
}

// Forget is Rollback for verbs that have cancelled each other out.
func (s *State) Forget(mark Mark) { s.log = s.log[:mark] }

// Planned returns the nodes on which the verbs so far start or hold anything, other than for the jobs outside a trial.
func (s *State) Planned() capacity.Set {
	nodes := s.Room.NewSet()
	for _, c := range s.log {
		if c.job != nil && !c.job.Outside {
			nodes.Put(c.p.Node, true)
		} else if c.hold != nil && c.hold.InForce {
			for _, p := range c.hold.Placements {
				nodes.Put(p.Node, true)
			}
		}
	}
	return nodes
}

// Start gives a job some pods, whether or not there is room for them.
func (s *State) Start(job *Job, placements ...capacity.Placement) {
	for _, p := range placements {
		s.do(change{job: job, p: p, sign: 1})
	}
}

// Stop takes away some of the pods that a job has.
func (s *State) Stop(job *Job, placements ...capacity.Placement) {
	for _, p := range placements {
		s.do(change{job: job, p: p, sign: -1})
	}
}

// Hold puts a hold in force. Its room and quota are then taken, on top of what runs there.
func (s *State) Hold(h *Hold) {
	if !h.InForce {
		s.do(change{hold: h, sign: 1})
	}
}

// Lift takes a hold out of force.
func (s *State) Lift(h *Hold) {
	if h.InForce {
		s.do(change{hold: h, sign: -1})
	}
}

// Open lets pods onto a node that is closed, such as one that is for sale.
func (s *State) Open(node int) {
	if !s.Room.Open.Has(node) {
		s.do(change{p: capacity.Placement{Node: node}, sign: 1})
	}
}

func (s *State) do(c change) {
	s.log = append(s.log, c)
	s.apply(&s.log[len(s.log)-1], 1)
}

func (s *State) apply(c *change, direction int) {
	switch sign := c.sign * direction; {
	case c.job != nil:
		s.move(c.job, c.p, sign)
	case c.hold != nil:
		h := c.hold
		for _, p := range h.Placements {
			s.Room.Take(p, sign)
		}
		if h.UserGPUs > 0 {
			h.Job.User.GPUs += h.UserGPUs * capacity.GPUs(sign)
		}
		if h.InForce = sign > 0; h.Quota != nil {
			h.Queue.Account.Hold(h.Quota, h.Job != nil && h.Job.Protected, int64(sign))
		}
	default:
		s.setOpen(c.p.Node, sign > 0)
	}
}

// move is the one place where a pod's room, quota, load and tenancy change.
func (s *State) move(job *Job, p capacity.Placement, sign int) {
	s.Room.Take(p, sign)
	s.Quota.Charge(job.Queue.Account, p, job.Protected, int64(sign))
	if !s.Room.Open.Has(p.Node) {
		s.Quota.AddUsablePods(p, int64(sign))
	}
	load := p.Pod.Load * capacity.Load(sign*p.Count)
	job.Load += load
	job.Queue.Load += load
	job.User.Load += load
	if job.Queue.Account.UserLimit != nil {
		job.User.GPUs += s.Room.GPUsOn(p.Pod, p.Node) * capacity.GPUs(sign*p.Count)
	}
	if job.floor != nil {
		job.floor.follow(s.Quota, job, p, sign)
	}

	s.touch(p.Node)
	s.print += capacity.Scramble(uint64(job.Serial)<<32^uint64(p.Node)<<12^uint64(p.Role.Index)) * uint64(sign*p.Count)
	tenants := s.tenants[p.Node]
	for i := len(tenants) - 1; i >= 0; i-- {
		if t := &tenants[i]; t.Job == job && t.Role == p.Role && t.Pod == p.Pod && (sign < 0 || len(p.Devices) == 0) && slices.Equal(t.Devices, p.Devices) {
			if t.Count += sign * p.Count; t.Count == 0 {
				last := len(tenants) - 1
				tenants[i], tenants[last] = tenants[last], Tenant{}
				s.tenants[p.Node] = tenants[:last]
			}
			return
		}
	}
	if sign < 0 {
		panic("a job is stopped on a node where it has no pod")
	}
	if tenants == nil {
		tenants = make([]Tenant, 0, 8)
	}
	s.tenants[p.Node] = append(tenants, Tenant{job, p})
}

// setOpen keeps what the queues can use in step: all of an open node, and of a closed one what still runs there.
func (s *State) setOpen(node int, open bool) {
	sign := int64(1)
	if !open {
		sign = -1
	}
	s.Room.SetOpen(node, open)
	s.Quota.AddUsable(node, s.Room.Others(node).Use, sign)
	for _, t := range s.tenants[node] {
		s.Quota.AddUsablePods(t.Placement, -sign)
	}
	s.touch(node)
	s.print += capacity.Scramble(^uint64(node)) * uint64(sign)
}
