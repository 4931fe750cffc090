package engine_test

import (
	"fmt"
	"testing"

	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
)

// BenchmarkStock replays about 2,000 jobs at a load of 0.9 under the chart's configuration, and then ever larger
// backlogs, in which the time for each job should stay level.
func BenchmarkStock(b *testing.B) {
	cases := [][2]string{{"steady", `workloads: [{generate: {perHour: 20, for: 100h, mix: [
  {weight: 8, gpus: 1, duration: 1h, durationP95: 12h}, {weight: 2, gpus: 8, replicas: 2, duration: 1h, durationP95: 8h}]}}]`}}
	for _, jobs := range []int{5_000, 50_000} {
		cases = append(cases, [2]string{fmt.Sprint("backlog=", jobs), fmt.Sprintf("jobs: [{name: j, count: %d, every: 1, gpus: 4, duration: 1h}]", jobs)})
	}
	for _, c := range cases {
		b.Run(c[0], func(b *testing.B) {
			s := load(b, "scheduler: default\nnodes: [{name: n, count: 26, gpus: 8}]\n"+c[1])
			for b.Loop() {
				run(b, s, engine.Options{})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(s.Jobs)), "ns/job")
		})
	}
}
