package order

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Turn is one entry's chance to start.
type Turn struct {
	*Entry
	Urgency
	Rights
	// Spare is true for pods beyond the job's minimum.
	Spare bool

	usersFactor float64
}

// Rights is what goes before urgency.
type Rights struct {
	Queue *state.Queue
	// Starved is true of a job that has been passed over for so long that no priority goes before it any more.
	Starved bool
	// Entitlement is as quota.Tree.Entitlement gives it.
	Entitlement int
	Priority    int32
}

// Compare returns a negative number if a's rights go before b's, and 0 if urgency decides.
func (a Rights) Compare(b Rights) int {
	switch {
	case a.Starved && !b.Starved && (a.Queue == b.Queue || a.Entitlement >= b.Entitlement):
		return -1
	case b.Starved && !a.Starved && (a.Queue == b.Queue || b.Entitlement >= a.Entitlement):
		return 1
	case a.Queue == b.Queue:
		return cmp.Compare(b.Priority, a.Priority)
	}
	return cmp.Or(cmp.Compare(b.Queue.Account.Queue.Spec.Priority, a.Queue.Account.Queue.Spec.Priority), cmp.Compare(b.Entitlement, a.Entitlement))
}

// RightsOf returns the rights of an entry that is not starved.
func RightsOf(st *state.State, e *Entry) Rights {
	return Rights{Queue: e.Job.Queue, Entitlement: st.Quota.Entitlement(e.Job.Queue.Account, e.Need), Priority: e.Job.Priority}
}

// Turns is one pass through the line. Call Next for each turn, and then one of Served, Again, Skip and Drop. Entries may be
// added meanwhile, and none removed.
type Turns struct {
	line *Line
	// viable reports whether a turn could do anything for a class. Once it says no, it is not asked again.
	viable  func(*Class) bool
	groups  []*group
	current *Class
	// pass counts the passes.
	pass int
}

// classTurn is a class's part in a pass, once it has had a turn in it.
type classTurn struct {
	pass int
	// next is the position of the entry whose turn comes next, and score that entry's.
	next int
	// failed lists the needs that have had their turn and could not start.
	failed []*capacity.Need
	score  score
}

// groupTurn is a queue's part in a pass.
type groupTurn struct {
	// best is the class whose turn comes next, or nil if that is to be worked out.
	best *Class
	// index is the highest of its classes. A job of high priority goes at the urgency of those that it keeps waiting.
	index float64
	Turn
}

// Begin starts a pass, which ends the last one.
func (l *Line) Begin(viable func(*Class) bool) *Turns {
	t := &l.turns
	t.line, t.viable, t.groups, t.current = l, viable, append(t.groups[:0], l.waiting...), nil
	t.pass++
	for _, g := range l.waiting {
		g.turn.best = nil
		for _, lane := range g.lanes {
			if lane.dirty || lane.sorted != l.state.Step {
				for _, c := range lane.Classes {
					c.score.renew(l, c.Entries[0], c.Optional)
				}
				slices.SortFunc(lane.Classes, t.compareInLane)
				lane.dirty, lane.sorted = false, l.state.Step
			}
			lane.buffer = append(lane.buffer[:0], lane.Classes...)
			lane.turn = lane.buffer
		}
	}
	return t
}

// upNext returns the entry of a class whose turn comes next, and its score.
func (t *Turns) upNext(c *Class) (*Entry, *score) {
	if c.turn.pass == t.pass {
		return c.Entries[c.turn.next], &c.turn.score
	}
	return c.Entries[0], &c.score
}

func (t *Turns) compareInLane(a, b *Class) int {
	entryA, scoreA := t.upNext(a)
	entryB, scoreB := t.upNext(b)
	switch {
	case scoreA.starved != scoreB.starved && scoreA.starved:
		return -1
	case scoreA.starved != scoreB.starved:
		return 1
	case scoreA.Index != scoreB.Index:
		return cmp.Compare(scoreB.Index, scoreA.Index)
	}
	return compareEntries(entryA, entryB)
}

// Peek fills in the turn that a class would have next, fair shares aside.
func (t *Turns) Peek(c *Class, turn *Turn) {
	e, s := t.upNext(c)
	turn.Entry, turn.Urgency, turn.Spare = e, s.Urgency, c.Spare
	turn.Rights = Rights{c.Queue, s.starved, t.line.state.Quota.Entitlement(c.Queue.Account, e.Need), c.Priority}
}

// Weigh adds fair shares to what Peek has filled in.
func (t *Turns) Weigh(c *Class, turn *Turn) {
	turn.usersFactor = t.line.weigh(&turn.Urgency, turn.Need, c.group, c.User, &c.fairness)
}

// Include lets a class start over that has a new entry.
func (t *Turns) Include(c *Class) {
	if !slices.Contains(t.groups, c.group) {
		t.groups = append(t.groups, c.group)
	}
	t.moveOn(c, 0)
}

