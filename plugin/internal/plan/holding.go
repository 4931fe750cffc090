package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/evict"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
)

// holding is what a job has had held.
type holding struct {
	// held is true if it had a hold in the last plan: on those placements, since that time, with so many thousandths of a GPU idle.
	held       bool
	placements []capacity.Placement
	since      framework.Seconds
	idle       int64
	// declared, binds and start are as for the hold. stood sums the steps that began with it binding.
	declared, binds bool
	start, stood    framework.Seconds
	// size is that of the need which it was for.
	size capacity.Load
	// lacksNodes is a second after too few nodes were first open for it, or 0.
	lacksNodes framework.Seconds
	// idled sums idle over the seconds. Once that is too much, nothing is held for it before restUntil.
	idled     int64
	restUntil framework.Seconds
	// outranked is a second after a job with greater rights first took any of its held room, or 0.
	outranked framework.Seconds
	// until is when it stops waiting for a narrower domain. It is 0 until it first could have started in a wide one.
	until framework.Seconds
	// queued is true if it had been in line before that, and awaited is the last pass through the line in which it so waited.
	queued  bool
	awaited int
}

// noteOutranked is told of each job that starts in its turn. It may go before a holder that it could not evict.
func (r *round) noteOutranked(turn *order.Turn, placements []capacity.Placement) {
	for _, rec := range r.holders {
		m, own := &rec.holding, rec.Queue == turn.Queue
		rights := order.Rights{Queue: rec.Queue, Priority: rec.Priority, Entitlement: turn.Entitlement}
		// A card that is split hardly ever drains by chance, so parts that take it count as jobs with greater rights.
		splits := rec.Need != nil && len(turn.Need.Gate.Pod.Shares) > 0 && turn.Need.Load < rec.Need.Load && turn.Compare(rights) == 0
		if splits || own && rec.Need != nil && rec.Priority == turn.Priority && turn.Entitlement > order.RightsOf(r.State, &rec.entry).Entitlement ||
			turn.Compare(rights) < 0 && !turn.Starved && (!own || !evict.Evictable(turn.Job, &rec.Job)) {
			if m.outranked == 0 && (len(m.placements) == 0 || shareANode(m.placements, placements)) {
				m.outranked = r.State.Now + 1
			}
		}
	}
}

// rememberHolds notes who had what held. The next plan may differ for that alone.
func (r *round) rememberHolds() {
	was := r.sorted[:0]
	for _, rec := range r.holders {
		rec.holding.held, was = false, append(was, rec)
	}
	r.sorted, r.holders = was, r.holders[:0]
	for _, h := range r.Holds {
		if h.Job == nil || h.strict {
			continue
		}
		rec := r.records[h.Job.Slot]
		m := &rec.holding
		if !slices.Contains(was, rec) {
			m.since = r.State.Now
		}
		if !slices.EqualFunc(m.placements, h.Placements, func(a, b capacity.Placement) bool { return a.Node == b.Node }) {
			m.placements = append(m.placements[:0], h.Placements...)
		}
		m.size = h.turn.Need.Size
		if m.idle, m.declared, m.binds, m.start = h.Idle.Milli(), h.Declared, h.binds, h.Start; !m.held {
			m.held, r.holders = true, append(r.holders, rec)
		}
	}
	for _, rec := range was {
		if !rec.holding.held {
			rec.holding.idle = 0
		}
	}
}

// reviewHolds rests the holds that have idled too much, and forgives the loans of holds that are gone, so that a later one
// cannot cost a borrower days of work. It runs once a step.
func (p *Planner) reviewHolds() {
	st := p.State
	lenders := map[history.Owner]bool{}
	for _, rec := range p.holders {
		if lenders[history.OwnerOf(rec.Source)] = true; rec.holding.binds {
			rec.holding.stood += policy.Step
		}
		if p.gathers(rec) {
			rec.Drains += float64(policy.Step) / (float64(max(0, rec.holding.start-st.Step)) + p.policy.Order.DrainSlack*float64(framework.Hour))
		}
		if since := rec.holding.outranked; since != 0 && st.Step >= since+p.policy.Holds.Outranked && !p.line.BackloggedAbove(&rec.Job) {
			rec.Overdue = true
		}
		if m := &rec.holding; !m.declared && m.idled > int64(m.size)*int64(p.policy.HoldLimit) {
			m.idled, m.restUntil = 0, st.Step+p.policy.HoldLimit
		}
	}
	for _, rec := range p.attended {
		lenders[history.OwnerOf(rec.Source)] = true
	}
	for _, job := range st.Runs() {
		if job.Lender.Name != "" && !lenders[job.Lender] {
			st.SetLender(job, history.Owner{})
		}
	}
}

// gathers reports whether the room that is held for a job comes free in pieces, which smaller jobs can take.
func (p *Planner) gathers(rec *record) bool {
	m := &rec.holding
	return m.idle > 0 || len(m.placements) != 1 || len(p.State.Tenants(m.placements[0].Node)) > 1
}
