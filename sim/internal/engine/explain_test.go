package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

func TestReasonsUnderStockPlugins(t *testing.T) {
	const cluster = "scheduler: default\nuntil: 1m\nnodes: [{name: n, count: 2, gpus: 8}]\n"
	for want, jobs := range map[string]string{
		"never: needs 1 pod of 9 nvidia.com/gpu, 1 CPU, 1Gi; the 2 nodes that it accepts have room for 0 even when empty": "jobs: [{name: z, gpus: 9, duration: 1h}]",
		"needs 1 pod of 6 nvidia.com/gpu, 1 CPU, 1Gi; the 2 nodes that it accepts have room for 0 (6 GPUs free in all)": `
jobs: [{name: a, replicas: 2, gpus: 5, duration: 1h}, {name: z, gpus: 6, duration: 1h}]`,
		"the cluster has room to admit 3.2 nvidia.com/gpu, of which 0 is taken, and the job needs 4 (overcommit)": `
jobs: [{name: a, replicas: 2, gpus: 8, duration: 1h}, {name: z, submit: 9, gpus: 4, duration: 1h}]`,
		`queue "q" may admit 6 nvidia.com/gpu, of which 4 is taken, and the job needs 4 (proportion)`: `
queues: [{name: q, capability: {nvidia.com/gpu: 6}}]
jobs: [{name: a, count: 3, queue: q, gpus: 4, duration: 1h}]`,
		`never: queue "q" may have 6 nvidia.com/gpu at most, and the job needs 8 (proportion)`: `
queues: [{name: q, capability: {nvidia.com/gpu: 6}}]
jobs: [{name: z, queue: q, gpus: 8, duration: 1h}]`,
		"the run ended before it was submitted": "jobs: [{name: z, submit: 1h, duration: 1}]",
	} {
		r := run(t, load(t, cluster+jobs), engine.Options{})
		if got := r.Jobs[len(r.Jobs)-1].Reason; got != want || len(r.Findings) > 0 {
			t.Errorf("got  %s %q\nwant %s", got, r.Findings, want)
		}
	}
}

func TestRunsThatWouldNeverEnd(t *testing.T) {
	framework.RegisterPluginBuilder("restless", func(framework.Arguments) (framework.Plugin, error) { return restless{}, nil })
	for name, c := range map[string]struct {
		scenario string
		want     []string
	}{
		"two gangs that each deserve half of what they need": {`
scheduler: {actions: 'enqueue, allocate', tiers: [{plugins: [{name: gang}, {name: proportion}]}]}
queues: [{name: p}, {name: q}]
jobs: [{name: a, queue: p, gpus: 8, duration: 1}, {name: b, queue: q, gpus: 8, duration: 1}]`,
			[]string{"deadlock", "a, b cannot start", `queue "p" may use 4 nvidia.com/gpu`},
		},
		"two jobs that preempt each other": {`
scheduler: {actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: gang, enablePreemptable: false}, {name: conformance}]}]}
jobs: [{name: a, gpus: 8, duration: 1h}, {name: b, gpus: 8, duration: 1h}]`,
			[]string{"restart loop", "a lost pods", "preempt by b", "preempt by a"},
		},
		"a plugin that always asks to be woken": {`
scheduler: {actions: 'enqueue, allocate', tiers: [{plugins: [{name: restless}]}]}
jobs: [{name: a, gpus: 8, duration: 1h}]`,
			[]string{"deadlock from 0s", "refused by plugin restless"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, load(t, oneNode+c.scenario), engine.Options{Timeline: true})
			for _, part := range c.want {
				if len(r.Findings) != 1 || !strings.Contains(r.Findings[0], part) {
					t.Errorf("findings %q lack %q", r.Findings, part)
				}
			}
			if last := r.Timeline.Samples[len(r.Timeline.Samples)-1]; last.Seconds > r.Summary.EndSeconds {
				t.Errorf("a sample at %d s is after the end at %d s", last.Seconds, r.Summary.EndSeconds)
			}
		})
	}
}