// moveOn gives a class its place in its lane for the entry at a position, or takes it out if there is none.
func (t *Turns) moveOn(c *Class, next int) {
	lane := c.Lane
	if at := slices.Index(lane.turn, c); at == 0 {
		lane.turn = lane.turn[1:]
	} else if at > 0 {
		lane.turn = slices.Delete(lane.turn, at, at+1)
	}
	if c.group.turn.best = nil; next >= len(c.Entries) {
		return
	}
	if c.turn.pass != t.pass {
		c.turn.pass, c.turn.score, c.turn.failed = t.pass, c.score, c.turn.failed[:0]
	}
	c.turn.next = next
	c.turn.score.renew(t.line, c.Entries[next], c.Optional)
	at, _ := slices.BinarySearchFunc(lane.turn, c, t.compareInLane)
	lane.buffer = append(lane.buffer[:0], lane.turn...)
	lane.buffer = slices.Insert(lane.buffer, at, c)
	lane.turn = lane.buffer
}

// Next returns the next turn, or nil if there is none. It lasts until the next call.
func (t *Turns) Next() *Turn {
	for {
		var first *group
		live := t.groups[:0]
		for _, g := range t.groups {
			if g.turn.best == nil {
				if t.choose(g); g.turn.best == nil {
					continue
				}
			}
			if live = append(live, g); first == nil || compareGroups(&g.turn, &first.turn) < 0 {
				first = g
			}
		}
		if t.groups = live; first == nil {
			return nil
		}
		if t.current = first.turn.best; t.viable(t.current) {
			return &first.turn.Turn
		}
		// What rules out one class probably rules out many.
		for _, g := range live {
			if !t.viable(g.turn.best) {
				g.turn.best = nil
			}
		}
	}
}

func compareGroups(a, b *groupTurn) int {
	if byRights := a.Compare(b.Rights); byRights != 0 {
		return byRights
	}
	if a.index != b.index {
		return cmp.Compare(b.index, a.index)
	}
	return compareEntries(a.Entry, b.Entry)
}

// choose finds the queue's first class, and drops those before it that are not viable.
func (t *Turns) choose(g *group) {
	l, turn := t.line, &g.turn
	turn.best, turn.index = nil, 0
	// Against other queues, the jobs go first that keep this one within what it deserves.
	rivals := l.state.Quota.Explicit && len(l.waiting) > 1
	var next Turn
	for _, lane := range g.lanes {
		for len(lane.turn) > 0 && !t.viable(lane.turn[0]) {
			lane.turn = lane.turn[1:]
		}
		for i, c := range lane.turn {
			if i > 0 && (!rivals || turn.Entitlement == quota.FullyEntitled && turn.best.Lane == lane) {
				break
			} else if i > 0 && !t.viable(c) {
				continue
			}
			t.Peek(c, &next)
			t.Weigh(c, &next)
			if turn.index = max(turn.index, next.Index); turn.best == nil || compareInQueue(&next, &turn.Turn, rivals) < 0 {
				turn.best, turn.Turn = c, next
			}
		}
	}
}

func compareInQueue(a, b *Turn, rivals bool) int {
	if byRights := a.Compare(b.Rights); byRights != 0 {
		return byRights
	}
	if rivals && a.Entitlement != b.Entitlement {
		return cmp.Compare(b.Entitlement, a.Entitlement)
	}
	if indexA, indexB := a.Index*a.usersFactor, b.Index*b.usersFactor; indexA != indexB {
		return cmp.Compare(indexB, indexA)
	}
	return compareEntries(a.Entry, b.Entry)
}

// Served moves on from an entry that needs no further turn.
func (t *Turns) Served() {
	c, next := t.current, 1
	if c.turn.pass == t.pass {
		for next += c.turn.next; next < len(c.Entries) && slices.Contains(c.turn.failed, c.Entries[next].Need); {
			next++
		}
	}
	t.moveOn(c, next)
	t.Again()
}

// Again leaves the entry where it is, to have another turn when its urgency next says so.
func (t *Turns) Again() {
	g := t.current.group
	g.turn.best = nil
	// What it has been given counts against the queues above it, and so against those beside it.
	if account := g.queue.Account; account.Parent != nil && account.Parent.Parent != nil {
		for _, other := range t.groups {
			if quota.Fork(account, other.queue.Account).Parent != nil {
				other.turn.best = nil
			}
		}
	}
}

// mostFailures bounds the different needs of one class that fail in a pass before the rest of it waits too.
const mostFailures = 256

// Skip moves on from an entry that cannot start, and from every other of its class that needs the same.
func (t *Turns) Skip() {
	c := t.current
	if len(c.needs) < 2 {
		t.Drop()
		return
	}
	if c.turn.pass != t.pass {
		t.moveOn(c, 0)
	}
	if c.turn.failed = append(c.turn.failed, c.Entries[c.turn.next].Need); len(c.turn.failed) >= min(len(c.needs), mostFailures) {
		t.Drop()
	} else {
		t.Served()
	}
}

// Drop ends the turns of the entry's whole class.
func (t *Turns) Drop() { t.moveOn(t.current, len(t.current.Entries)) }
