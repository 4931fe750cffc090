package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/evict"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/hold"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Planner makes one plan after another. For each, call Advance; Rebuild if the cluster or a queue has changed; State.SetNode, Set and
// Remove for what has, or after a Rebuild for everything; and Make.
type Planner struct {
	// State is nil until the first Rebuild. Between Make and Advance it has the plan's verbs applied.
	State *state.State

	policy  *policy.Policy
	history *history.History
	tools
	memory
	round round
}

// tools is what lasts as long as one state.
type tools struct {
	line     *order.Line
	placer   *place.Placer
	reserver *hold.Reserver
	chooser  *evict.Chooser
	limits   *feasibility
}

// memory is what outlasts a state.
type memory struct {
	// records has each job's by its slot, and nil in a slot that is free.
	records []*record
	// free has records to use again, and gone those that may be once the state has settled.
	free, gone []*record
	// attended lists the jobs that are planned before the line, and holders those that had a hold in the last plan.
	attended, holders []*record
	kept              []*kept
	// queues has copies of the state's.
	queues  []framework.Queue
	mix     place.Mix
	passing order.Passing
	// arrived has, by their positions, when the groups' nodes came. nodeChanges counts the changes to the set of nodes.
	arrived     []framework.Seconds
	nodeChanges int
	// outside has the jobs that wait outside a trial.
	outside map[*record]bool
	// surveyed is false until the history has been told of the jobs that ran when the planner began.
	surveyed bool
	serials  int
}

// New returns a planner that learns into, and from, the history.
func New(p *policy.Policy, past *history.History) *Planner {
	return &Planner{policy: p, history: past}
}

// Advance takes back the last plan's verbs, since what the host carried out comes back as facts, and sets the clock.
func (p *Planner) Advance(now framework.Seconds) {
	st := p.State
	if st == nil {
		p.history.Advance(policy.StepOf(now))
		return
	}
	st.Rollback(0)
	p.round.clear()
	for _, r := range p.holders {
		r.holding.idled += r.holding.idle * int64(now-st.Now)
	}
	if st.Advance(now) {
		p.line.BeginStep()
		p.reviewHolds()
	}
}

// Rebuild begins a new state, in which every node and job must be set again, or removed.
func (p *Planner) Rebuild(cluster *capacity.Cluster, queues []*framework.Queue, now framework.Seconds, warn func(string)) {
	var from *capacity.Cluster
	if p.State != nil {
		from = p.State.Room.Cluster
	}
	st := state.New(cluster, queues, p.history, p.policy, now, warn)
	limits := p.limits
	if p.State = st; cluster != from {
		limits = newFeasibility(cluster)
		p.noteArrivals(from)
		p.round.calm.valid = false
	}
	if !p.RenewQueues(queues) {
		p.queues, p.round.calm.valid = nil, false
		for _, queue := range queues {
			p.queues = append(p.queues, framework.Queue{Name: queue.Name, Closed: queue.Closed, Annotations: maps.Clone(queue.Annotations), Spec: *queue.Spec.DeepCopy()})
		}
	}
	limits.forgetQueues()
	line, placer := order.NewLine(st, &p.passing), place.New(st.Room, &p.mix)
	p.tools = tools{line, placer, hold.NewReserver(st), evict.NewChooser(st, line, placer), limits}
	p.attended = p.attended[:0]

	carry := func(placements []capacity.Placement) []capacity.Placement { return placements }
	if cluster != from && from != nil {
		index := cluster.Index()
		carry = func(placements []capacity.Placement) []capacity.Placement {
			return cluster.Carry(placements, from, index)
		}
	}
	for _, r := range p.records {
		if r != nil {
			r.carry(carry, cluster != from)
			st.Adopt(&r.Job)
		}
	}
	for _, k := range p.kept {
		k.placements = carry(k.placements)
	}
}

