package hold_test

import (
	"slices"
	"testing"

	"github.com/gpuqueue/gpuqueue/internal/must"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/fixture"
	"github.com/gpuqueue/gpuqueue/plugin/internal/hold"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// draining has a full node for each number of hours, whose job's time limit ends then.
func draining(t *testing.T, hours ...framework.Seconds) *fixture.Host {
	h := fixture.New(t, nil, slices.Repeat([]string{"H100"}, len(hours))...)
	for node, end := range hours {
		if end > 0 {
			h.Run(h.Nodes[node].Name, "b", 8, node).TimeLimit = end * framework.Hour
		}
	}
	return h
}

// reserve returns nil if nothing is held. The job had the nodes of before in the last plan.
func reserve(p fixture.Planner, source *framework.Job, before ...int) *state.Hold {
	job, held := p.Job(source), &state.Hold{}
	if !hold.NewReserver(p.State).Reserve(held, &hold.Request{Job: job, Need: job.Need, Zone: p.State.Room.All, Before: p.On(job, before...)}) {
		return nil
	}
	return held
}

func nodesOf(h *state.Hold) []int { return slices.Sorted(slices.Values(fixture.Where(h.Placements))) }

func TestTheNodesThatDrainFirstAreHeld(t *testing.T) {
	h := draining(t, 9, 0, 3, 5)
	gang := h.Submit("gang", "a", 2, 8)
	p := h.Read()
	held := reserve(p, gang)
	must.Equal(t, []int{1, 2}, nodesOf(held))
	must.Equal(t, 3*framework.Hour, held.Start)
	must.Equal(t, []bool{true, false}, []bool{held.Declared, held.InForce})
	must.Equal(t, "8", p.State.Room.FreeGPUs(1).String())
}

func TestAHoldMovesOnlyToANodeThatDrainsMuchSooner(t *testing.T) {
	h := draining(t, 10, 11, 40)
	gang := h.Submit("gang", "a", 1, 8)
	must.Equal(t, []int{1}, nodesOf(reserve(h.Read(), gang, 1)))
	must.Equal(t, []int{0}, nodesOf(reserve(h.Read(), gang, 2)))
}

func TestNothingIsHeldThatWouldNotHelp(t *testing.T) {
	h := draining(t, 0, 3)
	fits, never := h.Submit("fits", "a", 1, 8), h.Submit("never", "a", 3, 8)
	must.Equal(t, []bool{true, true}, []bool{reserve(h.Read(), fits) == nil, reserve(h.Read(), never) == nil})
}

func TestOnlyQuotaIsHeldWhereOnlyQuotaIsShort(t *testing.T) {
	h := draining(t, 6, 0, 0)
	h.Queue("b").Spec.Capability = fixture.GPUs(16)
	gang := h.Submit("gang", "b", 2, 8)
	held := reserve(h.Read(), gang)
	must.Equal(t, []bool{true, true}, []bool{len(held.Placements) == 0, held.Quota != nil})
	must.Equal(t, 6*framework.Hour, held.Start)
}

func TestHeldNodesAreLentToJobsThatEndInTime(t *testing.T) {
	h := draining(t, 0, 2)
	gang, short, long := h.Submit("gang", "a", 2, 8), h.Submit("short", "a", 1, 1), h.Submit("long", "a", 1, 1)
	short.TimeLimit, long.TimeLimit = framework.Hour, 7*framework.Day
	p := h.Read()
	held := reserve(p, gang)
	for job, want := range map[*framework.Job]bool{short: true, long: false} {
		turn := p.TurnOf(p.Job(job))
		must.Equal(t, want, hold.EndsInTime(p.State, held, 0, &turn, false))
	}
}
