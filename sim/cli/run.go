package cli

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/planning"
	"github.com/gpuqueue/gpuqueue/sim/internal/report"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

var runWriters = map[string]func(io.Writer, []report.Run) error{
	asTable: report.Table, asJSON: report.JSON, asJUnit: report.JUnit, asCSV: report.CSV, asHTML: report.HTML,
}

func newRun() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE...",
		Short: "Simulate scenarios, and report use and waits",
		Long: `Simulate each scenario, on all cores, and report use and waits for the cluster, each queue and each GPU model.

Exits 1 if an expectation fails, and 2 if a file or a flag is wrong. The other files' results are still written.`,
		Example: `  sim run cluster.yaml
  sim run cluster.yaml --scheduler default --seeds 30
  sim run cluster.yaml --set nodes.h100.count=12 -o html > report.html
  sim run scenarios/*.yaml -o junit > junit.xml`,
		Args: needs("one scenario file or more", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, files []string) error { return run(cmd, &flags, files) },
	}
	flags.add(cmd, asTable, asJSON, asJUnit, asCSV, asHTML)
	flags.addSeeds(cmd, "and report the spread")
	return cmd
}

func run(cmd *cobra.Command, flags *runFlags, files []string) error {
	overrides, err := flags.overrides()
	if err != nil {
		return err
	}
	runs, r := make([]report.Run, len(files)), newRunner(cmd.ErrOrStderr(), len(files)*flags.seeds)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			runs[i] = runFile(cmd.Context(), r, flags, file, overrides)
			return cmd.Context().Err()
		})
	}
	err = group.Wait()
	r.close()
	if err != nil {
		return err
	}

	var faults []error
	for _, run := range runs {
		if run.Err != nil {
			faults = append(faults, run.Err)
		} else {
			warn(cmd.ErrOrStderr(), run.File, run.Result.Warnings)
		}
	}
	if len(faults) < len(runs) || flags.output == asJUnit {
		faults = append(faults, runWriters[flags.output](cmd.OutOrStdout(), runs))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	if slices.ContainsFunc(runs, report.Run.Failed) {
		return errFailed
	}
	return nil
}

func runFile(ctx context.Context, r *runner, flags *runFlags, file string, overrides []string) report.Run {
	compiled, err := load(file, overrides)
	if err != nil {
		return report.Run{File: file, Err: err}
	}
	first, summaries, err := runSeeds(ctx, r, compiled, flags, func(r *result.Result) result.Figures { return r.Summary.Figures })
	if err != nil {
		return report.Run{File: file, Err: err}
	}
	run := report.Run{File: file, Result: first}
	if flags.seeds > 1 {
		run.Spread = planning.NewSpread(summaries)
	}
	return run
}

func load(file string, overrides []string) (*model.Scenario, error) {
	source, err := scenario.Read(file)
	if err != nil {
		return nil, err
	}
	return source.Compile(overrides...)
}
