package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/hold"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Hold is room that a plan keeps from the jobs whose turns come later.
type Hold struct {
	state.Hold
	// Idle is what stands idle for it.
	Idle capacity.GPUs

	// turn is its job's. It has no entry while the job is absent.
	turn order.Turn
	// firm is false if it binds only jobs with lesser rights. strict is true if it lends only to a queue that is owed the room.
	firm, strict bool
	// binds is true if it was put in force. serial is its job's.
	binds  bool
	serial int
}

// holdings is which jobs may still have a hold in a plan. There is one for each type of node, another beside each of those
// whose start is distant, and one more for each queue that is at a bound or has jobs of several priorities.
type holdings struct {
	room *capacity.Room
	// closed has the nodes for which no further job may have a hold.
	closed, zone capacity.Set
	// tries counts the jobs that were considered and got no hold.
	tries int
	// queues has those that have had a hold of their own.
	queues []*state.Queue
	// smallest is the size of the smallest job that waits or usually comes, and mixed is true if those that wait may differ in their rights.
	smallest capacity.Load
	mixed    bool

	// So many more jobs may have a hold beside those whose starts are distant, if they are smaller than the last of those.
	besides int
	distant capacity.Load

	spare  []*Hold
	lifted []lifted
}

func (h *holdings) recycle(holds []*Hold) { h.spare = append(h.spare, holds...) }

func (h *holdings) fresh() *Hold {
	last := len(h.spare) - 1
	if last < 0 {
		return &Hold{}
	}
	next := h.spare[last]
	h.spare, *next = h.spare[:last], Hold{Hold: state.Hold{Placements: next.Placements[:0]}}
	return next
}

func (h *holdings) begin(room *capacity.Room, line *order.Line, smallest capacity.Load) {
	if h.room != room {
		h.room, h.closed, h.zone = room, room.NewSet(), room.NewSet()
	}
	clear(h.closed)
	h.tries, h.besides, h.queues, h.smallest, h.mixed = 0, 0, h.queues[:0], smallest, line.Mixed()
	for gate := range line.Gates {
		h.smallest = min(h.smallest, gate.Size)
	}
}

// mayHold reports whether a class's job could still get a hold, should it not start.
func (r *round) mayHold(c *order.Class) bool {
	h := &r.holds
	first := c.Entries[0]
	if !h.mayNeedOne(c.Gate) || r.tooYoungToHold(first.Job) {
		return false
	}
	if c.Spare {
		return h.mixed && !slices.Contains(h.queues, c.Queue) && first.Need.Level == h.room.Tree.Top() &&
			(r.line.WaitsBelow(c.Queue, c.Priority) || order.RightsOf(r.State, first).Entitlement > 0)
	}
	return !h.closed.Covers(c.Gate.Pod.Eligible) || r.mayHoldBeside(first) || r.mayHoldInQueue(c)
}

// mayNeedOne reports whether smaller jobs could keep taking the room of a gang.
func (h *holdings) mayNeedOne(gate *capacity.Gate) bool { return gate.Size > h.smallest || gate.Gang() }

// open reports whether a gang may still have a hold on nodes.
func (h *holdings) open(gate *capacity.Gate) bool {
	return !h.closed.Covers(gate.Pod.Eligible) || h.hasBeside(gate)
}

func (h *holdings) hasBeside(gate *capacity.Gate) bool { return h.besides > 0 && gate.Size < h.distant }

func (r *round) mayHoldBeside(e *order.Entry) bool {
	return r.holds.hasBeside(e.Need.Gate) && r.State.Step-e.Job.Submitted >= r.policy.Holds.Distant
}

func (r *round) tooYoungToHold(job *state.Job) bool {
	from := job.Submitted + r.policy.HoldAfter
	if r.policy.HoldAfter == 0 || from <= r.State.Now {
		return false
	}
	r.wakeAt(from)
	return true
}

func (r *round) mayHoldInQueue(c *order.Class) bool {
	queue := c.Queue
	return (queue.Account.Bounded() || c.Protected || r.holds.mixed && r.line.WaitsBelow(queue, c.Priority)) && !slices.Contains(r.holds.queues, queue)
}

// hold keeps room for a job that cannot start, if it is the first to want any.
func (r *round) hold(rec *record, turn *order.Turn, verdict place.Verdict) {
	st, h, need := r.State, &r.holds, turn.Need
	if turn.Class == nil || !r.mayHold(turn.Class) || rec.holding.restUntil > st.Now || r.tooYoungToHold(&rec.Job) ||
		slices.ContainsFunc(r.Holds, func(other *Hold) bool { return other.Job == &rec.Job }) {
		return
	}
	if turn.Spare {
		r.holdForSpare(rec, turn)
		return
	}
	first := !h.closed.Covers(need.Gate.Pod.Eligible)
	bounded := verdict == place.OverQuota || rec.Queue.Account.Bounded() && place.Exceeds(&need.Mixes[0], st.Budget(r.budget[:0], &rec.Job, false))
	outranks := h.mixed && r.line.WaitsBelow(rec.Queue, rec.Priority)
	beside := !first && r.mayHoldBeside(turn.Entry)
	if beside {
		h.besides--
		for _, lender := range r.liftLenders(turn, false) {
			defer st.Hold(&lender.Hold.Hold)
		}
	}
	var made *Hold
	if first || beside || bounded || outranks {
		made = r.reserve(rec, turn, hold.Request{Extent: capacity.Extent{Level: need.Level}}, first)
	}
	if made != nil {
		made, rec.holding.lacksNodes = r.narrow(rec, turn, made, first), 0
	} else if first {
		made = r.outlastOutage(rec, turn)
	}
	if made != nil {
		if made.firm = first || beside || bounded; !first && !beside && !outranks {
			made.Placements = made.Placements[:0]
		}
		if rec.peek().order.open {
			made.Quota, made.UserGPUs = nil, 0 // its order has that
		}
		r.impose(made)
	}
	if !first || made != nil {
		h.queues = append(h.queues, rec.Queue)
	}
	switch {
	case !first || made != nil && len(made.Placements) == 0:
	case made != nil:
		if r.close(need.Largest().Pod, made.Placements); made.Start >= st.Step+r.policy.Holds.Distant {
			h.besides, h.distant = h.besides+1, need.Gate.Size
		}
	case r.couldHave(need):
		if h.tries++; h.tries >= r.policy.Holds.Tries {
			h.closed.Union(need.Gate.Pod.Eligible)
		}
	}
}

