package cluster

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	vcscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/gpuqueue/gpuqueue/internal/annotation"
	"github.com/gpuqueue/gpuqueue/internal/podset"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
)

// pod is what scheduling knows of a pod. It has no images, commands or environment.
type pod struct {
	metav1.ObjectMeta
	// set describes the pod, under the name of its role if it has one.
	set             podset.Set
	scheduler, node string
	phase           corev1.PodPhase
	priority        int32
	grace           int64
	deadline        int64
	unmodelled      []string
	// started is when the pod got its node, and ended when its last container stopped. Either may be zero.
	started, ended time.Time
}

// keptAnnotations are those that a scenario's job carries.
var keptAnnotations = []string{annotation.Preemptable, "sla-waiting-time"}

func (s *Snapshot) addPod(full *corev1.Pod) {
	role := annotation.Role(&full.ObjectMeta)
	p := &pod{
		ObjectMeta: full.ObjectMeta, set: podset.NewSet(role, 1, 0, full.Labels, &full.Spec),
		scheduler: full.Spec.SchedulerName, node: full.Spec.NodeName, phase: full.Status.Phase, priority: ptr.Deref(full.Spec.Priority, 0),
		grace:    ptr.Deref(full.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds),
		deadline: ptr.Deref(full.Spec.ActiveDeadlineSeconds, 0), started: ptr.Deref(full.Status.StartTime, metav1.Time{}).Time,
		unmodelled: scenario.Unmodelled(&vcbatch.Job{Spec: vcbatch.JobSpec{Tasks: []vcbatch.TaskSpec{{Template: corev1.PodTemplateSpec{Spec: full.Spec}}}}}),
	}
	p.Annotations = only(full.Annotations, append([]string{
		annotation.User, annotation.Shape, vcscheduling.KubeGroupNameAnnotationKey, vcscheduling.QueueNameAnnotationKey,
	}, keptAnnotations...))
	for _, container := range full.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && ended.FinishedAt.After(p.ended) {
			p.ended = ended.FinishedAt.Time
		}
	}
	s.saw(p.started)
	s.saw(p.ended)
	s.pods.put(key(full), p)
}

// only returns the entries of a map that have one of some keys, or nil if there are none.
func only(entries map[string]string, keys []string) map[string]string {
	var kept byName[string]
	for _, key := range keys {
		if value, has := entries[key]; has {
			kept.put(key, value)
		}
	}
	return kept
}

func (p *pod) finished() bool { return p.phase == corev1.PodSucceeded || p.phase == corev1.PodFailed }

// active reports whether the pod has a node or wants one, and is not on its way out.
func (p *pod) active() bool { return !p.finished() && p.DeletionTimestamp == nil }

// jobName returns the name of the job that the pod's labels say it belongs to.
func (p *pod) jobName() string {
	return cmp.Or(p.Labels[vcbatch.JobNameKey], p.Labels["training.kubeflow.org/job-name"], p.Labels[batchv1.JobNameLabel])
}

// groupName returns the name of the pod's PodGroup, or of the one that Volcano's controller is about to make.
func (p *pod) groupName() string {
	owner := cmp.Or(string(p.UID), p.Name)
	if controller := metav1.GetControllerOf(p); controller != nil {
		owner = cmp.Or(string(controller.UID), controller.Name)
	}
	return cmp.Or(p.Annotations[vcscheduling.KubeGroupNameAnnotationKey], vcbatch.PodgroupNamePrefix+owner)
}