func TestALoopThatAnotherJobBreaksRunsOn(t *testing.T) {
	r := run(t, load(t, `
scheduler: {actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: gang, enablePreemptable: false}, {name: conformance}]}]}
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: other}]
jobs:
- {name: bystander, queue: other, gpus: 8, duration: 1h}
- {name: a, count: 2, submit: 5, gpus: 8, duration: 1m}`), engine.Options{})
	if job := r.Jobs[1]; len(r.Findings) > 0 || job.Phase != result.Completed || job.Restarts < 500 {
		t.Errorf("%s after %d restarts, with findings %q", job.Phase, job.Restarts, r.Findings)
	}
}

type restless struct{}

func (restless) OnSessionClose(framework.Session) {}

func (restless) OnSessionOpen(ssn framework.Session) {
	ssn.WakeAt(ssn.Now() + framework.Hour)
	ssn.AddJobEnqueueableFn(func(*framework.Job) framework.Vote { return framework.Reject })
}

func TestAStoryTellsEachVictimUnderItsOwnKind(t *testing.T) {
	s := load(t, `priorityClasses: {high: 10}
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: a, deserved: {nvidia.com/gpu: 16}}, {name: b}]
jobs:
- {name: borrower, queue: b, gpus: 8, duration: 20h}
- {name: low, queue: a, gpus: 8, duration: 20h}
- {name: high, queue: a, priorityClass: high, submit: 1h, replicas: 2, gpus: 8, duration: 1h}`)
	got := map[string][]string{}
	for _, m := range run(t, s, engine.Options{Story: "high"}).Story {
		if m.Kind == "evicts" {
			got[m.Message] = m.Victims
		}
	}
	if diff := cmp.Diff(map[string][]string{"reclaim": {"borrower"}, "preempt": {"low"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestStory(t *testing.T) {
	s := load(t, preempting+oneNode+"jobs:\n- {name: low, duration: 1000, gpus: 8}"+urgent)
	for job, want := range map[string][]string{
		"low": {
			"0 submitted", "0 admitted", "1 started[n-0]", "101 evicted", "102 restarted", "102 admitted",
			"103 waitingClusterFull", "152 started[n-0]", "1152 completed",
		},
		"urgent": {"100 submitted", "100 admitted", "101 evicts[low]", "101 waitingClusterFull", "102 started[n-0]", "152 completed"},
	} {
		var got []string
		for _, m := range run(t, s, engine.Options{Story: job}).Story {
			got = append(got, strings.ReplaceAll(fmt.Sprintf("%d %s%s%v%v", m.Seconds, m.Kind, m.Reason, m.Nodes, m.Victims), "[]", ""))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", job, diff)
		}
	}
}

func TestTimeline(t *testing.T) {
	timeline := run(t, load(t, `scheduler: default
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: q, capability: {nvidia.com/gpu: 10}}]
jobs:
- {name: a, queue: q, replicas: 2, gpus: 5, duration: 30d}
- {name: b, submit: 10, queue: q, gpus: 1, duration: 1}
- {name: c, submit: 10, gpus: 4, duration: 1}`), engine.Options{Timeline: true}).Timeline
	want := result.Sample{
		Seconds: timeline.StepSeconds, Capacity: 16, Used: []float64{0, 10}, WaitingJobs: 2, WaitingGPUs: 5,
		Idle: result.Idle{NoDemand: 1, Fragmentation: 4, Quota: 1},
	}
	if diff := cmp.Diff(want, timeline.Samples[1]); diff != "" {
		t.Errorf("sample (-want +got):\n%s", diff)
	}
	if n := len(timeline.Samples); n < 1000 || n > 2048 || !cmp.Equal(timeline.WaitedFor, []string{"", "QueueLimit", "Fragmented"}) {
		t.Errorf("%d samples; waited for %q", n, timeline.WaitedFor)
	}
}

func TestTimelineHasHolds(t *testing.T) {
	r := run(t, load(t, oneNode+`jobs:
- {name: small, count: 40, every: 30m, gpus: 2, duration: 1h, timeLimit: 1h}
- {name: whole, submit: 1m, gpus: 8, duration: 1h}`), engine.Options{Timeline: true})
	for _, hold := range r.Timeline.Holds {
		if hold.Job == "whole" && hold.StartSeconds < hold.EndSeconds && hold.EndSeconds <= *r.Jobs[1].StartSeconds && cmp.Equal(hold.Nodes, []string{"n-0"}) {
			return
		}
	}
	t.Errorf("no hold led to %s: %+v", brief(r.Jobs[1]), r.Timeline.Holds)
}