// RenewQueues puts a later session's queues in the place of those of the last Rebuild. It returns false, and does nothing, if any
// has changed.
func (p *Planner) RenewQueues(queues []*framework.Queue) bool {
	if !slices.EqualFunc(p.queues, queues, func(a framework.Queue, b *framework.Queue) bool {
		return a.Name == b.Name && a.Closed == b.Closed && maps.Equal(a.Annotations, b.Annotations) && equality.Semantic.DeepEqual(&a.Spec, &b.Spec)
	}) {
		return false
	}
	for i, queue := range queues {
		p.State.Quota.Accounts[i].Queue = queue
	}
	return true
}

// NewJob returns a job that Set has yet to be told of.
func (p *Planner) NewJob() *state.Job {
	if len(p.free) == 0 {
		block := make([]record, min(1+len(p.records), 256))
		for i := range block {
			block[i].Slot = len(p.records) + len(block) - 1 - i
			p.free = append(p.free, &block[i])
		}
		p.records = append(p.records, make([]*record, len(block))...)
	}
	r := p.free[len(p.free)-1]
	p.free, p.records[r.Slot] = p.free[:len(p.free)-1], r
	p.serials++
	r.Serial = p.serials
	return &r.Job
}

// Set brings a job up to date. The nodes must be so already.
func (p *Planner) Set(job *state.Job, source *framework.Job, pods state.Pods) {
	r := p.records[job.Slot]
	// A host that lists every job in every session mostly lists them as they were.
	if r.Need != pods.Need || r.Pending != pods.Pending || r.Submitted != source.Submitted || r.Limit != source.TimeLimit {
		p.line.Remove(&r.entry)
	}
	p.unfileOutOfLine(r)
	fresh := job.Source == nil
	if job.Running {
		p.noteOutage(r, pods.Placed)
	}
	if job.ClaimsSince != 0 && capacity.PodsIn(pods.Placed) > capacity.PodsIn(r.before) {
		job.ClaimsSince = 0
	}
	if len(r.peek().claimed) > 0 {
		r.useClaimed(pods.Placed)
	}
	p.State.Set(job, source, pods)
	if fresh && p.State.Room.SharesCards && source.Shape != nil {
		p.mix.See(p.State.Room.Need(source.Shape))
	}
	if r.before = pods.Placed; fresh && pods.Nominated != nil && !job.Outside {
		p.takeOverClaim(r)
	}
	p.file(r)
}

// Remove takes a job away for good.
func (p *Planner) Remove(job *state.Job) {
	r := p.records[job.Slot]
	p.unfile(r)
	if job.Running {
		p.noteOutage(r, nil)
	}
	if r.holding.held {
		p.holders = slices.DeleteFunc(p.holders, func(other *record) bool { return other == r })
	}
	for _, k := range p.kept {
		if k.job == r {
			k.job = nil
		}
	}
	p.State.Remove(job)
	p.records[job.Slot], p.gone = nil, append(p.gone, r)
}

// Jobs yields every job, in no order.
func (p *Planner) Jobs(yield func(*state.Job) bool) {
	for _, r := range p.records {
		if r != nil && !yield(&r.Job) {
			return
		}
	}
}

// settle ends a batch of facts.
func (p *Planner) settle() {
	if !p.surveyed {
		p.surveyed = true
		p.history.Resurvey()
		p.history.Advance(p.State.Step)
		p.line.Reband(p.history.Rebanded)
		p.passing.Survey(p.State)
	}
	p.mix.Publish()
	p.State.Settle()
	for _, r := range p.gone {
		*r = record{Job: state.Job{Slot: r.Slot}}
	}
	p.free, p.gone = append(p.free, p.gone...), p.gone[:0]
}

// Restored tells the planner that its history has been replaced. It must be rebuilt before its next plan.
func (p *Planner) Restored() {
	p.round.calm.valid = false
	for job := range p.Jobs {
		if was := p.history.Evictions.Of(job.Source); job.Running && job.Lender == (history.Owner{}) {
			job.Lender, job.Paused = was.Lender, max(job.Paused, was.Paused)
		}
	}
}
