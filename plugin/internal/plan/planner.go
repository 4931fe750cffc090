// Package plan decides, once a session, which waiting jobs start, where, at whose cost, and what is held for the rest.
package plan

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// Planner keeps the indexes and the memory that plans are made from. Call Plan when a session opens; until the next
// call, the other methods answer from that plan.
//
// A plan is made by trial moves on the fleet and the quota tree. They stay in place for the session, so that reasons
// and the jobs left to the host are judged against them, and the next plan begins by undoing them.
type Planner struct {
	settings Settings
	history  *history.History

	ssn    framework.Session
	now    framework.Seconds
	step   framework.Seconds // the start of the step that now is in; estimates are made as of then
	wake   framework.Seconds
	serial int // counts plans
	// version counts the changes to the fleet that outlast a trial.
	version int

	cluster
	line  line
	sizes sizes
	// known has the entries by identity, while every session is a rebuild.
	known   map[identity]*entry
	cohorts map[history.Kind]*cohort
	// overdueAt is the step in which an overdue job was last looked for.
	overdueAt framework.Seconds
	// anyJob is how long jobs run on this cluster.
	anyJob history.Curve
	// begunAt is the last step that was begun, if any was.
	begun   bool
	begunAt framework.Seconds
	// terms counts the forecasts that have changed what a hold lends.
	terms     int
	evictions evictionLog
	moves     []move

	// This session's plan.
	tickets []*ticket
	holds   []*hold
	claims  []framework.Claim
	doomed  []*victim
	touched []int // nodes that trial moves changed
	// heldPools lists the pools in which a job has nodes held.
	heldPools []int
	// searched counts the candidates for eviction that this plan has looked at.
	searched int
	// claimWaits is true once a claim of this plan has to wait for its claimant's pods.
	claimWaits bool
	// explaining is true while the host's predicates are asked in order to give a reason. The plan's own must then pass.
	explaining bool
	// reasons and shortfalls remember explanations.
	reasons    map[*class]framework.Decision
	shortfalls map[*form]framework.Decision

	scratch scratch
}

// scratch is space that one plan after another reuses.
type scratch struct {
	amount       quota.Amount
	room, owed   []int64
	query        place.Query
	asking       *entry      // the job that query.Accept speaks for
	refused      bool        // the host has refused it a node
	refusal      *fwk.Status // the last such refusal
	hopeful      bool        // a refusal that an eviction could cure does not count
	barred       []int       // nodes on which it does count, since the eviction was tried
	tooYoung     bool        // the minimum run time has kept a job from being a candidate
	accept       func(*framework.Role, int) bool
	entries      []*entry
	before       []*hold
	queues       []*queue
	tickets      []*ticket
	ended, begun []*entry
	counts       []int
}

// New returns a planner that learns into, and from, the history.
func New(settings Settings, past *history.History) *Planner {
	p := &Planner{settings: settings, history: past}
	p.scratch.accept = p.hostAccepts
	return p
}

// Plan makes the session's plan.
func (p *Planner) Plan(ssn framework.Session) {
	p.ssn, p.now, p.wake = ssn, ssn.Now(), framework.Forever
	p.step = history.StepOf(p.now)
	p.serial++
	p.version++

	p.beginStep()
	p.undo()
	p.read(ssn.Changes())
	p.keepPromises()
	p.serveLine()
	p.growElastic()
	p.clearStale()
	p.finish()

	if len(p.calendar.endings) > 0 {
		p.wakeAt(p.step + history.Step)
	}
	if p.wake < framework.Forever {
		ssn.WakeAt(p.wake)
	}
}

func (p *Planner) wakeAt(t framework.Seconds) { p.wake = min(p.wake, max(t, p.now+1)) }

// undo takes back the last plan's trial moves. What the host carried out comes back as changes.
func (p *Planner) undo() {
	for _, h := range p.holds {
		p.lift(h)
		h.entry.queue.holds = h.entry.queue.holds[:0]
	}
	for _, t := range p.tickets {
		t.entry.ticket = nil
		if e := t.entry; e.form != nil && e.positions[inPromised] == 0 {
			p.enlist(e)
		}
		p.tree.Charge(t.entry.queue.account, t.charge, t.entry.protected, -1)
	}
	for _, v := range p.doomed {
		v.entry.doomed, v.entry.thinned = false, nil
	}
	p.releaseMoves()
	p.scratch.tickets = append(p.scratch.tickets, p.tickets...)
	p.scratch.before = append(p.scratch.before[:0], p.holds...)
	p.tickets, p.holds, p.claims, p.doomed = p.tickets[:0], p.holds[:0], nil, nil
	p.heldPools = p.heldPools[:0]
	p.searched, p.claimWaits, p.reasons, p.shortfalls = 0, false, nil, nil
}

// finish readies the plan for the hooks.
func (p *Planner) finish() {
	p.dropLostHolds()
	for _, t := range p.tickets {
		t.open(p)
	}
}

// Forget drops everything but the history, for a planner whose state can no longer be trusted.
func (p *Planner) Forget() {
	p.history.Idle(p.now)
	*p = Planner{settings: p.settings, history: p.history, evictions: p.evictions}
	p.scratch.accept = p.hostAccepts
}

// GPUs returns the model and the number of a placed task's GPUs.
func (p *Planner) GPUs(task *framework.Task) (string, int64) {
	if p.fleet == nil || task.Node == nil {
		return "", 0
	}
	return p.fleet.Pools[p.fleet.PoolOf(task.Node.Index)].Model, p.fleet.GPUs(task.Role.Request)
}
