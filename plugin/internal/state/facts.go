package state

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// Node is what changes about a node, beside the pods of jobs.
type Node struct {
	Open, Settled bool
	Others        capacity.Others
}

// SetNode brings a node up to date.
func (s *State) SetNode(node int, is Node) {
	s.Room.SetSettled(node, is.Settled)
	was, open := s.Room.Others(node), s.Room.Open.Has(node)
	if !slices.Equal(was.Use, is.Others.Use) || !slices.EqualFunc(was.Pods, is.Others.Pods, capacity.Placement.Equal) {
		if open {
			s.setOpen(node, false)
		}
		s.print += othersPrint(node, is.Others) - othersPrint(node, was)
		s.touch(node)
		s.Room.SetOthers(node, capacity.Others{Use: slices.Clone(is.Others.Use), Pods: slices.Clone(is.Others.Pods)})
		open = false
	}
	if open != is.Open {
		s.setOpen(node, is.Open)
		s.Freed++
	}
}

func othersPrint(node int, others capacity.Others) (sum uint64) {
	for r, amount := range others.Use {
		sum += capacity.Scramble(1<<63^uint64(r)<<32^uint64(node)) * uint64(amount)
	}
	return sum + capacity.Scramble(1<<62^uint64(node))*uint64(len(others.Pods))
}

// Adopt readies a job that was in an earlier state for its first Set in this one. It keeps its run.
func (s *State) Adopt(job *Job) {
	job.Pods, job.Queue, job.User, job.Load, job.floor, job.counted = Pods{}, nil, nil, 0, nil, false
	job.inQueue, job.inPausable, job.inRuns = 0, 0, 0
}

// Set adds a job, or brings it up to date. It keeps the slices of pods, which the caller must not change afterwards.
func (s *State) Set(job *Job, source *framework.Job, pods Pods) {
	queue, user := s.Queues[source.Queue.Index], job.User
	if job.Queue != queue || user.Name != source.User {
		user = s.user(queue, source.User)
	}
	reshaped := job.Source == nil || job.Source.Shape != source.Shape || job.Queue != queue || pods.Need != job.Need && len(pods.Placed) == 0 ||
		!slices.Equal(job.Source.MinResources, source.MinResources)
	moves := reshaped || job.User != user || job.Priority != source.Priority || job.Protected != source.Protected ||
		!slices.EqualFunc(job.Placed, pods.Placed, capacity.Placement.Equal)
	if moves {
		s.vacate(job)
	}
	wanting := source.Blocked == "" && pods.Need != nil
	if counts := wanting || len(pods.Placed) > 0; counts != job.counted || job.User != user {
		s.count(job, false)
		job.Queue, job.User = queue, user
		s.count(job, counts)
	}
	job.Source, job.Pods = source, pods
	job.ID, job.Submitted, job.Created = source.ID, source.Submitted, source.Created
	job.Limit, job.Priority, job.Protected = source.TimeLimit, source.Priority, source.Protected
	if reshaped {
		job.Outside = s.Trial != nil && !s.Trial.HasJob(source)
		job.floor = s.newFloor(job)
	}
	if moves {
		s.occupy(job)
	}
	s.followRun(job)
}

// Remove takes a job away. One that was not interrupted is taken to have finished.
func (s *State) Remove(job *Job) {
	if job.Queue != nil {
		s.vacate(job)
		s.count(job, false)
	}
	job.Pods = Pods{}
	s.endRun(job)
	if job.Batch != nil {
		job.Batch.Leave()
	}
}

func (s *State) user(q *Queue, name string) *User {
	u := q.users[name]
	if u == nil {
		u = &User{Name: name, Past: s.History.User(q.Past, name, s.Now)}
		q.users[name] = u
	} else if u.jobs == 0 {
		u.Past = s.History.User(q.Past, name, s.Now) // which may have been forgotten since
	}
	return u
}

func (s *State) count(job *Job, counts bool) {
	if counts == job.counted {
		return
	}
	change := 1
	if job.counted = counts; !counts {
		change = -1
	}
	s.Quota.Count(job.Queue.Account, change)
	if job.User.jobs += change; job.User.jobs == max(0, change) {
		job.Queue.Users += change
	}
}

func (s *State) occupy(job *Job) {
	if len(job.Placed) == 0 {
		return
	}
	for _, p := range job.Placed {
		s.move(job, p, 1)
	}
	job.Queue.Placed = append(job.Queue.Placed, job)
	job.inQueue = len(job.Queue.Placed)
	if s.meter(job, job.Load); s.Room.KeepsForIdleGPUs() {
		s.Freed++
	}
}

func (s *State) vacate(job *Job) {
	if len(job.Placed) == 0 {
		return
	}
	s.meter(job, -job.Load)
	for _, p := range job.Placed {
		s.move(job, p, -1)
	}
	job.Queue.Placed = without(job.Queue.Placed, job, func(j *Job) *int { return &j.inQueue })
	s.Freed++
}

// without takes a job out of a list in which each has its position, counted from 1.
func without(list []*Job, job *Job, position func(*Job) *int) []*Job {
	at, last := *position(job), list[len(list)-1]
	list[at-1], *position(last) = last, at
	list[len(list)-1], *position(job) = nil, 0
	return list[:len(list)-1]
}

func (s *State) meter(job *Job, load capacity.Load) {
	q := job.Queue
	q.Past.Add(int64(load), s.Now)
	job.User.Past.Add(int64(load), s.Now)
	at, found := slices.BinarySearchFunc(q.byPriority, job.Priority, func(each priorityLoad, priority int32) int { return cmp.Compare(each.priority, priority) })
	if !found {
		q.byPriority = slices.Insert(q.byPriority, at, priorityLoad{priority: job.Priority})
	}
	if q.byPriority[at].load += load; q.byPriority[at].load == 0 {
		q.byPriority = slices.Delete(q.byPriority, at, at+1)
	}
}

// joinBatch keeps a job that does not run in the batch of its user, size and time.
func (s *State) joinBatch(job *Job) {
	var gpus capacity.GPUs
	if job.Need != nil && len(job.Placed) == 0 {
		gpus = job.Need.GPUs
	} else if shape := job.Source.Shape; shape != nil {
		gpus = s.Room.Need(shape).GPUs
	}
	size, old := history.SizeOf(gpus.Milli(), job.Limit), job.Batch
	if old == nil || old.Size != size || !old.Of(job.User.Past) {
		if job.Batch = s.History.Join(job.User.Past, size, job.Submitted); old != nil {
			old.Leave()
		}
	}
}
