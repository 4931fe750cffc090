// Package explain turns what keeps a job waiting into one reason, with numbers. It leaves the state as it finds it.
package explain

import (
	"fmt"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Question is a job that could start some day, and does not now.
type Question struct {
	Job *state.Job
	// Request is how the job was tried, but for its budget.
	Request place.Request
	// Holds are those of the plan.
	Holds []*state.Hold
	// Refusal returns the host's last reason for refusing a node.
	Refusal func() string
	// Moment writes a time.
	Moment func(framework.Seconds) string
}

// Wait finds the one thing that stands in a job's way, looking at the most lasting first. Other jobs' holds are to blame if
// nothing else is.
func Wait(st *state.State, placer *place.Placer, q Question) framework.Decision {
	defer st.Rollback(st.Checkpoint())
	var others []*state.Hold
	for _, h := range q.Holds {
		if h.InForce && h.Job != q.Job {
			others = append(others, h)
		}
		st.Lift(h)
	}
	c, request, need := st.Room.Cluster, q.Request, q.Request.Need
	if text := overBound(st, q.Job, need, nil, false); text != "" {
		return Refusal(framework.ReasonLimit, "waiting: %s", text)
	}
	request.Budget = st.Budget(nil, q.Job, false)
	placements, verdict := placer.Fit(&request)
	switch {
	case verdict == place.Fits && len(others) > 0:
		return held(c, q, others, placements)
	case verdict == place.Fits:
		return Refusal(framework.ReasonFull, "waiting: needs %s, and jobs ahead of it need the same resources", Needs(c, need))
	case verdict == place.Refused && q.Refusal() != "":
		return Refusal(framework.ReasonFragments, "waiting: needs %s; the nodes that have room fail a predicate: %s", Needs(c, need), q.Refusal())
	}
	request.Budget, request.Owed = nil, nil
	if placements, verdict := placer.Fit(&request); verdict == place.Fits {
		if text := overBound(st, q.Job, need, placements, false); text != "" {
			return Refusal(framework.ReasonLimit, "waiting: %s", text)
		}
	}
	return room(st.Room, need, request.Beside)
}

// overBound names the bound that refuses the placements, or with none a gang wherever it landed. It returns "" if none does.
func overBound(st *state.State, job *state.Job, need *capacity.Need, placements []capacity.Placement, empty bool) string {
	for _, bound := range st.Bounds(nil, job, empty) {
		amount := max(need.Mixes[0].Least(bound.Measure), bound.Measure.Sum(placements))
		switch floor := st.StartingFloor(job, bound.Measure, empty); {
		case floor > max(amount, bound.Left):
			return fmt.Sprintf("its minResources ask for %s, and queue %s has less than that left of its %s",
				bound.Measure.Format(floor), bound.Account.Queue.Name, bound.Measure.Format(bound.Figure))
		case amount > max(0, bound.Left):
			return shortage(bound, amount)
		}
	}
	return ""
}

// held names the hold that has the room which the job would take, or else one that has its quota.
func held(c *capacity.Cluster, q Question, holds []*state.Hold, placements []capacity.Placement) framework.Decision {
	what, at := "the free capacity", slices.IndexFunc(holds, func(h *state.Hold) bool {
		return slices.ContainsFunc(h.Placements, func(kept capacity.Placement) bool {
			return slices.ContainsFunc(placements, func(p capacity.Placement) bool { return p.Node == kept.Node })
		})
	})
	if at < 0 {
		what, at = "the rest of its queue's quota", max(0, slices.IndexFunc(holds, func(h *state.Hold) bool { return h.Quota != nil || h.UserGPUs > 0 }))
	}
	needs := Needs(c, q.Request.Need)
	if holds[at].Job == nil {
		return Refusal(framework.ReasonHeld, "waiting: needs %s; %s is held for a job that is restarting", needs, what)
	}
	return Refusal(framework.ReasonHeld, "waiting: needs %s; %s is held for %s, and this job is not expected to end by %s, when that should be free",
		needs, what, Title(holds[at].Job.Source), q.Moment(holds[at].Start))
}
