package dispatch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	vcbus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"github.com/gpuqueue/gpuqueue/dispatch/internal/validate"
	"github.com/gpuqueue/gpuqueue/internal/annotation"
	"github.com/gpuqueue/gpuqueue/internal/jobspec"
	"github.com/gpuqueue/gpuqueue/internal/podset"
)

// Defaults for Settings.MaxRetry. Volcano's own, 3, fails a job on its third eviction.
const (
	retriesForEvictions = 100
	retriesForFailures  = 10
)

// InvalidError lists all that is wrong with a job.
type InvalidError struct {
	Name   string
	Errors field.ErrorList
}

// Error gives the job's name and each mistake.
func (e *InvalidError) Error() string {
	mistakes := make([]string, len(e.Errors))
	for i, err := range e.Errors {
		mistakes[i] = err.Error()
	}
	return fmt.Sprintf("job %q is invalid: %s", e.Name, strings.Join(mistakes, "; "))
}

// Build returns the Volcano Job, with the defaults that admission would add. The Job shares no memory with the Spec.
//
// An error is an [*InvalidError]. Where the Spec is sound but Volcano would refuse the Job, Build returns both.
func (s Spec) Build() (*vcbatch.Job, error) {
	b := builder{Spec: s}
	job := b.job()
	if len(b.mistakes) > 0 {
		return nil, &InvalidError{Name: s.Name, Errors: b.mistakes}
	}
	job = job.DeepCopy()
	jobspec.Default(job)
	mistakes := append(validate.Job(job), validate.ServiceName(job)...)
	if len(mistakes) == 0 {
		mistakes = writeShape(job)
	}
	if len(mistakes) > 0 {
		return job, &InvalidError{Name: s.Name, Errors: mistakes}
	}
	return job, nil
}

func writeShape(job *vcbatch.Job) field.ErrorList {
	shape, err := jobspec.Gang(job).Encode()
	if err != nil {
		return field.ErrorList{field.Forbidden(field.NewPath("spec", "tasks"), err.Error())}
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, annotation.Shape, shape)
	for i := range job.Spec.Tasks {
		metav1.SetMetaDataAnnotation(&job.Spec.Tasks[i].Template.ObjectMeta, annotation.Shape, shape)
	}
	return nil
}

// builder is a Spec that is being built, and the mistakes found in it so far.
type builder struct {
	Spec
	// pods counts the pods of all roles.
	pods     int64
	mistakes field.ErrorList
}

// refuse records a mistake once, however many roles inherit it.
func (b *builder) refuse(name string, value any, cause string) {
	mistake := field.Invalid(field.NewPath(name), value, cause)
	if len(b.mistakes) < validate.MaxMistakes && !slices.ContainsFunc(b.mistakes, func(known *field.Error) bool { return known.Error() == mistake.Error() }) {
		b.mistakes = append(b.mistakes, mistake)
	}
}

func (b *builder) job() *vcbatch.Job {
	if b.User != "" {
		b.Annotations = merged(b.Annotations, map[string]string{annotation.User: b.User})
	}
	roles := b.roles()
	var minimum int64
	for _, role := range roles {
		b.pods += int64(role.Replicas)
		minimum += int64(ptr.Deref(role.MinAvailable, role.Replicas))
	}
	job := &vcbatch.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: vcbatch.SchemeGroupVersion.String(), Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{
			Name:        b.Name,
			Namespace:   b.Namespace,
			Labels:      merged(b.Labels, b.JobLabels),
			Annotations: merged(b.Annotations, b.JobAnnotations),
		},
		Spec: vcbatch.JobSpec{
			SchedulerName:     b.SchedulerName,
			Queue:             b.Queue,
			PriorityClassName: b.PriorityClass,
			MinAvailable:      b.MinAvailable,
			Plugins:           b.plugins(roles),
		},
	}
	job.Spec.Policies, job.Spec.MaxRetry = b.restarts(cmp.Or(int64(b.MinAvailable), minimum) >= b.pods)
	if b.seconds("timeLimit", b.TimeLimit) > 0 {
		job.Spec.RunningEstimate = &metav1.Duration{Duration: b.TimeLimit}
	}
	if b.TTLAfterFinished != nil {
		job.Spec.TTLSecondsAfterFinished = ptr.To(int32(b.seconds("ttlAfterFinished", *b.TTLAfterFinished)))
	}
	for _, role := range roles {
		task := vcbatch.TaskSpec{
			Name:         role.Name,
			Replicas:     role.Replicas,
			MinAvailable: role.MinAvailable,
			Template:     b.template(role.over(b.Pod)),
		}
		if role.CompletesJob {
			task.Policies = []vcbatch.LifecyclePolicy{{Event: vcbus.TaskCompletedEvent, Action: vcbus.CompleteJobAction}}
		}
		job.Spec.Tasks = append(job.Spec.Tasks, task)
	}
	return job
}

