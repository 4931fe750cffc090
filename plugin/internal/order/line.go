// Package order says whose turn it is. Rights come first: the queue's priority, what it explicitly deserves, and within
// a queue the job's priority. Beneath those, the job goes first whose waiting costs most for the time that it would run.
//
// Jobs that would fare alike wait as one class, oldest first, so a backlog costs no more than its variety.
package order

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Lane is the classes of one user and priority, among which fair shares make no difference.
type Lane struct {
	Queue    *state.Queue
	User     *state.User
	Priority int32
	// Classes is in no order that a caller can rely on.
	Classes []*Class

	// sorted is the step as of which Classes has the most urgent first, unless dirty.
	sorted   framework.Seconds
	dirty    bool
	group    *group
	fairness fairness
	// turn has the classes that may still get one in this pass, the most urgent first. buffer is its space.
	turn, buffer []*Class
}

func (l *Lane) has(job *state.Job) bool { return l.User == job.User && l.Priority == job.Priority }

// group is the lanes of one queue.
type group struct {
	queue    *state.Queue
	lanes    []*Lane
	fairness fairness
	turn     groupTurn
}

// Line is every entry that waits.
type Line struct {
	state   *state.State
	classes map[Key]*Class
	// groups has one for each queue, and waiting those that have lanes.
	groups  []group
	waiting []*group
	// gates counts the classes of each, and priorities the lanes.
	gates      tally[*capacity.Gate]
	priorities tally[int32]
	print      uint64
	passing    *Passing
	turns      Turns
	// These remember what was worked out in this step: for users, for the cluster, and for running jobs by their slots.
	users   map[*state.User]*fairness
	cluster fairness
	running []runningScore

	spareClasses []*Class
	spareLanes   []*Lane
}

// NewLine returns an empty line.
func NewLine(st *state.State, passing *Passing) *Line {
	l := &Line{state: st, passing: passing, classes: map[Key]*Class{}, users: map[*state.User]*fairness{}, groups: make([]group, len(st.Queues))}
	for i, queue := range st.Queues {
		l.groups[i].queue = queue
	}
	return l
}

// Empty reports whether nothing waits.
func (l *Line) Empty() bool { return len(l.waiting) == 0 }

// Size returns how many lanes there are.
func (l *Line) Size() (lanes int) {
	for _, each := range l.priorities {
		lanes += each.count
	}
	return lanes
}

// Print is a hash of the first entry of every class, and of how many different needs it has.
func (l *Line) Print() uint64 { return l.print }

// Gates yields the gate of every class, once each.
func (l *Line) Gates(yield func(*capacity.Gate) bool) {
	for _, each := range l.gates {
		if !yield(each.key) {
			return
		}
	}
}

// Mixed reports whether the entries may differ in their rights.
func (l *Line) Mixed() bool {
	return l.state.Quota.Explicit || len(l.priorities) > 1 || slices.ContainsFunc(l.waiting, func(g *group) bool {
		return g.queue.Account.Queue.Spec.Priority != l.waiting[0].queue.Account.Queue.Spec.Priority
	})
}

// WaitsBelow reports whether any job of a queue that waits has a lower priority.
func (l *Line) WaitsBelow(queue *state.Queue, priority int32) bool {
	return len(l.priorities) > 1 && slices.ContainsFunc(l.In(queue), func(lane *Lane) bool { return lane.Priority < priority })
}

// BackloggedAbove reports whether any job has waited for a whole step whose priority, or whose queue's, goes before this one's.
func (l *Line) BackloggedAbove(job *state.Job) bool {
	own := Rights{Queue: job.Queue, Priority: job.Priority}
	for lane := range l.Lanes {
		if (Rights{Queue: lane.Queue, Priority: lane.Priority}).Compare(own) < 0 && slices.ContainsFunc(lane.Classes, l.backlogged) {
			return true
		}
	}
	return false
}

// Lanes yields every lane, in no order.
func (l *Line) Lanes(yield func(*Lane) bool) {
	for _, g := range l.waiting {
		for _, lane := range g.lanes {
			if !yield(lane) {
				return
			}
		}
	}
}

// In returns the lanes of one queue, in no order.
func (l *Line) In(queue *state.Queue) []*Lane { return l.groups[queue.Account.Queue.Index].lanes }

