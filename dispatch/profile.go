package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
)

// Profile is a site's defaults for many jobs. Its file is YAML, with the fields of [Settings] and [Pod] at the top.
type Profile struct {
	Settings
	Pod
	// CPUOnly is laid over Pod for a job that asks for no GPUs. Such a job also ignores the profile's GPUModels.
	CPUOnly Pod `json:"cpuOnly,omitzero"`
}

// Apply returns the job with its gaps filled from the profile, the way that a [Role]'s are from its job.
func (p *Profile) Apply(job Spec) Spec { return p.applyBefore(&Profile{}, job) }

// applyBefore is Apply for a job that the next profile may yet give GPUs.
func (p *Profile) applyBefore(next *Profile, job Spec) Spec {
	defaults := p.Pod
	if !(Spec{Pod: job.Pod.over(p.Pod).over(next.Pod), Roles: job.Roles}).HasGPUs() {
		defaults.GPUModels = nil
		defaults = p.CPUOnly.over(defaults)
	}
	job.Settings = job.Settings.over(p.Settings)
	job.Pod = job.Pod.over(defaults)
	return job
}

// HasGPUs reports whether any of the job's pods asks for GPUs, in any form.
func (s Spec) HasGPUs() bool {
	hasGPUs := func(role Role) bool { return role.over(s.Pod).hasGPUs() }
	return s.TotalGPUs > 0 || slices.ContainsFunc(s.Roles, hasGPUs) || len(s.Roles) == 0 && hasGPUs(Role{})
}

// LoadProfile is [ReadProfile] for the file at path.
func LoadProfile(path string) (*Profile, error) {
	documents, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return profileFrom(path, documents)
}

// ReadProfile reads a profile, which messages call name. It refuses an unknown field, and a value that no job could
// use. Each further document is laid over those before it, bar Kubernetes objects, which are passed over.
func ReadProfile(name string, file io.Reader) (*Profile, error) {
	documents, err := yamlfile.ReadFrom(name, file)
	if err != nil {
		return nil, err
	}
	return profileFrom(name, documents)
}

func profileFrom(name string, documents []yamlfile.Node) (*Profile, error) {
	if len(documents) == 0 {
		return nil, yamlfile.Problem{File: name, Message: "the profile is empty; for one with no defaults, write {}"}
	}
	layers := slices.DeleteFunc(slices.Clone(documents), func(n yamlfile.Node) bool { return n.Get("apiVersion").Exists() })
	if len(layers) == 0 {
		return nil, documents[0].Problemf("this is a Kubernetes object, not a profile")
	}
	var profile Profile
	var problems yamlfile.Problems
	for _, document := range layers {
		var layer struct {
			Profile
			GPUs *float64 `json:"gpus"`
		}
		problems = append(problems, document.Decode(&layer)...)
		problems.Add(setWrittenGPUs(&layer.Pod, layer.GPUs, document))
		profile = Profile{layer.Settings.over(profile.Settings), layer.Pod.over(profile.Pod), layer.CPUOnly.over(profile.CPUOnly)}
	}
	problems = append(problems, profile.check(layers)...)
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	return &profile, nil
}

// setWrittenGPUs takes the field gpus of a mapping, which in a file may be a part of one.
func setWrittenGPUs(pod *Pod, amount *float64, mapping yamlfile.Node) error {
	if amount == nil {
		return nil
	}
	if err := pod.SetGPUs(*amount); err != nil {
		return mapping.Get("gpus").Problemf("%v", err)
	}
	return nil
}

// check builds a job with GPUs, one without and a helper, and traces each mistake to the field that it came from.
func (p *Profile) check(layers []yamlfile.Node) (problems yamlfile.Problems) {
	seen := map[string]bool{}
	for _, trial := range []struct {
		section string
		job     Spec
	}{
		{"", Spec{Settings: p.Settings, Pod: p.Pod}},
		{"cpuOnly.", p.Apply(Spec{Pod: Pod{GPUs: ptr.To(0)}})},
		{"helper.", Spec{Pod: p.Helper}},
	} {
		// A job may supply what these need.
		trial.job.Name, trial.job.Image, trial.job.Groups = "job", "image", Groups{}
		trial.job.Checkpoint = cmp.Or(trial.job.Checkpoint, time.Hour)
		_, err := trial.job.Build()
		var invalid *InvalidError
		if !errors.As(err, &invalid) {
			continue
		}
		for _, mistake := range invalid.Errors {
			// Only a job has the role that the mpi plugin names.
			if !seen[mistake.Error()] && mistake.Field != "spec.plugins[mpi]" {
				seen[mistake.Error()] = true
				problems = append(problems, lastToSet(layers, trial.section, profilePath(mistake.Field)).Problemf("%s", mistake.ErrorBody()))
			}
		}
	}
	return problems
}

// profilePath turns the path of a field in a built Job into that of the profile's field, where the two are alike.
func profilePath(path string) string {
	for _, prefix := range []string{"spec.", "tasks[0].", "template.", "spec.", "metadata.", "containers[0].", "resources."} {
		path = strings.TrimPrefix(path, prefix)
	}
	if path == "priorityClassName" || path == "serviceAccountName" {
		return strings.TrimSuffix(path, "Name")
	}
	return path
}

// lastToSet finds the value at a path below section, which for a resource's name may be in any of the lists of resources.
func lastToSet(layers []yamlfile.Node, section, path string) yamlfile.Node {
	for _, layer := range slices.Backward(layers) {
		for _, form := range []string{"%s", "resources[%s]", "requests[%s]", "limits[%s]"} {
			if node := layer.Find(section + fmt.Sprintf(form, path)); node.Exists() {
				return node
			}
		}
	}
	return layers[0].Find(section + path)
}
