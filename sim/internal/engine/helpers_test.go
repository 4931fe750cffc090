package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

func load(t testing.TB, text string) *model.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "case.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := scenario.Read(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	compiled, err := source.Compile()
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return compiled
}

func run(t testing.TB, s *model.Scenario, options engine.Options) *result.Result {
	t.Helper()
	r, err := engine.Run(t.Context(), s, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}
