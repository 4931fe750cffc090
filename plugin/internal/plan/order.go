package plan

import (
	"cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// standing is a queue's use against its share.
type standing struct {
	serial int
	use    float64
}

func (p *Planner) standingOf(q *queue) *standing {
	if q.standing.serial != p.serial {
		load := float64(q.meter.Load())
		if q.turnSerial == p.serial {
			load += float64(q.planned)
		}
		share := p.tree.GPUShare(q.account) * gpuLoad
		if p.tree.TotalGPUs() == 0 {
			share = p.tree.Share(q.account, int(framework.CPU)) / coresPerGPU
		}
		q.standing = standing{p.serial, (load + q.meter.Past(p.now)) / 2 / (share + 1)}
	}
	return &q.standing
}

// prospect is what decides a class's turn.
type prospect struct {
	rank framework.Seconds
	// longest is how long its first job should run at most, and due is when that job may have a hold.
	longest, due framework.Seconds
	idled        bool
}

func (p *Planner) prospectOf(e *entry) prospect {
	mean, longest := p.guess(e)
	pr := prospect{rank: e.job.Submitted + min(48*framework.Hour, 16*mean), longest: longest, due: e.job.Submitted + p.settings.HoldAfter}
	if e.form.gpus < 8 {
		pr.due += framework.Hour
	}
	pr.due = max(pr.due, e.holdAfter)
	pr.idled = e.hold != nil && e.hold.idled > 0
	return pr
}

func compareInQueue(a, b *class) int {
	if a.lane.priority != b.lane.priority {
		return cmp.Compare(b.lane.priority, a.lane.priority)
	}
	if a.idled != b.idled {
		if a.idled {
			return -1
		}
		return 1
	}
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return compareAge(a.head(), b.head())
}

func (p *Planner) compareAcrossQueues(a, b *class) int {
	qa, qb := a.lane.queue, b.lane.queue
	if pa, pb := qa.account.Queue.Spec.Priority, qb.account.Queue.Spec.Priority; pa != pb {
		return cmp.Compare(pb, pa)
	}
	tier := func(c *class) int {
		switch {
		case c.idled:
			return 0
		case p.standingOf(c.lane.queue).use < 0.25:
			return 1
		case c.due <= p.now:
			return 2
		}
		return 3
	}
	ta, tb := tier(a), tier(b)
	if ta != tb {
		return cmp.Compare(ta, tb)
	}
	if ta == 1 || ta == 3 {
		if c := cmp.Compare(p.standingOf(qa).use, p.standingOf(qb).use); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), compareAge(a.head(), b.head()))
}
