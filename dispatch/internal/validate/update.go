package validate

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"github.com/gpuqueue/gpuqueue/internal/jobspec"
)

// JobUpdate checks a change to a Volcano Job. Admission adds no defaults to an update, so neither may the caller.
func JobUpdate(job, old *vcbatch.Job) field.ErrorList {
	var c Checker
	c.counts(&job.Spec)
	if len(job.Spec.Tasks) != len(old.Spec.Tasks) {
		c.Add(field.Forbidden(field.NewPath("spec", "tasks"), "an update cannot add or remove tasks"))
	} else if !equality.Semantic.DeepEqual(fixedPart(job), fixedPart(old)) {
		c.Add(field.Forbidden(field.NewPath("spec"),
			"an update can change only minAvailable, priorityClassName, and a task's replicas and minAvailable; delete the job and submit it again"))
	}
	return c.Errors
}

func fixedPart(job *vcbatch.Job) *vcbatch.JobSpec {
	spec := job.Spec.DeepCopy()
	spec.MinAvailable, spec.PriorityClassName = 0, ""
	// The schema, unlike the webhook, fills in its defaults on an update too.
	spec.Queue, spec.MaxRetry = cmp.Or(spec.Queue, jobspec.DefaultQueue), cmp.Or(spec.MaxRetry, jobspec.DefaultMaxRetry)
	for i := range spec.Tasks {
		spec.Tasks[i].Replicas, spec.Tasks[i].MinAvailable = 0, nil
	}
	for i := range spec.Volumes {
		if spec.Volumes[i].VolumeClaim != nil {
			spec.Volumes[i].VolumeClaimName = "" // the controller names the claims that it makes
		}
	}
	return spec
}
