package plan

import (
	"fmt"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/units"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

var _ framework.Explainer = (*Planner)(nil)

// Explain says what the plan did with a job, judged against the room and the quota that the plan left.
func (p *Planner) Explain(job *framework.Job) (framework.Decision, bool) {
	e := p.entries[job]
	switch {
	case e == nil:
		return framework.Decision{}, false
	case job.Shape == nil:
		return refusal(framework.ReasonUnplanned, "waiting: the scheduler has not yet seen the job that owns this PodGroup"), true
	case e.form == nil:
		return framework.Decision{}, false
	case e.ticket != nil:
		return p.explainTicket(e.ticket), true
	case e.restUntil > p.now:
		return refusal(framework.ReasonBackOff, "waiting: was admitted %s and did not start within %s; tries again at %s",
			count(e.tries, "time"), units.FormatSeconds(p.settings.StartTimeout), moment(e.restUntil)), true
	}
	d, known := p.reasons[e.class]
	if !known {
		d = p.explainWait(e)
		if p.reasons == nil {
			p.reasons = map[*class]framework.Decision{}
		}
		if e.class != nil {
			p.reasons[e.class] = d
		}
	}
	if d.Reason != framework.ReasonNever && d.Reason != framework.ReasonQueue {
		p.addOutlook(&d, e)
	}
	return d, true
}

func refusal(reason framework.Reason, format string, args ...any) framework.Decision {
	return framework.Decision{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p *Planner) explainTicket(t *ticket) framework.Decision {
	f := t.entry.form
	d := framework.Decision{Admitted: true, Reason: framework.ReasonAdmitted, Nodes: p.nodesOf(t.seats), Victims: t.victims}
	switch {
	case t.kind == leftToHost && f.shape.Unplannable != "":
		d.Reason, d.Message = framework.ReasonUnplanned, fmt.Sprintf("admitted under its queue's limits; it uses %s, so Volcano places it, and nothing is held or evicted for it", f.shape.Unplannable)
	case t.kind == leftToHost:
		d.Reason, d.Message = framework.ReasonUnplanned, "admitted under its queue's limits; its shape is a guess until its pods exist"
	case t.kind == awaitingNodes:
		d.Reason, d.Message = framework.ReasonFull, fmt.Sprintf("admitted: needs %s, and waits for the autoscaler to add %s nodes", p.describe(f), p.fleet.Pools[f.growable].Model)
	case len(t.victims) > 0:
		d.Reason, d.Message = framework.ReasonEvicting, fmt.Sprintf("admitted: needs %s, for which it evicts from %s", p.describe(f), count(len(t.victims), "job"))
	case t.kind == claiming || t.entry.promise.excused:
		d.Reason, d.Message = framework.ReasonEvicting, fmt.Sprintf("admitted: needs %s, and waits for pods to leave its nodes", p.describe(f))
	default:
		d.Message = fmt.Sprintf("admitted: %s on %s", p.describe(f), count(len(d.Nodes), "node"))
	}
	return d
}

func (p *Planner) nodesOf(seats []place.Seat) []*framework.Node {
	nodes := make([]*framework.Node, len(seats))
	for i, seat := range seats {
		nodes[i] = p.fleet.Nodes[seat.Node]
	}
	slices.SortFunc(nodes, func(a, b *framework.Node) int { return a.Index - b.Index })
	return slices.Compact(nodes)
}

// explainWait finds the one thing that stands in the job's way, looking at the most lasting first.
func (p *Planner) explainWait(e *entry) framework.Decision {
	f, account := e.form, e.queue.account
	if account.Fault != "" {
		return refusal(framework.ReasonQueue, "waiting: %s", account.Fault)
	}
	if !f.possible {
		return refusal(framework.ReasonNever, "never: needs %s at once, and too few are left", count(f.shape.MinAvailable, "pod"))
	}
	if !p.unplanned(f) && f.growable < 0 && p.onEmpty(f) == place.NoRoom {
		return refusal(framework.ReasonNever, "never: %s", p.neverFits(f))
	}
	if shortage := p.neverLimit(e); shortage.Bound != 0 && f.shape.Guess {
		return refusal(framework.ReasonLimit, "waiting: by a guess at its shape, %s", p.describeShortage(shortage))
	} else if shortage.Bound != 0 {
		return refusal(framework.ReasonNever, "never: %s", p.describeShortage(shortage))
	}

	lifted := p.liftHolds(func(*hold) bool { return true })
	defer p.imposeAgain(lifted)
	lifted = slices.DeleteFunc(slices.Clone(lifted), func(h *hold) bool { return h.entry == e })
	if shortage := p.tree.Check(account, p.demand(&f.mixes[0], f.growable), e.protected && f.growable >= 0); shortage.Bound != 0 {
		return refusal(framework.ReasonLimit, "waiting: %s", p.describeShortage(shortage))
	}
	seats, result := p.fit(e, anyPool)
	if result == placed && len(lifted) > 0 {
		at := max(0, slices.IndexFunc(lifted, func(h *hold) bool { return slices.ContainsFunc(seats, h.covers) }))
		return refusal(framework.ReasonHeld, "waiting: needs %s; what is free is held for %s, which should start by %s, and this job is not expected to end by then",
			p.describe(f), title(lifted[at].entry.job), moment(lifted[at].start))
	}
	if result == refused {
		return refusal(framework.ReasonFragments, "waiting: needs %s; the nodes that have room fail another check, such as pod affinity or a volume: %s",
			p.describe(f), p.scratch.refusal.Message())
	}
	if seats, verdict := p.fleet.Fit(&place.Query{Wants: f.mixes[0].wants}); verdict == place.Fits {
		if shortage := p.tree.Check(account, p.sum(p.scratch.amount, seats), e.protected); shortage.Bound != 0 {
			return refusal(framework.ReasonLimit, "waiting: %s", p.describeShortage(shortage))
		}
	}
	return p.explainRoom(f)
}

func (p *Planner) describeShortage(s quota.Shortage) string {
	need, room, queue := p.figure(s.Need, s.Dim), p.figure(s.Room, s.Dim), s.Account.Queue.Name
	switch s.Bound {
	case quota.Guarantee:
		return fmt.Sprintf("needs %s; other queues' guarantees keep %s idle, which leaves %s", need, p.figure(s.Figure, s.Dim), room)
	case quota.Protection:
		return fmt.Sprintf("needs %s; jobs that are not preemptable must stay within the %s that queue %s deserves, which leaves %s", need, p.figure(s.Figure, s.Dim), queue, room)
	}
	return fmt.Sprintf("needs %s; queue %s is limited to %s, which leaves %s", need, queue, p.figure(s.Figure, s.Dim), room)
}

// explainRoom compares the form with what is free on the nodes that it may use. It speaks of the first role that
// lacks room, or else of the largest.
func (p *Planner) explainRoom(f *form) framework.Decision {
	if d, known := p.shortfalls[f]; known {
		return d
	}
	wants := f.mixes[0].wants
	var d framework.Decision
	for i, want := range wants {
		room := p.fleet.Survey(want)
		if i > 0 && room.Seats >= want.Count {
			continue
		}
		if d = refusal(framework.ReasonFragments, "waiting: needs %s; there is room for %d", p.describe(f), room.Seats); len(wants) > 1 {
			d.Message += fmt.Sprintf(" of its %s", count(want.Count, want.Role.Name+" pod"))
		}
		if want.GPUs > 0 {
			d.Message += fmt.Sprintf(" (%s free in all)", count(room.FreeGPUs, p.gpuNoun(f)))
		}
		if room.Lacking >= 0 {
			d.Message += fmt.Sprintf("; %s the %s that a pod needs", count(room.LackingNodes, "node")+map[bool]string{true: " lacks", false: " lack"}[room.LackingNodes == 1],
				p.figure(want.Role.Request[room.Lacking], int(room.Lacking)))
		}
		if room.Closed > 0 {
			d.Message += fmt.Sprintf("; %s cordoned or down", count(room.Closed, "node"))
		}
		if room.FreeGPUs < f.gpus && want.GPUs > 0 || want.GPUs == 0 && room.Seats < want.Count {
			d.Reason = framework.ReasonFull
		}
		if room.Seats < want.Count {
			break
		}
	}
	if p.shortfalls == nil {
		p.shortfalls = map[*form]framework.Decision{}
	}
	p.shortfalls[f] = d
	return d
}

// addOutlook adds who goes before the job, and what is held for it.
func (p *Planner) addOutlook(d *framework.Decision, e *entry) {
	const most = 3
	for _, h := range p.holds {
		if h.entry == e {
			what := "Its queue's quota is held for it"
			if h.keepsNodes {
				d.Nodes = p.nodesOf(h.seats)
				what = count(len(d.Nodes), "node") + " held for it"
			}
			d.ExpectedStart = h.start
			d.Message += fmt.Sprintf(". %s from %s, start expected by %s", what, moment(h.since), moment(h.start))
			return
		}
		if len(d.Ahead) < most && overlap(h.entry.form.pools, e.form.pools) {
			d.Ahead = append(d.Ahead, h.entry.job)
		}
	}
	if e.paused && e.holdAfter > p.now {
		d.Message += fmt.Sprintf(". Its hold is paused until %s, because the held nodes did not drain", moment(e.holdAfter))
	}
	if e.class != nil {
		for _, other := range e.class.jobs[:min(most, len(e.class.jobs))] {
			if len(d.Ahead) < most && compareAge(other, e) < 0 && !slices.Contains(d.Ahead, other.job) {
				d.Ahead = append(d.Ahead, other.job)
			}
		}
	}
}
