package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

const (
	// pastPart is how much of use is history. The rest is what runs now.
	pastPart = 0.3
	// A queue is starved under this part of its share, and a user under this part of an equal share of the queue.
	queueStarved, userStarved = 0.1, 0.15
)

// standing is where a queue stands in the plan with this serial.
type standing struct {
	serial   int
	priority int32
	// use is against its share.
	use float64
	// owed is true while it uses fewer GPUs than it explicitly deserves.
	owed, starved bool
}

// user is one submitter's part of a queue.
type user struct {
	meter *history.Meter
	jobs  int
	// planned is the load of its tickets in the plan with this serial.
	planned int64
	serial  int
}

func (p *Planner) userOf(q *queue, name string) *user {
	u := q.users[name]
	if u == nil {
		u = &user{meter: p.history.Meter(q.account.Queue.Name, name, p.now)}
		q.users[name] = u
	}
	return u
}

// countJob notes that the job has come, or with -1 gone.
func (p *Planner) countJob(e *entry, change int) {
	p.tree.Count(e.queue.account, change)
	e.queue.unsort()
	if e.cohort.user.jobs == 0 || e.cohort.user.jobs+change == 0 {
		e.queue.active += change
	}
	e.cohort.user.jobs += change
	e.queue.unsort()
}

// notePlanned counts load that this plan gives the job towards its queue's and its user's use.
func (p *Planner) notePlanned(e *entry, load int64) {
	if e.cohort.user.serial != p.serial {
		e.cohort.user.serial, e.cohort.user.planned = p.serial, 0
	}
	e.cohort.user.planned += load
	e.queue.planned += load
	e.queue.standing.serial = 0
}

func (p *Planner) loadOf(q *queue) float64 {
	if q.turnSerial == p.serial {
		return float64(q.meter.Load() + q.planned)
	}
	return float64(q.meter.Load())
}

// standingOf blends the queue's part of the cluster now with its part of all that was used lately. So the past counts
// as much on a quiet cluster, or a new one, as on a busy one.
func (p *Planner) standingOf(q *queue) *standing {
	if q.standing.serial != p.serial {
		total, share := float64(p.tree.TotalGPUs())*gpuLoad, p.tree.GPUShare(q.account)*gpuLoad
		if total == 0 {
			total, share = float64(p.tree.Total(int(framework.CPU)))/coresPerGPU, p.tree.Share(q.account, int(framework.CPU))/coresPerGPU
		}
		past := total * part(q.meter.Past(p.now), p.everyone.Past(p.now))
		use := ((1-pastPart)*p.loadOf(q) + pastPart*past + 1) / (share + 1)
		q.standing = standing{
			serial: p.serial, priority: q.account.Queue.Spec.Priority, use: use,
			owed: p.tree.Explicit && p.tree.OwedGPUs(q.account), starved: use < queueStarved,
		}
	}
	return &q.standing
}

// userUse is the user's use against an equal part of the queue's.
func (p *Planner) userUse(q *queue, u *user) float64 {
	if q.active < 2 {
		return 1
	}
	load := u.meter.Load()
	if u.serial == p.serial {
		load += u.planned
	}
	past := part(u.meter.Past(p.now), q.meter.Past(p.now))
	if all := p.loadOf(q); all > 0 {
		return float64(q.active) * ((1-pastPart)*float64(load)/all + pastPart*past)
	}
	return float64(q.active) * past
}

func part(some, all float64) float64 {
	if all <= 0 {
		return 0
	}
	return some / all
}
