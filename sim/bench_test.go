package sim_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuqueue/gpuqueue/sim"
)

// synthetic loads a scenario of 50 queues on nodes of 8 GPUs, with jobs of 1 to 256 GPUs that arrive at a load of 0.95.
// The backlog is more such jobs, which are submitted at the start.
func synthetic(b *testing.B, nodes, jobs, backlog int) *sim.Scenario {
	b.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	sizes, odds := []int{1, 2, 4, 8, 16, 64, 256}, []float64{0.55, 0.67, 0.77, 0.91, 0.97, 0.995, 1}
	const meanWork = 6.8 * 5400 // GPU-seconds
	trace, now := bytes.NewBufferString("queue,submit,duration,replicas,gpus,timeLimit\n"), 0.0
	for i := range backlog + jobs {
		if i >= backlog {
			now += random.ExpFloat64() * meanWork / (0.95 * 8 * float64(nodes))
		}
		size := 0
		for draw := random.Float64(); draw > odds[size]; {
			size++
		}
		gpus, duration := sizes[size], min(172800, 1+int(math.Exp(7.5+1.5*random.NormFloat64())))
		fmt.Fprintf(trace, "q%d,%d,%d,%d,%d,%d\n", random.IntN(50), int(now), duration, (gpus+7)/8, min(gpus, 8), 2*duration)
	}
	file := fmt.Appendf(nil, "nodes: [{name: gpu, count: %d, gpus: 8}]\nworkloads: [{trace: jobs.csv}]\nqueues:\n", nodes)
	for q := range 50 {
		file = fmt.Appendf(file, "  - name: q%d\n", q)
	}
	dir := b.TempDir()
	for name, content := range map[string][]byte{"jobs.csv": trace.Bytes(), "bench.yaml": file} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	scenario, err := sim.Load(filepath.Join(dir, "bench.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	return scenario
}

func replay(b *testing.B, scenario *sim.Scenario) {
	b.Helper()
	jobs := 0
	for b.Loop() {
		result, err := sim.Run(b.Context(), scenario, sim.Options{})
		if err != nil || result.Summary.NeverStarted > 0 {
			b.Fatalf("not every job ran: %v", err)
		}
		jobs += len(result.Jobs)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(jobs), "µs/job")
}

// BenchmarkJobs shows that the cost of a job does not grow with the length of the trace.
func BenchmarkJobs(b *testing.B) {
	for _, jobs := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) { replay(b, synthetic(b, 5000, jobs, 0)) })
	}
}

// BenchmarkBacklog shows how the cost of a job grows with the number that wait.
func BenchmarkBacklog(b *testing.B) {
	for _, backlog := range []int{5_000, 50_000, 200_000} {
		b.Run(fmt.Sprint(backlog), func(b *testing.B) { replay(b, synthetic(b, 500, 50_000, backlog)) })
	}
}
