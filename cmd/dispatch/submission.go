package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/dispatch"
	"github.com/gpuqueue/gpuqueue/dispatch/workload"
)

// submission is the valid jobs that the flags describe, with the values of those that are arrays.
type submission struct {
	jobs   []*workload.Workload
	values []*corev1.ConfigMap
	// send creates them. With an error, it also returns those that were accepted.
	send func(context.Context, *dispatch.Client, dispatch.SubmitOptions) ([]*dispatch.Submitted, error)
}

// submission returns the jobs of --file or --pipeline, or else the one of spec.
func (f *jobFlags) submission(spec dispatch.Spec) (s submission, err error) {
	var specs []dispatch.Spec
	switch {
	case f.file != "":
		s.jobs, err = f.fromFile(spec)
		s.send = inTurn(len(s.jobs), func(ctx context.Context, client *dispatch.Client, i int, options dispatch.SubmitOptions) (*dispatch.Submitted, error) {
			return client.Submit(ctx, s.jobs[i].Object(), options)
		})
	case f.pipeline != nil:
		pipeline := *f.pipeline
		pipeline.Steps = nil
		for _, step := range f.pipeline.Steps {
			if f.shipment != "" && (step.Storage != spec.Storage || step.Storage.PerJob) {
				return s, errors.New("--ship fills one directory, so all steps need the same storage, without perJob")
			}
			step.Namespace = spec.Namespace
			pipeline.Steps = append(pipeline.Steps, f.inShipment(step, f.workingDirs[step.Name]))
		}
		specs, err = pipeline.Specs()
		s.send = func(ctx context.Context, client *dispatch.Client, options dispatch.SubmitOptions) ([]*dispatch.Submitted, error) {
			return client.SubmitPipeline(ctx, pipeline, options)
		}
	default:
		if spec = f.inShipment(spec, f.job.WorkingDir); f.job.Name == "" && !spec.Array.IsZero() && !spec.Storage.PerJob {
			spec.Name = arrayName(spec) // new code makes a new array
		}
		specs = []dispatch.Spec{spec}
		s.send = inTurn(1, func(ctx context.Context, client *dispatch.Client, _ int, options dispatch.SubmitOptions) (*dispatch.Submitted, error) {
			return client.SubmitSpec(ctx, spec, options)
		})
	}
	for _, spec := range specs {
		job, values, err := spec.Render()
		if err != nil {
			return s, err
		}
		if s.jobs = append(s.jobs, job); values != nil {
			s.values = append(s.values, values)
		}
		if values != nil && spec.TimeLimit > 0 {
			f.warn("an array declares no time limit; to stop a trial that runs too long, give a deadline")
		}
	}
	return s, err
}

func inTurn(count int, submit func(context.Context, *dispatch.Client, int, dispatch.SubmitOptions) (*dispatch.Submitted, error),
) func(context.Context, *dispatch.Client, dispatch.SubmitOptions) ([]*dispatch.Submitted, error) {
	return func(ctx context.Context, client *dispatch.Client, options dispatch.SubmitOptions) (accepted []*dispatch.Submitted, err error) {
		for i := range count {
			submitted, err := submit(ctx, client, i, options)
			if err != nil {
				return accepted, err
			}
			accepted = append(accepted, submitted)
		}
		return accepted, nil
	}
}

// inShipment has a job run in the shipped directory, if there is one, unless it asked for an absolute one.
func (f *jobFlags) inShipment(spec dispatch.Spec, asked string) dispatch.Spec {
	if f.shipment == "" {
		return spec
	}
	spec.Env = maps.Clone(spec.Env)
	if put(&spec.Env, shipmentVariable, f.shipment); !path.IsAbs(asked) {
		spec.WorkingDir = path.Join(f.shipment, asked)
	}
	return spec
}

// arrayName follows from the array alone, so that sending it again makes no second one.
func arrayName(spec dispatch.Spec) string {
	spec.Name = ""
	content, _ := json.Marshal(spec) // it holds nothing that JSON lacks
	digest := sha256.Sum256(content)
	return fmt.Sprintf("%s-%x", stemOf(spec.Command), digest[:4])
}

// loadPipeline gives each step the flags and the profile. It returns the first, under the pipeline's name.
func (f *jobFlags) loadPipeline(flags dispatch.Spec, profile *dispatch.Profile) (first dispatch.Spec, err error) {
	if f.pipeline, err = dispatch.LoadPipelineFor(profile, f.pipelineFile); err != nil {
		return first, err
	}
	f.pipeline.Name, f.pipeline.After = cmp.Or(flags.Name, f.pipeline.Name), flags.After
	for i, step := range f.pipeline.Steps {
		step.User, step.Queue, step.Storage.PVC = flags.User, cmp.Or(flags.Queue, step.Queue), cmp.Or(flags.Storage.PVC, step.Storage.PVC)
		put(&f.workingDirs, step.Name, step.WorkingDir)
		f.pipeline.Steps[i] = profile.Apply(step)
	}
	first = f.pipeline.Steps[0]
	first.Name = f.pipeline.Name
	return first, nil
}
