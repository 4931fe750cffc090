package plugin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// fullCluster has 5,000 full nodes, 40,000 running pods, 10,000 waiting jobs and 200 queues.
func fullCluster(b *testing.B) *host {
	h := newHost(b, nil, slices.Repeat([]string{"H100"}, 5000)...)
	h.now = framework.Day
	for i := range 200 {
		h.queues = append(h.queues, &framework.Queue{Name: fmt.Sprint("q", i), Index: len(h.queues)})
	}
	shapes := map[[2]int64]*framework.Shape{}
	add := func(i, pods int, gpusEach int64) *framework.Job {
		job := h.submit(fmt.Sprint("j", len(h.jobs)), "b", pods, gpusEach)
		key := [2]int64{int64(pods), gpusEach}
		if shapes[key] == nil {
			shapes[key] = job.Shape
		}
		job.Shape, job.Queue, job.User = shapes[key], h.queues[3+i%200], fmt.Sprint("u", i%1000)
		job.Submitted = framework.Seconds(i*7919) % framework.Day
		return job
	}
	for i := range 40_000 {
		job := withPods(add(i, 1, 1))
		job.Phase, job.Tasks[0].Started = framework.PhaseRunning, job.Submitted
		job.Tasks[0].Move(framework.Running, h.nodes[i/8])
	}
	for i := range 10_000 {
		add(i, 1+i%3, 1<<(i%7%4))
	}
	return h
}

// BenchmarkPlan times plans from a whole snapshot, which is what Volcano gives in every session. The first plan of a
// new process also has to meet each job for the first time.
func BenchmarkPlan(b *testing.B) {
	for _, name := range []string{"later", "later-reclaim", "first", "first-reclaim"} {
		b.Run(name, func(b *testing.B) {
			h, reclaims := fullCluster(b), strings.HasSuffix(name, "reclaim")
			if reclaims {
				h.queue("a").Spec.Deserved = gpus(20_000)
				withPods(h.submit("gang", "a", 64, 8))
			}
			h.plugin.OnSessionOpen(h)
			b.ReportAllocs()
			for b.Loop() {
				if h.now++; strings.HasPrefix(name, "first") {
					h.restart(nil)
				}
				h.Reset()
				h.plugin.OnSessionOpen(h)
			}
			if reclaims && (len(h.Claims()) != 1 || len(h.Claims()[0].Victims) != 512) {
				b.Error("the gang does not reclaim its 512 GPUs")
			}
		})
	}
}
