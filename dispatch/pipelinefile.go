package dispatch

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
)

// writtenPipeline is a pipeline's file. Its top has the fields of a profile, for all steps.
type writtenPipeline struct {
	Name string `json:"name"`
	Profile
	GPUs  *float64      `json:"gpus"`
	Steps []writtenStep `json:"steps"`
}

type writtenStep struct {
	Name         string        `json:"name"`
	After        yamlfile.Node `json:"after"`
	Replicas     int32         `json:"replicas"`
	TotalGPUs    int           `json:"totalGPUs"`
	MinAvailable int32         `json:"minAvailable"`
	TimeLimit    time.Duration `json:"timeLimit"`
	Roles        []Role        `json:"roles"`

	Array      string              `json:"array"`
	Grid       map[string][]string `json:"grid"`
	Sweep      string              `json:"sweep"`
	MaxRunning int32               `json:"maxRunning"`

	Settings
	Pod
	GPUs *float64 `json:"gpus"`
}

// LoadPipeline reads a pipeline from YAML: its name, which defaults to the file's; any fields of a [Profile], for all
// steps; and steps. A step has the fields of a [Spec], with array, grid, sweep and maxRunning for its [Array]. A sweep is
// the path of a CSV file, from the pipeline's. Kubernetes objects in the file are passed over.
func LoadPipeline(path string) (*Pipeline, error) { return LoadPipelineFor(&Profile{}, path) }

// LoadPipelineFor is [LoadPipeline] for a caller that will apply a profile to each step. A step that gets its GPUs only from that
// profile keeps the file's gpuModels.
func LoadPipelineFor(profile *Profile, path string) (*Pipeline, error) {
	documents, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	var own []yamlfile.Node
	for _, document := range documents {
		if !document.Get("apiVersion").Exists() {
			own = append(own, document)
		}
	}
	if len(own) == 0 || !own[0].IsMapping() {
		return nil, yamlfile.Problem{File: path, Message: `not a pipeline, which has the key "steps"`}
	}
	root := yamlfile.Join(own)
	var file writtenPipeline
	problems := root.Decode(&file)
	problems.Add(setWrittenGPUs(&file.Pod, file.GPUs, root))
	pipeline := &Pipeline{Name: cmp.Or(file.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))}
	for i, step := range file.Steps {
		spec, err := step.spec(root.Get("steps").Index(i), filepath.Dir(path))
		problems.Add(err)
		pipeline.Steps = append(pipeline.Steps, file.applyBefore(profile, spec))
	}
	if len(problems) == 0 {
		problems = pipeline.check(root)
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return pipeline, nil
}

func (s writtenStep) spec(at yamlfile.Node, dir string) (spec Spec, err error) {
	spec = Spec{
		Name: s.Name, Replicas: s.Replicas, TotalGPUs: s.TotalGPUs, MinAvailable: s.MinAvailable, TimeLimit: s.TimeLimit, Roles: s.Roles,
		Array: Array{Indexes: s.Array, Grid: s.Grid, MaxRunning: s.MaxRunning}, Settings: s.Settings, Pod: s.Pod,
	}
	if s.After.IsScalar() {
		spec.After = []string{s.After.Text()}
	} else if s.After.Exists() {
		err = s.After.Decode(&spec.After).Err()
	}
	if s.Sweep != "" && err == nil {
		if !filepath.IsAbs(s.Sweep) {
			s.Sweep = filepath.Join(dir, s.Sweep)
		}
		spec.Array.Table, err = LoadTable(s.Sweep)
	}
	return spec, cmp.Or(err, setWrittenGPUs(&spec.Pod, s.GPUs, at))
}

// check gives each mistake its line. It leaves out what a profile or a flag may yet supply.
func (p Pipeline) check(root yamlfile.Node) (problems yamlfile.Problems) {
	locate := func(err error, from yamlfile.Node) {
		invalid := &InvalidError{}
		errors.As(err, &invalid)
		for _, mistake := range invalid.Errors {
			problems = append(problems, from.Find(profilePath(mistake.Field)).Problemf("%s", mistake.ErrorBody()))
		}
	}
	_, err := p.Specs()
	locate(err, root)
	for i, step := range p.Steps {
		if err == nil && step.TotalGPUs == 0 {
			step.Name, step.Image, step.Checkpoint = p.Name+"-"+step.Name, cmp.Or(step.Image, "image"), cmp.Or(step.Checkpoint, time.Hour)
			_, _, err := step.Render()
			locate(err, root.Get("steps").Index(i))
		}
	}
	return problems
}
