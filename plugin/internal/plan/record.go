package plan

import (
	"iter"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// record is a job, and what a snapshot does not say of it. A restart of the scheduler loses that, at the cost of a timer
// starting again or a placement being made afresh.
//
// A job that lacks its minimum is in one of three places: attended, if it is admitted, partly placed or backing off; in line;
// or parked, if no turn could help it. One that has ordered nodes is both attended and in line.
type record struct {
	state.Job
	entry  order.Entry
	spares []*order.Entry
	// attended is true while it is in memory.attended.
	attended bool
	// before is where it was placed when it was last set.
	before []capacity.Placement

	promise promise
	holding holding
	// rare is nil until any of it is needed.
	rare *rare

	// admission is its part of the present plan, or nil.
	admission *Admission
}

// rare is what few jobs ever have.
type rare struct {
	backOff backOff
	order   purchase
	// claimed is where others were evicted for its spare pods, which is kept for those until claimedUntil.
	claimed      []capacity.Placement
	claimedUntil framework.Seconds
	// victimsLeave is when the grace periods of its last victims end.
	victimsLeave framework.Seconds
	// short is true while it has pods placed and too few of them, which began at shortSince.
	short      bool
	shortSince framework.Seconds
	// searchAfter puts off a search for victims that was costly and failed.
	searchAfter framework.Seconds
	// nominatedUntil is how long the nodes that a stock action nominated are kept for a job outside a trial.
	nominatedUntil framework.Seconds
}

// none stands in where a record has nothing rare. It is never written.
var none rare

func (r *record) peek() *rare {
	if r.rare == nil {
		return &none
	}
	return r.rare
}

func (r *record) edit() *rare {
	if r.rare == nil {
		r.rare = &rare{}
	}
	return r.rare
}

// carry readies the record for a new state, whose cluster may differ.
func (r *record) carry(carry func([]capacity.Placement) []capacity.Placement, differs bool) {
	r.entry, r.spares, r.attended = order.Entry{}, nil, false
	if !differs {
		return
	}
	r.before, r.promise.placements, r.holding.placements = carry(r.before), carry(r.promise.placements), carry(r.holding.placements)
	if rare := r.rare; rare != nil {
		rare.claimed, rare.backOff.tried, rare.order.existing = carry(rare.claimed), carry(rare.backOff.tried), carry(rare.order.existing)
	}
}

// unfile takes a job out of wherever it waits.
func (p *Planner) unfile(r *record) {
	p.line.Remove(&r.entry)
	p.unfileOutOfLine(r)
}

// unfileOutOfLine is unfile, but leaves the job's minimum in line.
func (p *Planner) unfileOutOfLine(r *record) {
	if r.Outside {
		delete(p.outside, r)
	}
	for _, e := range r.spares {
		p.line.Remove(e)
	}
	if r.spares = nil; r.attended {
		at := len(p.attended) - 1
		for p.attended[at] != r {
			at--
		}
		p.attended, r.attended = slices.Delete(p.attended, at, at+1), false
	}
}

// file puts a job where the plan will find it.
func (p *Planner) file(r *record) {
	st, source, inLine := p.State, r.Source, false
	r.entry.Job, r.entry.Need = &r.Job, r.Need
	if !r.Voted && r.Nominated == nil {
		r.promise.withdrawn = false
	}
	if short := r.Need != nil && len(r.Placed) > 0; short != r.peek().short {
		r.edit().short, r.edit().shortSince = short, st.Now
	}
	if r.Need == nil || source.Blocked != "" || r.Outside {
		if r.promise = (promise{}); r.rare != nil {
			r.rare.backOff, r.rare.order.open = backOff{}, false
		}
	}
	switch {
	case source.Blocked != "" || p.restarting(r):
	case r.Outside:
		p.fileOutside(r)
	case r.Need == nil:
		if p.addSpares(r); len(r.spares) == 0 && r.rare != nil {
			r.rare.claimed = nil
		}
		r.attended = len(r.peek().claimed) > 0
	case len(r.Placed) > 0 || r.peek().backOff.until > st.Now || p.promised(r):
		r.attended = true
	case r.Queue.Account.Fault != "" || p.limits.never(st, &r.Job, r.Need):
	case p.guessed(r):
		r.attended = true
	default:
		p.line.Add(&r.entry, false)
		p.noteReturn(r)
		r.attended, inLine = r.peek().order.open, true
	}
	if !inLine {
		p.line.Remove(&r.entry)
	}
	if r.attended {
		p.attended = append(p.attended, r)
	}
}

func (p *Planner) refile(r *record) {
	p.unfile(r)
	p.file(r)
}

// restarting reports whether a job's next pods, and perhaps its next PodGroup, are made only once its last pods have left.
func (*Planner) restarting(r *record) bool {
	return r.Leaving > 0 && len(r.Placed) == 0 && r.Need != nil && r.Pending < max(1, r.Need.Pods)
}

// promised reports whether a job has been admitted, by this planner or before it began.
func (p *Planner) promised(r *record) bool {
	if p.policy.Observe || r.peek().order.open {
		return false
	}
	return r.promise.made || (r.Voted || r.Nominated != nil) && !r.promise.withdrawn && r.Need.Gate != nil
}

// guessed reports whether a job's shape is only a guess that cannot be right. It is admitted, so that its pods show.
func (p *Planner) guessed(r *record) bool {
	return r.Need.Shape.Guess && r.Need.Gate != nil && !p.limits.fits(r.Need)
}

// addSpares puts in line the pods that a job has beyond its minimum, role by role, or sub-group by sub-group.
func (p *Planner) addSpares(r *record) {
	if r.Spares == nil || r.spares != nil || r.Queue.Account.Fault != "" {
		return
	}
	for need := range r.spareNeeds(p.State.Room.Cluster) {
		if !p.limits.never(p.State, &r.Job, need) {
			e := &order.Entry{Job: &r.Job, Need: need}
			r.spares = append(r.spares, e)
			p.line.Add(e, true)
		}
	}
}

// spareNeeds yields what the job could take next, beyond its minimum and what the plan has placed.
func (r *record) spareNeeds(cluster *capacity.Cluster) iter.Seq[*capacity.Need] {
	return func(yield func(*capacity.Need) bool) {
		shape := r.Source.Shape
		if len(shape.Groups) > 0 && r.Spares != nil {
			waiting, beside := slices.Clone(r.Spares), r.beside()
			for _, p := range beside[len(r.Placed):] {
				waiting[p.Role.Index] = max(0, waiting[p.Role.Index]-p.Count)
			}
			slices.Values(cluster.SparesInGroups(shape, beside, waiting))(yield)
			return
		}
		for _, role := range shape.Roles {
			if r.sparesLeft(role) > 0 && !yield(cluster.Spare(shape, role)) {
				return
			}
		}
	}
}

// beside returns a job's pods, placed or planned.
func (r *record) beside() []capacity.Placement {
	if a := r.admission; a != nil {
		return slices.Concat(r.Placed, a.Ready, a.Claimed)
	}
	return r.Placed
}

// sparesLeft returns how many of a role's waiting pods the plan has not yet placed.
func (r *record) sparesLeft(role *framework.Role) int {
	if r.Spares == nil {
		return 0
	}
	left := r.Spares[role.Index]
	if a := r.admission; a != nil {
		for _, placements := range [][]capacity.Placement{a.Ready, a.Claimed} {
			for _, p := range placements {
				if p.Role == role {
					left -= p.Count
				}
			}
		}
	}
	return left
}
