package workload

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

// Kind is one of the four kinds of job. Its text is a name that kubectl accepts too.
type Kind string

// The kinds of job.
const (
	VolcanoJob Kind = "vcjob"
	MPIJob     Kind = "mpijob"
	PyTorchJob Kind = "pytorchjob"
	BatchJob   Kind = "job"
)

const kubeflowJobName = "training.kubeflow.org/job-name"

var kinds = map[Kind]struct {
	gvk schema.GroupVersionKind
	// nameLabel holds the job's name on its pods, which have otherLabels too.
	nameLabel   string
	otherLabels labels.Set
	empty       func() typed
}{
	VolcanoJob: {vcbatch.SchemeGroupVersion.WithKind("Job"), vcbatch.JobNameKey, nil, func() typed { return &volcanoJob{} }},
	MPIJob: {
		schema.GroupVersionKind{Group: "kubeflow.org", Version: "v2beta1", Kind: "MPIJob"}, kubeflowJobName,
		labels.Set{"training.kubeflow.org/operator-name": "mpi-operator"}, func() typed { return &mpiJob{} },
	},
	PyTorchJob: {
		schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "PyTorchJob"}, kubeflowJobName,
		labels.Set{"training.kubeflow.org/operator-name": "pytorchjob-controller"}, func() typed { return &pyTorchJob{} },
	},
	BatchJob: {batchv1.SchemeGroupVersion.WithKind("Job"), batchv1.JobNameLabel, nil, func() typed { return &batchJob{} }},
}

// Kinds lists the kinds, with the Volcano Job first.
func Kinds() []Kind { return []Kind{VolcanoJob, MPIJob, PyTorchJob, BatchJob} }

// ParseKind reads a kind as kubectl does: in any letter case, singular or plural, with or without its API group.
func ParseKind(text string) (Kind, error) {
	for _, kind := range Kinds() {
		name, group, qualified := strings.Cut(strings.ToLower(text), ".")
		name = strings.TrimSuffix(name, "s")
		gvk := kind.GroupVersionKind()
		if qualified && group == gvk.Group && name == strings.ToLower(gvk.Kind) || !qualified && name == string(kind) {
			return kind, nil
		}
	}
	if strings.EqualFold(text, "vj") {
		return VolcanoJob, nil
	}
	return "", fmt.Errorf("no kind of job %q; use vcjob, mpijob, pytorchjob or job", text)
}

// kindOf finds the kind with this group and name, in any version.
func kindOf(gk schema.GroupKind) (Kind, bool) {
	at := slices.IndexFunc(Kinds(), func(kind Kind) bool { return kind.GroupVersionKind().GroupKind() == gk })
	if at < 0 {
		return "", false
	}
	return Kinds()[at], true
}

// GroupVersionKind returns the kind's API group, version and name.
func (k Kind) GroupVersionKind() schema.GroupVersionKind { return kinds[k].gvk }

// Resource returns what a dynamic client needs to reach jobs of this kind.
func (k Kind) Resource() schema.GroupVersionResource {
	gvk := k.GroupVersionKind()
	return gvk.GroupVersion().WithResource(strings.ToLower(gvk.Kind) + "s")
}

// PodSelector selects the pods of the named job. A name that is no label value, and so no job's, selects no pod, also
// once the selector has been turned into text.
func (k Kind) PodSelector(name string) labels.Selector {
	label := kinds[k].nameLabel
	selector, err := labels.ValidatedSelectorFromSet(labels.Merge(kinds[k].otherLabels, labels.Set{label: name}))
	if err != nil {
		// labels.Nothing would print as "", which to an API server means every pod.
		selector, _ = labels.Parse(label + ",!" + label)
	}
	return selector
}
