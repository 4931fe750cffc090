package plan

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// calm is how the last pass through the line left things. While they stay so, there is no other, and its holds stand. Most
// sessions only see a job start where it was planned, or join a class whose first job waits.
//
// This is part of the policy and no cache, so it lasts through a rebuild.
type calm struct {
	// valid is false if the pass rested on anything that the print does not cover, such as the host's predicates.
	valid       bool
	print       uint64
	step, until framework.Seconds
	// passes counts the passes.
	passes int
	holds  []*Hold
}

// plain reports whether the plan so far is only promises kept, and the line's jobs can only start or have room held.
func (r *round) plain() bool {
	return !r.prefilter.claims && !r.policy.Observe && len(r.outside) == 0 && len(r.buying) == 0 && len(r.kept) == 0 && len(r.Claims) == 0 && !r.asker.refused &&
		(len(r.Admissions) == 0 || !r.State.Room.KeepsForIdleGPUs())
}

// stayCalm puts the last plan's holds back, if a pass could add nothing.
func (r *round) stayCalm() bool {
	st, c := r.State, &r.calm
	if !c.valid || c.step != st.Step || st.Now >= c.until || c.print != st.Print()+r.line.Print() || !r.plain() || len(r.Holds) > 0 ||
		slices.ContainsFunc(c.holds, func(h *Hold) bool {
			return h.Job.Serial != h.serial || r.records[h.Job.Slot] == nil || h.turn.Class == nil || h.turn.Spare
		}) {
		return false
	}
	for _, h := range c.holds {
		if h.Queue, h.turn.Queue = h.Job.Queue, h.Job.Queue; h.binds {
			st.Hold(&h.Hold)
		}
	}
	r.Holds, c.holds = c.holds, r.Holds
	r.wakeAt(c.until)
	return true
}
