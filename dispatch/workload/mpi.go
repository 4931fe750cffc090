package workload

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	vcscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/gpuqueue/gpuqueue/dispatch/internal/validate"
)

// olderMPIJob is the MPIJob of Kubeflow's training operator. It has the same pod sets and looser rules.
const olderMPIJob = "kubeflow.org/v1"

type mpiJob struct {
	runPolicyEditor   `json:"-"`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		RunPolicy              runPolicy              `json:"runPolicy"`
		Replicas               map[string]replicaSpec `json:"mpiReplicaSpecs"`
		SlotsPerWorker         int32                  `json:"slotsPerWorker"`
		RunLauncherAsWorker    bool                   `json:"runLauncherAsWorker"`
		SSHAuthMountPath       string                 `json:"sshAuthMountPath"`
		LauncherCreationPolicy string                 `json:"launcherCreationPolicy"`
		MPIImplementation      string                 `json:"mpiImplementation"`
	} `json:"spec"`
	Status kubeflowStatus `json:"status"`
}

func (j *mpiJob) common() kubeflowJob {
	return kubeflowJob{&j.ObjectMeta, &j.Spec.RunPolicy, &j.Status, j.Spec.Replicas, "mpiReplicaSpecs", "Launcher"}
}

func (j *mpiJob) outline() outline {
	o := j.common().outline()
	o.queue = cmp.Or(o.queue, j.Annotations[vcscheduling.QueueNameAnnotationKey])
	return o
}

func (j *mpiJob) validate(c *validate.Checker) {
	spec, strict := field.NewPath("spec"), j.APIVersion != olderMPIJob
	name := j.common().validate(c, func(at *field.Path, key string, replica replicaSpec) {
		provided := []string{"ssh-auth"}
		if key == "Launcher" || !strict {
			provided = append(provided, "mpi-job-config")
		}
		c.PodTemplate(at.Child("template"), &replica.Template, provided...)
		if strict {
			c.AtLeast(at.Child("replicas"), replica.count(), 1)
			validate.OneOf(c, at.Child("restartPolicy"), replica.RestartPolicy, "Never", "OnFailure")
		} else {
			c.AtLeast(at.Child("replicas"), replica.count(), 0)
		}
	})
	if _, found := j.Spec.Replicas["Launcher"]; !found {
		c.Add(field.Required(spec.Child("mpiReplicaSpecs", "Launcher"), ""))
	}
	host := fmt.Sprintf("%s-worker-%d", name, max(0, j.Spec.Replicas["Worker"].count()-1))
	if strict && name != "" && len(validation.IsDNS1035Label(host)) > 0 {
		c.Add(field.Invalid(field.NewPath("metadata", "name"), name,
			fmt.Sprintf("gives the host name %q, which must start with a letter, and have no '.' and at most 63 characters", host)))
	}
	c.Queue(field.NewPath("metadata", "annotations").Key(vcscheduling.QueueNameAnnotationKey), j.Annotations[vcscheduling.QueueNameAnnotationKey])
	c.AtLeast(spec.Child("slotsPerWorker"), j.Spec.SlotsPerWorker, 0)
	validate.OneOf(c, spec.Child("mpiImplementation"), j.Spec.MPIImplementation, "OpenMPI", "Intel", "MPICH")
}

func (j *mpiJob) validateUpdate(old typed) field.ErrorList { return validateChange(j, old) }

func (j *mpiJob) advise(warn func(at *field.Path, message string)) {
	if j.APIVersion == olderMPIJob {
		warn(field.NewPath("apiVersion"), "this MPIJob can be checked and simulated, but only kubeflow.org/v2beta1 can be submitted")
	}
}

func (j *mpiJob) setDefaults(e *editor) { j.common().setDefaults(e) }