// roles returns the job's roles, each with its replicas, and settles its framework.
func (b *builder) roles() []Role {
	if !slices.Contains([]Framework{"", PyTorch, NoFramework}, b.Framework) {
		b.refuse("framework", string(b.Framework), "must be pytorch or none; for another, name roles and a plugin")
	}
	if len(b.Roles) > 0 {
		if b.Replicas != 0 || b.TotalGPUs != 0 {
			b.refuse("replicas", field.OmitValueType{}, "a job with roles gives replicas and GPUs for each role")
		}
		roles := slices.Clone(b.Roles)
		for i := range roles {
			roles[i].Replicas = cmp.Or(roles[i].Replicas, 1)
		}
		return roles
	}

	b.spreadGPUs()
	replicas := cmp.Or(b.Replicas, 1)
	minimum := min(cmp.Or(b.MinAvailable, replicas), replicas)
	if b.Framework == "" && minimum == replicas && !b.hasFrameworkPlugin() {
		b.Framework = PyTorch
	}
	if b.Framework == PyTorch && replicas > 1 {
		return []Role{{Name: "leader", Replicas: 1}, {Name: "worker", Replicas: replicas - 1, MinAvailable: ptr.To(minimum - 1)}}
	}
	return []Role{{Name: "worker", Replicas: replicas, MinAvailable: &minimum, CompletesJob: true}}
}

func (b *builder) hasFrameworkPlugin() bool {
	return slices.ContainsFunc([]string{"mpi", "ray", "tensorflow"}, func(name string) bool {
		_, found := b.Plugins[name]
		return found
	})
}

// spreadGPUs turns TotalGPUs into Replicas and GPUs.
func (b *builder) spreadGPUs() {
	if b.TotalGPUs == 0 {
		return
	}
	each := min(ptr.Deref(b.GPUs, 0), b.TotalGPUs)
	switch {
	case b.Replicas != 0:
		b.refuse("totalGPUs", b.TotalGPUs, "give either totalGPUs or replicas")
	case each <= 0:
		b.refuse("totalGPUs", b.TotalGPUs, "must be positive, and needs gpus, the most for one pod")
	case b.TotalGPUs%each != 0:
		b.refuse("totalGPUs", b.TotalGPUs, fmt.Sprintf("does not divide into pods of %d GPUs", each))
	case b.TotalGPUs/each > podset.MaxPods:
		b.refuse("totalGPUs", b.TotalGPUs, fmt.Sprintf("needs more than %d pods, which is the limit", podset.MaxPods))
	default:
		b.Replicas, b.GPUs = int32(b.TotalGPUs/each), &each
	}
}

func (b *builder) plugins(roles []Role) map[string][]string {
	implied := map[string][]string{}
	if b.pods > 1 {
		implied["env"], implied["svc"] = nil, nil
	}
	if b.Framework == PyTorch && b.pods > 1 {
		if len(roles) < 2 || roles[0].Replicas != 1 || roles[0].Name == "" || roles[1].Name == "" {
			b.refuse("framework", string(PyTorch), "needs two named roles: a leader of one pod, and then its workers")
			return nil
		}
		// The plugin takes the last value of a repeated argument, so the job's own come after these.
		implied["pytorch"] = []string{"--master=" + roles[0].Name, "--worker=" + roles[1].Name, "--port=23456"}
	}
	plugins := merged(implied, b.Plugins)
	for name := range plugins {
		plugins[name] = append(append([]string{}, implied[name]...), b.Plugins[name]...)
	}
	return plugins
}

// restarts chooses the Job's policies and maxRetry. A rigid gang must answer a failed pod, or its other pods hold their
// GPUs while they wait for it. Only a restart will do. Ending the Job would end it on an eviction too, since an evicted
// pod fails before it goes; and an end that is put off by a timeout races with the controller's own status updates, and
// is dropped when it loses.
func (b *builder) restarts(rigid bool) ([]vcbatch.LifecyclePolicy, int32) {
	var policies []vcbatch.LifecyclePolicy
	retries := int32(retriesForEvictions)
	if rigid {
		policies = append(policies, vcbatch.LifecyclePolicy{Event: vcbus.PodEvictedEvent, Action: vcbus.RestartJobAction})
	}
	if ptr.Deref(b.RestartOnFailure, rigid && b.pods > 1) {
		policies = append(policies, vcbatch.LifecyclePolicy{Event: vcbus.PodFailedEvent, Action: vcbus.RestartJobAction})
		retries = retriesForFailures
	}
	return either(b.Policies, policies), cmp.Or(b.MaxRetry, retries)
}

// seconds rounds a duration up to whole seconds.
func (b *builder) seconds(name string, d time.Duration) int64 {
	if d < 0 || d.Seconds() > math.MaxInt32 {
		b.refuse(name, d.String(), "must be between 0 and 68 years")
	}
	return int64(math.Ceil(d.Seconds()))
}
