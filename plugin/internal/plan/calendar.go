package plan

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// calendar is a heap of the jobs that have pods placed, by when they should end.
type calendar struct {
	endings []ending
	// frontier is a heap of positions in endings, for next.
	frontier []int
}

// ending repeats the times that each step looks at, so that a step need not visit every entry.
type ending struct {
	at, started, review framework.Seconds
	entry               *entry
	cohort              *cohort
}

func (c *calendar) before(i, j int) bool {
	a, b := &c.endings[i], &c.endings[j]
	return a.at < b.at || a.at == b.at && compareIdentity(a.entry, b.entry) < 0
}

// put adds the job, or moves it to where its estimate now says.
func (c *calendar) put(e *entry) {
	if e.positions[inCalendar] == 0 {
		c.endings = append(c.endings, ending{})
		e.positions[inCalendar] = int32(len(c.endings))
	}
	i := int(e.positions[inCalendar]) - 1
	c.endings[i] = ending{e.end.at, e.started, e.end.review, e, e.cohort}
	if !e.ran {
		c.endings[i].started = framework.Forever
	}
	c.settle(i)
}

func (c *calendar) remove(e *entry) {
	i, last := int(e.positions[inCalendar])-1, len(c.endings)-1
	if i < 0 {
		return
	}
	c.swap(i, last)
	c.endings[last], c.endings, e.positions[inCalendar] = ending{}, c.endings[:last], 0
	if i < last {
		c.settle(i)
	}
}

func (c *calendar) swap(i, j int) {
	c.endings[i], c.endings[j] = c.endings[j], c.endings[i]
	c.endings[i].entry.positions[inCalendar], c.endings[j].entry.positions[inCalendar] = int32(i+1), int32(j+1)
}

func (c *calendar) settle(i int) {
	for ; i > 0 && c.before(i, (i-1)/2); i = (i - 1) / 2 {
		c.swap(i, (i-1)/2)
	}
	for child := 2*i + 1; child < len(c.endings); i, child = child, 2*child+1 {
		if child+1 < len(c.endings) && c.before(child+1, child) {
			child++
		}
		if !c.before(child, i) {
			return
		}
		c.swap(i, child)
	}
}

// rewind makes next start again from the job that ends soonest.
func (c *calendar) rewind() {
	c.frontier = c.frontier[:0]
	c.reach(0)
}

// next returns the jobs one by one, at a cost that follows the number taken, and then nil. The calendar must not have
// changed since rewind.
func (c *calendar) next() *entry {
	if len(c.frontier) == 0 {
		return nil
	}
	i := c.nearest()
	c.reach(2*i + 1)
	c.reach(2*i + 2)
	return c.endings[i].entry
}

// reach adds a position to the frontier, if the calendar has it.
func (c *calendar) reach(position int) {
	if position >= len(c.endings) {
		return
	}
	f := append(c.frontier, position)
	for i := len(f) - 1; i > 0 && c.before(f[i], f[(i-1)/2]); i = (i - 1) / 2 {
		f[i], f[(i-1)/2] = f[(i-1)/2], f[i]
	}
	c.frontier = f
}

// nearest takes the soonest position from the frontier.
func (c *calendar) nearest() int {
	f, last := c.frontier, len(c.frontier)-1
	f[0], f[last], c.frontier = f[last], f[0], f[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && c.before(f[child+1], f[child]) {
			child++
		}
		if !c.before(f[child], f[i]) {
			break
		}
		f[i], f[child] = f[child], f[i]
	}
	return f[last]
}
