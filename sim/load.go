package sim

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
)

// Scenario is a cluster, its scheduler and its jobs, read and checked. It never changes, and is safe for concurrent use.
type Scenario struct {
	model     *model.Scenario
	source    *scenario.Source
	overrides []string
}

// Load reads a scenario file, and the files that it names. Each override changes one value, and has the form PATH=VALUE:
//
//	scheduler=default
//	scheduler.gpuqueue.modelLabel=accelerator
//	nodes.h100.count=8
//	queues.research.deserved.nvidia.com/gpu=16
//
// The error is an [*InputError].
func Load(path string, overrides ...string) (*Scenario, error) {
	source, err := scenario.Read(path)
	if err != nil {
		return nil, inputError(err)
	}
	return (&Scenario{source: source}).With(overrides...)
}

// With returns the scenario with further overrides, as for [Load]. It does not read the scenario or its traces again.
func (s *Scenario) With(overrides ...string) (*Scenario, error) {
	overrides = slices.Concat(s.overrides, overrides)
	compiled, err := s.source.Compile(overrides...)
	if err != nil {
		return nil, inputError(err)
	}
	return &Scenario{model: compiled, source: s.source, overrides: overrides}, nil
}

// Name returns the scenario's name.
func (s *Scenario) Name() string { return s.model.Name }

// Warnings returns what is doubtful in the scenario's files. A run's result has these too.
func (s *Scenario) Warnings() []string { return slices.Clone(s.model.Warnings) }

// InputError lists the mistakes in a scenario, in the files that it names, and in overrides.
type InputError struct {
	Problems []Problem
}

// Problem is one mistake. Any field but Message may be empty.
type Problem struct {
	// File is a path, or the text of an override.
	File string
	Line int
	// Path leads to the value, as in "jobs[3].queue", or names a trace's column.
	Path string
	// Message gives the cause and, where one is known, the remedy.
	Message string
}

// Error returns a line for each problem.
func (e *InputError) Error() string {
	var problems yamlfile.Problems
	for _, problem := range e.Problems {
		problems = append(problems, yamlfile.Problem(problem))
	}
	return problems.Error()
}

func inputError(err error) error {
	var problems yamlfile.Problems
	problems.Add(err)
	public := &InputError{}
	for _, problem := range problems {
		public.Problems = append(public.Problems, Problem(problem))
	}
	return public
}
