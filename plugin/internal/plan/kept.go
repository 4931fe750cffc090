package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/evict"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// comeBack is how long a job's controller is given, after its pods have gone, to make it a new PodGroup.
const comeBack = framework.Seconds(15)

// kept is room for a job that restarts through no fault of its own: it lost a node, or was moved. It comes back under a new
// PodGroup, so it is known by its owner.
type kept struct {
	owner      history.Owner
	queue      string
	placements []capacity.Placement
	// The room is kept until the earlier of these, or until the later while the job is back and waits.
	absentUntil, until framework.Seconds
	// job is nil while it is not.
	job *record
}

// noteOutage keeps the nodes of a gang that has lost some of them, also those for when they come back.
func (p *Planner) noteOutage(r *record, now []capacity.Placement) {
	st := p.State
	if len(now) >= len(r.before) && len(now) > 0 {
		return
	}
	down := func(each capacity.Placement) bool { return !st.Room.Open.Has(each.Node) }
	if len(r.before) > 0 && !slices.ContainsFunc(r.before, down) {
		return
	}
	if r.Interrupted = true; r.Source.Array || r.Outside {
		return
	}
	had := r.before
	if at := slices.IndexFunc(p.kept, func(k *kept) bool { return k.owner == history.OwnerOf(r.Source) }); at >= 0 && len(p.kept[at].placements) > len(had) {
		had = p.kept[at].placements
	}
	if len(had) > 1 && len(now) < len(r.before) && !p.policy.Observe {
		p.keep(&r.Job, had, r.Source.Grace+comeBack, p.policy.StaleAfter)
	}
}

func (p *Planner) keep(job *state.Job, placements []capacity.Placement, absent, present framework.Seconds) {
	now, owner := p.State.Now, history.OwnerOf(job.Source)
	p.kept = slices.DeleteFunc(p.kept, func(k *kept) bool { return k.owner == owner })
	k := &kept{owner: owner, queue: job.Source.Queue.Name, placements: placements, absentUntil: now + min(absent, present), until: now + present}
	p.kept = append(p.kept, k)
	for other := range p.Jobs {
		if other != job && other.Source != nil && history.OwnerOf(other.Source) == owner && p.records[other.Slot].entry.Class != nil {
			k.job = p.records[other.Slot]
		}
	}
}

// noteReturn is told of each job that joins the line.
func (p *Planner) noteReturn(r *record) {
	for _, k := range p.kept {
		if k.owner == history.OwnerOf(r.Source) {
			k.job = r
		}
	}
}

// keepForMover holds the place that a victim is to move to. Once it is evicted, later plans keep that too.
func (r *round) keepForMover(v evict.Victim, evicted bool) {
	r.holdFirmly(nil, v.Job.Queue, v.Elsewhere, r.State.Now)
	if evicted && !r.policy.Observe {
		wait := v.Job.Source.Grace + r.policy.StartTimeout
		r.keep(v.Job, v.Elsewhere, wait, wait)
	}
}

// shortGang returns an owner's job if it has kept some of its pods, and waits for the rest.
func (r *round) shortGang(owner history.Owner) *record {
	for _, rec := range r.attended {
		if rec.peek().short && history.OwnerOf(rec.Source) == owner {
			return rec
		}
	}
	return nil
}

// keepRoom starts the jobs that are back if it can, and holds the room of the others.
func (r *round) keepRoom() {
	st := r.State
	slices.SortFunc(r.kept, func(a, b *kept) int { return cmp.Or(cmp.Compare(a.until, b.until), a.owner.Compare(b.owner)) })
	var holds []*Hold
	r.kept = slices.DeleteFunc(r.kept, func(k *kept) bool {
		back := k.job != nil && k.job.entry.Class != nil
		short := r.shortGang(k.owner)
		until := k.absentUntil
		if back || short != nil {
			until = k.until
		}
		at := slices.IndexFunc(st.Queues, func(q *state.Queue) bool { return q.Account.Queue.Name == k.queue })
		if st.Now >= until || at < 0 || k.job != nil && (!back || k.job.peek().order.open) {
			return true
		}
		r.wakeAt(until)
		var job *state.Job
		if back {
			job = &k.job.Job
		}
		free := slices.DeleteFunc(slices.Clone(k.placements), func(p capacity.Placement) bool { return !st.Room.Admits(p) })
		if short != nil {
			free = slices.DeleteFunc(free, func(p capacity.Placement) bool {
				return short.admission != nil || capacity.HasPod(short.Placed, p.Role, p.Node)
			})
		}
		holds = append(holds, r.holdFirmly(job, st.Queues[at], free, until))
		return false
	})
	for _, h := range holds {
		if h.Job == nil || r.records[h.Job.Slot].admission != nil {
			continue
		}
		rec := r.records[h.Job.Slot]
		turn := r.line.TurnOf(&order.Entry{Job: h.Job, Need: rec.Need})
		if st.Lift(&h.Hold); r.start(rec, &turn) != place.Fits && !r.claim(rec, &turn) && !r.buy(rec, &turn) {
			h.turn = turn
			st.Hold(&h.Hold)
		}
	}
}
