// Package cluster makes a scenario from the objects of a real cluster.
package cluster

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	vcscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/gpuqueue/gpuqueue/dispatch/workload"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Snapshot holds what matters of a cluster's objects, each by its namespace and name. Its zero value is empty.
type Snapshot struct {
	// now is the latest time that any object records.
	now        time.Time
	nodes      byName[*corev1.Node]
	pods       byName[*pod]
	queues     byName[*vcscheduling.Queue]
	groups     byName[*vcscheduling.PodGroup]
	classes    byName[*schedulingv1.PriorityClass]
	jobs       byName[*workload.Workload]
	schedulers byName[string]
	// notes say what could not be read.
	notes []string
}

type byName[T any] map[string]T

func (m *byName[T]) put(name string, value T) {
	if *m == nil {
		*m = byName[T]{}
	}
	(*m)[name] = value
}

func key(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// decoder fills in a typed object or a map from one object.
type decoder func(into any) error

// kind is one kind of object that a snapshot takes.
type kind struct {
	schema.GroupVersionKind
	add func(*Snapshot, decoder) error
}

// configKey is the entry of a ConfigMap that configures Volcano's scheduler.
const configKey = "volcano-scheduler.conf"

// kinds has pods before their owners, so that a live job never seems to have lost its pods.
var kinds = []kind{
	{corev1.SchemeGroupVersion.WithKind("Node"), typed((*Snapshot).addNode)},
	{corev1.SchemeGroupVersion.WithKind("Pod"), typed((*Snapshot).addPod)},
	{corev1.SchemeGroupVersion.WithKind("ConfigMap"), typed(func(s *Snapshot, c *corev1.ConfigMap) {
		if text, has := c.Data[configKey]; has {
			s.schedulers.put(key(c), text)
		}
	})},
	{schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"), typed(func(s *Snapshot, c *schedulingv1.PriorityClass) { s.classes.put(c.Name, c) })},
	{vcscheduling.SchemeGroupVersion.WithKind("Queue"), (*Snapshot).addQueue},
	{vcscheduling.SchemeGroupVersion.WithKind("PodGroup"), typed(func(s *Snapshot, g *vcscheduling.PodGroup) { s.groups.put(key(g), g) })},
	{workload.VolcanoJob.GroupVersionKind(), func(s *Snapshot, decode decoder) error { return s.addJob(decode, &vcbatch.Job{}) }},
	{workload.BatchJob.GroupVersionKind(), func(s *Snapshot, decode decoder) error { return s.addJob(decode, &batchv1.Job{}) }},
	{workload.MPIJob.GroupVersionKind(), (*Snapshot).addKubeflowJob},
	{workload.PyTorchJob.GroupVersionKind(), (*Snapshot).addKubeflowJob},
}

// typed decodes an object for add, and lets its creation move the snapshot's clock.
func typed[T any, P interface {
	*T
	metav1.Object
}](add func(*Snapshot, P)) func(*Snapshot, decoder) error {
	return func(s *Snapshot, decode decoder) error {
		object := P(new(T))
		if err := decode(object); err != nil {
			return err
		}
		s.saw(object.GetCreationTimestamp().Time)
		object.SetManagedFields(nil)
		add(s, object)
		return nil
	}
}

func (s *Snapshot) saw(moment time.Time) {
	if moment.After(s.now) {
		s.now = moment
	}
}

func (s *Snapshot) addNode(node *corev1.Node) {
	for _, condition := range node.Status.Conditions {
		s.saw(condition.LastHeartbeatTime.Time)
	}
	node.Status.Images = nil
	s.nodes.put(node.Name, node)
}

func (s *Snapshot) addQueue(decode decoder) error {
	queue := &vcscheduling.Queue{}
	// Volcano gives the root queue limits that no real amount could reach, which count as none.
	if err := decode(queue); err != nil && queue.Name != framework.RootQueue {
		return err
	}
	s.queues.put(queue.Name, queue)
	return nil
}

func (s *Snapshot) addKubeflowJob(decode decoder) error {
	// The job is kept untyped, so the parts that hold quantities are first read for their mistakes.
	type replicas map[string]struct {
		Template corev1.PodTemplateSpec `json:"template"`
	}
	var quantities struct {
		Spec struct {
			MPI       replicas `json:"mpiReplicaSpecs"`
			PyTorch   replicas `json:"pytorchReplicaSpecs"`
			RunPolicy struct {
				SchedulingPolicy struct {
					MinResources corev1.ResourceList `json:"minResources"`
				} `json:"schedulingPolicy"`
			} `json:"runPolicy"`
		} `json:"spec"`
	}
	if err := decode(&quantities); err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	return s.addJob(func(any) error { return decode(&object.Object) }, object)
}

func (s *Snapshot) addJob(decode decoder, object runtime.Object) error {
	if err := decode(object); err != nil {
		return err
	}
	job, err := workload.New(object)
	if err != nil {
		return err
	}
	started, ended := jobTimes(job)
	s.saw(job.Object().GetCreationTimestamp().Time)
	s.saw(started)
	s.saw(ended)
	job.Object().SetManagedFields(nil)
	s.jobs.put(fmt.Sprintf("%s %s", key(job.Object()), job.Kind()), job)
	return nil
}