// Add puts an entry in line, or in its right class if it is in line already. Meanwhile these must not change: its need, and its job's
// age, time limit and waiting pods.
func (l *Line) Add(e *Entry, spare bool) {
	job := e.Job
	key := Key{
		Cohort: job.Batch.Cohort, Gate: e.Need.Gate, Spare: spare, Optional: spare && !job.Source.Array, Paused: job.PausedAt != 0,
		Protected: job.Protected, NeverPreempts: job.Source.NeverPreempts, Pausable: job.Pausable(), HostPlaces: e.Need.Shape.Unplannable != "",
	}
	if !spare {
		key.Band = int32(job.Batch.Band)
	}
	if c := e.Class; c != nil {
		if key.Lane = c.Lane; key == c.Key && c.has(job) {
			return
		}
		l.Remove(e)
	}
	key.Lane = l.laneOf(job)
	c := l.classes[key]
	if c == nil {
		c = reuse(&l.spareClasses)
		*c = Class{Key: key, Entries: c.Entries[:0], turn: classTurn{failed: c.turn.failed[:0]}}
		l.classes[key], key.Classes = c, append(key.Classes, c)
		l.gates.add(key.Gate, 1)
	}
	l.print -= c.print()
	c.add(e)
	l.print += c.print()
}

func (l *Line) laneOf(job *state.Job) *Lane {
	g := &l.groups[job.Queue.Account.Queue.Index]
	for _, lane := range g.lanes {
		if lane.has(job) {
			return lane
		}
	}
	lane := reuse(&l.spareLanes)
	*lane = Lane{Queue: job.Queue, User: job.User, Priority: job.Priority, Classes: lane.Classes, group: g, buffer: lane.buffer}
	if g.lanes = append(g.lanes, lane); len(g.lanes) == 1 {
		l.waiting = append(l.waiting, g)
	}
	l.priorities.add(job.Priority, 1)
	return lane
}

// Remove takes an entry out of line, if it is in it.
func (l *Line) Remove(e *Entry) {
	c := e.Class
	if c == nil {
		return
	}
	l.print -= c.print()
	c.remove(e)
	if l.print += c.print(); len(c.Entries) > 0 {
		return
	}
	lane, g := c.Lane, c.group
	delete(l.classes, c.Key)
	l.gates.add(c.Gate, -1)
	l.spareClasses = append(l.spareClasses, c)
	if lane.Classes = remove(lane.Classes, c); len(lane.Classes) > 0 {
		return
	}
	l.priorities.add(lane.Priority, -1)
	l.spareLanes = append(l.spareLanes, lane)
	if g.lanes = remove(g.lanes, lane); len(g.lanes) == 0 {
		l.waiting = remove(l.waiting, g)
	}
}

// Reband moves the entries of some batches to the classes of their present bands.
func (l *Line) Reband(batches []*history.Batch) {
	if len(batches) == 0 {
		return
	}
	byCohort := map[*history.Cohort][]*history.Batch{}
	for _, b := range batches {
		byCohort[b.Cohort] = append(byCohort[b.Cohort], b)
	}
	var moving []*Entry
	for lane := range l.Lanes {
		for _, c := range lane.Classes {
			for _, b := range byCohort[c.Cohort] {
				at, _ := slices.BinarySearchFunc(c.Entries, b.From, func(e *Entry, from framework.Seconds) int { return cmp.Compare(e.Job.Submitted, from) })
				for ; !c.Spare && at < len(c.Entries) && c.Entries[at].Job.Submitted < b.Until; at++ {
					moving = append(moving, c.Entries[at])
				}
			}
		}
	}
	for _, e := range moving {
		l.Add(e, false)
	}
}

// tally counts a few keys.
type tally[K comparable] []tallied[K]

type tallied[K comparable] struct {
	key   K
	count int
}

func (t *tally[K]) add(key K, change int) {
	at := slices.IndexFunc(*t, func(each tallied[K]) bool { return each.key == key })
	if at < 0 {
		at, *t = len(*t), append(*t, tallied[K]{key: key})
	}
	if (*t)[at].count += change; (*t)[at].count == 0 {
		*t = slices.Delete(*t, at, at+1)
	}
}

func remove[T comparable](list []T, item T) []T {
	at := slices.Index(list, item)
	return slices.Delete(list, at, at+1)
}

// reuse takes an item from a list of spare ones, or makes one.
func reuse[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	item := (*spare)[last]
	*spare = (*spare)[:last]
	return item
}
