package main

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/gpuqueue/gpuqueue/dispatch"
	"github.com/gpuqueue/gpuqueue/dispatch/workload"
	"github.com/gpuqueue/gpuqueue/sim"
)

func newCluster(t *testing.T, behaviour sim.Behaviour) *sim.Cluster {
	t.Helper()
	scenario, err := sim.Load("testdata/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := sim.NewCluster(scenario, sim.ClusterOptions{Jobs: func(*workload.Workload) sim.Behaviour { return behaviour }})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func TestARunOnBorrowedGPUsOutlivesAnEviction(t *testing.T) {
	cluster := newCluster(t, sim.Behaviour{Duration: 6 * time.Hour})
	var out strings.Builder
	if err := (run{name: "train", code: "testdata/code", nodes: 2}).launch(t.Context(), cluster.Client(), &out); err != nil {
		t.Fatal(err)
	}
	t.Log("\n", out.String())

	// Two hours are lost, one is spent waiting, and then the job runs its six.
	if took := cluster.Elapsed().Round(time.Hour); took != 9*time.Hour || strings.Count(out.String(), "Running") != 2 {
		t.Errorf("the run took %s, want 9h with two starts", took)
	}
	if shipped, _ := fs.Glob(cluster.Volume("default", "code"), "shipments/*/train.py"); len(shipped) != 1 {
		t.Errorf("shipped %q, want one train.py", shipped)
	}
}

func TestACrashComesBackWithItsCause(t *testing.T) {
	cluster := newCluster(t, sim.Behaviour{Duration: time.Minute, ExitCodes: []int{1}, Logs: []string{"CUDA out of memory"}})
	err := run{name: "train", code: "testdata/code", nodes: 1}.launch(t.Context(), cluster.Client(), io.Discard)
	var failure *dispatch.FailedError
	if !errors.As(err, &failure) || failure.ExitCode != 1 || failure.LastLines[0] != "CUDA out of memory" {
		t.Errorf("error = %v, want exit code 1 and the last line", err)
	}
}

func TestARunThatIsTooBigIsToldWhy(t *testing.T) {
	cluster := newCluster(t, sim.Behaviour{})
	err := run{name: "train", code: "testdata/code", nodes: 3}.launch(t.Context(), cluster.Client(), io.Discard)
	if !errors.Is(err, dispatch.ErrTimeout) || !strings.Contains(err.Error(), "never") {
		t.Errorf("error = %v, want a timeout that says the job can never start", err)
	}
}
