package sim_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuqueue/gpuqueue/sim"
)

func TestScenariosMeetTheirExpectations(t *testing.T) {
	for _, dir := range []string{"testdata/pains", "testdata/policy", "../scenarios"} {
		paths, err := filepath.Glob(dir + "/*.yaml")
		if err != nil || len(paths) == 0 {
			t.Fatalf("no cases in %s: %v", dir, err)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { meetsExpectations(t, path) })
		}
	}
}

func meetsExpectations(t *testing.T, path string) {
	scenario, err := sim.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	got, err := sim.Run(t.Context(), scenario, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(got.Checks) == 0 && strings.HasPrefix(path, "testdata") {
		t.Error("the case expects nothing")
	}
	for _, check := range got.Checks {
		for _, failure := range check.Failures {
			t.Errorf("%s %s", check.Job, failure)
		}
	}
	for _, warning := range got.Warnings {
		if strings.Contains(warning, "panicked") {
			t.Error(warning)
		}
	}
}
