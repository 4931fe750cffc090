package mirror_test

import (
	"slices"
	"testing"

	"github.com/gpuqueue/gpuqueue/internal/must"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/fixture"
)

// Each job has three pods, and a minimum of two.
func TestWhatAJobsPodsComeTo(t *testing.T) {
	type pods struct{ Placed, Lacks, Pending, Leaving int }
	const waits, runs, leaves, done = framework.Pending, framework.Running, framework.Releasing, framework.Succeeded
	for name, c := range map[string]struct {
		statuses [3]framework.TaskStatus
		blocked  string
		want     pods
	}{
		"none has a node":              {statuses: [3]framework.TaskStatus{waits, waits, waits}, want: pods{Lacks: 2, Pending: 3}},
		"it has its minimum":           {statuses: [3]framework.TaskStatus{runs, runs, waits}, want: pods{Placed: 2, Pending: 1}},
		"it is losing a pod":           {statuses: [3]framework.TaskStatus{runs, leaves, waits}, want: pods{Placed: 1, Lacks: 1, Pending: 1, Leaving: 1}},
		"a pod that succeeded counts":  {statuses: [3]framework.TaskStatus{runs, done, waits}, want: pods{Placed: 1, Pending: 1}},
		"its last pod is no spare one": {statuses: [3]framework.TaskStatus{done, done, waits}, want: pods{Lacks: 1, Pending: 1}},
		"its pods are gated":           {statuses: [3]framework.TaskStatus{waits, waits, waits}, blocked: "gated", want: pods{Pending: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			h := fixture.New(t, nil, "H100")
			source := fixture.WithPods(h.Submit("job", "a", 3, 1))
			source.Shape.MinAvailable, source.Blocked = 2, c.blocked
			for i, status := range c.statuses {
				if status != waits {
					source.Tasks[i].Move(status, h.Nodes[0])
				}
			}
			job := h.Read().Job(source)
			got := pods{Placed: capacity.PodsIn(job.Placed), Pending: job.Pending, Leaving: job.Leaving}
			if job.Need != nil {
				got.Lacks = job.Need.Pods
			}
			must.Equal(t, c.want, got)
		})
	}
}

func TestAJobIsForgottenWhenItGoesAndNewWhenItRestarts(t *testing.T) {
	h := fixture.New(t, nil, "H100")
	stays, goes, restarts := h.Run("stays", "a", 1, 0), h.Run("goes", "a", 2, 0), h.Submit("restarts", "a", 1, 8)
	p := h.Read()
	serials := []int{p.Job(stays).Serial, p.Job(restarts).Serial}
	h.Remove(goes)
	restarts.Created++
	p.Read(h.Open())
	must.Equal(t, []bool{true, true, false}, []bool{p.Job(goes) == nil, p.Job(stays).Serial == serials[0], p.Job(restarts).Serial == serials[1]})
	must.Equal(t, "7", p.State.Room.FreeGPUs(0).String())
}

func TestAnotherSchedulersPodTakesRoomAndNoQuota(t *testing.T) {
	h := fixture.New(t, nil, "H100")
	(&framework.Task{Role: &framework.Role{Request: h.Amounts(3, 1, 1)}}).Move(framework.Running, h.Nodes[0])
	st := h.Read().State
	must.Equal(t, []string{"5", "5"}, []string{st.Room.FreeGPUs(0).String(), st.Quota.AllUsable().String()})
}

// A cluster's host makes every object anew for each session.
func TestAWholeSnapshotKeepsTheStateAndBringsEveryChange(t *testing.T) {
	h := fixture.New(t, nil, "H100")
	h.Queue("a").Spec.Capability, h.Queue("b").Spec.Parent = fixture.GPUs(8), "missing"
	running, waiting := h.Run("running", "a", 1, 0), h.Submit("waiting", "a", 1, 8)
	p := h.Read()
	st, account, warnings := p.State, p.Job(running).Queue.Account, h.Warnings

	queue, edited := *running.Queue, *running
	edited.Queue, edited.MinResources = &queue, h.Names.Convert(fixture.GPUs(4))
	h.Queues[queue.Index], h.Jobs[0], h.Warnings = &queue, &edited, nil
	waiting.Queue = &queue
	p.Read(h.Open())
	must.Equal(t, []bool{true, true, true}, []bool{p.State == st, account.Queue == &queue, p.Job(&edited) != nil})
	must.Equal(t, []bool{true, true}, []bool{len(warnings) > 0, slices.Equal(warnings, h.Warnings)})
	must.Equal(t, int64(4*capacity.Card), p.State.Budget(nil, p.Job(waiting), false)[0].Amount)

	queue.Spec.Capability = fixture.GPUs(6)
	p.Read(h.Open())
	must.Equal(t, int64(2*capacity.Card), p.State.Budget(nil, p.Job(waiting), false)[0].Amount)
}
