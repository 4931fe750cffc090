package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
)

// round is the making of one plan. It keeps its space for the next.
type round struct {
	*Planner
	Plan
	host Host
	// canEvict is true if claims may be made.
	canEvict bool
	// claimWaits is true once a claim has had to wait for its claimant's pods.
	claimWaits bool
	// rationed has the jobs that only the hourly limit keeps from evicting.
	rationed []*record
	// failedSearches has the jobs that found no victims at little cost. putOff counts those that did not look.
	failedSearches []*record
	putOff         int
	// buying has the jobs that wait for new nodes.
	buying []*record
	// owedOutside has, for each model, what the jobs that wait outside a trial may have of their queues' shares. It is nil if none wait.
	owedOutside []capacity.GPUs
	// changed lists the jobs to file again once the line is no longer being walked.
	changed []*record

	turns     *order.Turns
	prefilter prefilter
	calm      calm
	// isViable is viable, bound once.
	isViable func(*order.Class) bool
	holds    holdings
	asker    asker
	scarce   scarcity
	reasons  map[reasonKey]framework.Decision

	spareAdmissions []*Admission
	budget, owed    []capacity.Figure
	sorted          []*record
}

// Make makes the plan: first for the jobs that have been promised something, then for each in its turn.
func (p *Planner) Make(host Host) *Plan {
	p.settle()
	r, st := &p.round, p.State
	r.Planner, r.host, r.Wake = p, host, framework.Forever
	r.canEvict = p.policy.EvictionsPerHour > 0 && (p.policy.Observe || host.CanEvict())
	r.asker.host, r.asker.refused = host, false

	r.endBackOffs()
	r.surveyOutside()
	p.chooser.Begin()
	r.seeWhatFits()
	r.keepPromises()
	r.keepOrders()
	r.keepRoom()
	r.prefilter.claims = r.canEvict && !p.chooser.Idle()
	passes := !r.stayCalm()
	if passes {
		r.serveLine()
		r.rememberHolds()
	}
	r.clearStale()
	r.finish()
	if passes {
		r.calm.valid, r.calm.step, r.calm.print = r.plain(), st.Step, st.Print()+p.line.Print()
	}

	if r.wakeAt(p.chooser.Wake); len(st.Runs()) > 0 || !p.line.Empty() {
		r.wakeAt(st.Step + policy.Step)
	}
	return &r.Plan
}

func (r *round) wakeAt(t framework.Seconds) {
	if t < framework.Forever {
		r.Wake = min(r.Wake, max(t, r.State.Now+1))
	}
}

// clear forgets the last plan.
func (r *round) clear() {
	for _, a := range r.Admissions {
		r.records[a.Job.Slot].admission = nil
	}
	r.clearOrders()
	r.spareAdmissions = append(r.spareAdmissions, r.Admissions...)
	r.holds.recycle(r.calm.holds)
	r.Plan, r.calm.holds = Plan{Admissions: r.Admissions[:0], Holds: r.calm.holds[:0]}, r.Holds
	r.failedSearches, r.putOff = r.failedSearches[:0], 0
	r.claimWaits, r.rationed, r.reasons = false, nil, nil
}

// finish remembers what the plan has decided.
func (r *round) finish() {
	r.listScaleUps()
	for _, rec := range r.changed {
		// Spare pods were put in line on the strength of this plan alone.
		admission := rec.admission
		rec.admission = nil
		r.refile(rec)
		rec.admission = admission
	}
	r.changed = r.changed[:0]
}

// serveLine gives each waiting job that could use one a turn: to start, to make a claim, to order nodes, or else to have
// room held.
func (r *round) serveLine() {
	r.calm.passes++
	if r.calm.until = framework.Forever; r.line.Empty() {
		return
	}
	if r.holds.begin(r.State.Room, r.line, r.mix.Smallest()); r.prefilter.claims {
		r.chooser.Survey()
	}
	if r.isViable == nil {
		r.isViable = r.viable
	}
	wake := r.Wake
	r.Wake, r.turns = framework.Forever, r.line.Begin(r.isViable)
	for r.prefilter.moves++; ; r.prefilter.moves++ {
		turn := r.turns.Next()
		if turn == nil {
			break
		}
		rec := r.records[turn.Job.Slot]
		switch {
		case turn.Spare:
			r.serveSpare(rec, turn)
		case rec.admission != nil && !rec.peek().order.open:
			r.turns.Served()
		case rec.peek().order.open:
			r.serveBuyer(rec, turn)
			r.turns.Served()
		default:
			r.serve(rec, turn)
		}
	}
	r.turns, r.calm.until, r.Wake = nil, r.Wake, min(wake, r.Wake)
}

func (r *round) serve(rec *record, turn *order.Turn) {
	yields := r.yields(rec, turn.Need)
	if yields && r.State.Room.Passes(turn.Need.Gate) {
		r.turns.Skip()
		return
	}
	verdict := r.start(rec, turn)
	switch {
	case verdict == place.Fits || verdict != waitsForBetter && (r.claim(rec, turn) || r.buy(rec, turn) || r.overtake(rec, turn)):
		r.turns.Served()
		return
	case verdict != waitsForBetter && !yields:
		r.hold(rec, turn, verdict)
	}
	switch {
	case verdict == place.Refused || verdict == waitsForBetter:
		r.turns.Served() // what stands in its way is its own
	case !r.State.Room.Passes(turn.Need.Gate) && verdict == place.NoRoom:
		r.turns.Drop()
	default:
		r.turns.Skip()
	}
}

// serveSpare places one more pod, or sub-group, of a job that has its minimum.
func (r *round) serveSpare(rec *record, turn *order.Turn) {
	if role := turn.Need.Largest().Roles[0].Role; rec.sparesLeft(role) <= rec.peek().order.podsOf(role) || r.chooser.Dooms(&rec.Job) || r.yields(rec, turn.Need) {
		r.turns.Served()
		return
	}
	served := rec.mayRunSpares() && r.start(rec, turn) == place.Fits || rec.Need == nil && r.claim(rec, turn) || r.topUp(rec, turn.Need)
	if !served && rec.Need == nil {
		r.hold(rec, turn, place.NoRoom)
	}
	if served && turn.Need.Pods == 1 {
		r.turns.Again()
	} else {
		r.turns.Served()
	}
}
