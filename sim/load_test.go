package sim_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuqueue/gpuqueue/sim"
)

func TestLoadAndWith(t *testing.T) {
	path := filepath.Join(t.TempDir(), "small.yaml")
	if err := os.WriteFile(path, []byte("nodes: [{name: gpu, gpus: 8}]\njobs: [{name: a, duration: 1h, replicas: 2, gpus: 8}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	small, err := sim.Load(path, "name=one")
	if err != nil {
		t.Fatal(err)
	}
	large, err := small.With("nodes.gpu.count=2")
	if err != nil {
		t.Fatal(err)
	}
	for scenario, want := range map[*sim.Scenario]string{small: "Pending", large: "Completed"} {
		result, err := sim.Run(t.Context(), scenario, sim.Options{})
		if err != nil || string(result.Jobs[0].Phase) != want || scenario.Name() != "one" {
			t.Errorf("got %v, %v; want a job that is %s, in the scenario named one", result, err, want)
		}
	}

	_, err = small.With("jobs.a.queue=defalt")
	var input *sim.InputError
	if !errors.As(err, &input) {
		t.Fatalf("got %v, want an InputError", err)
	}
	want := []sim.Problem{{File: path, Line: 2, Path: "jobs[0].queue", Message: `no queue "defalt"; did you mean "default"?`}}
	if diff := cmp.Diff(want, input.Problems); diff != "" {
		t.Error(diff)
	}
}