// holdForSpare keeps room for a pod beyond its job's minimum from jobs with lesser rights, if that room should drain soon.
func (r *round) holdForSpare(rec *record, turn *order.Turn) {
	h := &r.holds
	h.queues = append(h.queues, rec.Queue)
	switch made := r.reserve(rec, turn, hold.Request{Extent: capacity.Extent{Level: turn.Need.Level}}, false); {
	case made == nil:
	case made.Start >= r.State.Step+r.policy.Holds.Distant:
		h.spare = append(h.spare, made)
	default:
		r.impose(r.narrow(rec, turn, made, false))
	}
}

// outlastOutage returns what is left of a job's last hold, for a while after too few nodes have been open for it, or nil.
func (r *round) outlastOutage(rec *record, turn *order.Turn) *Hold {
	st, m := r.State, &rec.holding
	if !m.held || len(m.placements) == 0 || r.couldHave(turn.Need) {
		return nil
	}
	if m.lacksNodes == 0 {
		m.lacksNodes = st.Now + 1
	}
	until := m.lacksNodes + r.policy.StaleAfter
	if st.Now >= until {
		return nil
	}
	r.wakeAt(until)
	h := r.holds.fresh()
	h.Job, h.Queue, h.turn, h.Placements = &rec.Job, rec.Queue, *turn, append(h.Placements, m.placements...)
	h.Start, h.Declared = max(m.start, st.Step), m.declared
	return h
}

// couldHave reports whether enough nodes are open for a gang ever to have a hold, as things stand.
func (r *round) couldHave(need *capacity.Need) bool {
	room := r.State.Room
	return room.Open.Covers(need.Gate.Pod.Eligible)
}

// close ends the holds on the types of node that some placements are on, as far as the pod could use those.
func (r *round) close(pod *capacity.Pod, placements []capacity.Placement) {
	h, last := &r.holds, -1
	for _, p := range placements {
		if t := h.room.Nodes[p.Node].Type; t != last && p.Pod == pod {
			h.zone.Intersect(h.room.Types[t].Nodes, pod.Mask.Allowed)
			h.closed.Union(h.zone)
			last = t
		}
	}
}

// reserve fills in a request for a job, and returns a hold that is not yet in force, or nil. That of the first job to want one keeps
// off the closed nodes.
func (r *round) reserve(rec *record, turn *order.Turn, request hold.Request, first bool) *Hold {
	h := &r.holds
	if copy(h.zone, h.room.All); first {
		h.zone.Subtract(h.closed)
	}
	for _, other := range r.Holds {
		for _, p := range other.Placements {
			h.zone.Put(p.Node, h.zone.Has(p.Node) && !other.InForce)
		}
	}
	request.Job, request.Need, request.Zone, request.Before = &rec.Job, turn.Need, h.zone, rec.holding.placements
	if rec.Pending > 0 {
		request.Accept = r.asker.about(&rec.Job, true)
	}
	// A gang that needs its pool's last nodes too would never start if other jobs could keep buying those.
	if len(h.room.Groups) > 0 && !rec.peek().order.open {
		defer r.State.Rollback(r.State.Checkpoint())
		request.Accept = r.openForSale(turn.Need, r.sellers(rec, turn.Need), request.Accept)
	}
	made := h.fresh()
	if made.turn = *turn; r.reserver.Reserve(&made.Hold, &request) {
		return made
	}
	h.spare = append(h.spare, made)
	return nil
}

// impose adds a hold to the plan, and puts it in force if it could bind anyone.
func (r *round) impose(h *Hold) {
	room := r.State.Room
	if h.Job != nil {
		h.serial = h.Job.Serial
	}
	if r.Holds = append(r.Holds, h); !h.firm && !r.holds.mixed {
		return
	}
	h.binds = true
	free := func(sign capacity.GPUs) {
		for i, p := range h.Placements {
			if (i == 0 || h.Placements[i-1].Node != p.Node) && (sign > 0 || !room.Overfull(p.Node)) {
				h.Idle += sign * room.FreeGPUs(p.Node)
			}
		}
	}
	free(1)
	r.State.Hold(&h.Hold)
	free(-1)
}

// holdFirmly keeps some room, and the quota for it, from every job but those that are owed it.
func (r *round) holdFirmly(job *state.Job, queue *state.Queue, placements []capacity.Placement, start framework.Seconds) *Hold {
	h := r.holds.fresh()
	h.Job, h.Queue, h.Placements, h.Start, h.Declared = job, queue, append(h.Placements, placements...), start, true
	if h.firm, h.strict = true, true; queue.Account.Bounded() {
		h.Quota = r.State.Quota.AmountOf(placements)
	}
	r.impose(h)
	return h
}

// holdThese keeps the room that a job will claim in a little while.
func (r *round) holdThese(rec *record, turn *order.Turn, placements []capacity.Placement, start framework.Seconds) {
	h := r.holdFirmly(&rec.Job, rec.Queue, placements, start)
	h.turn, h.strict = *turn, false
}
