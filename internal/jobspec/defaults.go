// Package jobspec says what Volcano v1.15 makes of a Job: the defaults that admission fills in, the gang and the
// minResources that follow from it, and what an eviction does to it.
package jobspec

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

// Volcano's defaults.
const (
	DefaultQueue     = "default"
	DefaultScheduler = "volcano"
	DefaultMaxRetry  = 3
)

// impliedPlugins gives the job plugins that each one brings with it.
var impliedPlugins = map[string][]string{"mpi": {"svc", "ssh"}, "pytorch": {"svc"}, "ray": {"svc"}, "tensorflow": {"svc"}}

// Default fills in what Volcano's schema and webhook do when a Job is created.
func Default(job *vcbatch.Job) {
	spec := &job.Spec
	spec.Queue = cmp.Or(spec.Queue, DefaultQueue)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, DefaultScheduler)
	spec.MaxRetry = cmp.Or(spec.MaxRetry, DefaultMaxRetry)
	defaultTopology(spec.NetworkTopology)
	for i := range spec.Tasks {
		task := &spec.Tasks[i]
		task.Name = taskName(task, i)
		task.MinAvailable = ptr.To(taskMinimum(task))
		task.MaxRetry = cmp.Or(task.MaxRetry, DefaultMaxRetry)
		if pod := &task.Template.Spec; pod.HostNetwork {
			pod.DNSPolicy = cmp.Or(pod.DNSPolicy, corev1.DNSClusterFirstWithHostNet)
		}
		if task.PartitionPolicy != nil {
			defaultTopology(task.PartitionPolicy.NetworkTopology)
		}
	}
	spec.MinAvailable = minAvailable(spec)
	for plugin, implied := range impliedPlugins {
		if _, used := spec.Plugins[plugin]; !used {
			continue
		}
		for _, name := range implied {
			if spec.Plugins[name] == nil {
				spec.Plugins[name] = []string{}
			}
		}
	}
}

func defaultTopology(topology *vcbatch.NetworkTopologySpec) {
	if topology != nil {
		topology.Mode = cmp.Or(topology.Mode, vcbatch.HardNetworkTopologyMode)
	}
}

func taskName(task *vcbatch.TaskSpec, index int) string {
	return cmp.Or(task.Name, vcbatch.DefaultTaskSpec+strconv.Itoa(index))
}

func taskMinimum(task *vcbatch.TaskSpec) int32 {
	if p := task.PartitionPolicy; p != nil && p.MinPartitions > 0 {
		return ptr.Deref(task.MinAvailable, p.MinPartitions*p.PartitionSize)
	}
	return ptr.Deref(task.MinAvailable, task.Replicas)
}

func minAvailable(spec *vcbatch.JobSpec) (pods int32) {
	for i := range spec.Tasks {
		pods += taskMinimum(&spec.Tasks[i])
	}
	return cmp.Or(spec.MinAvailable, pods)
}
