// Package annotation names the annotations, labels and resources that the plugin, dispatch and the simulator agree on.
package annotation

// Annotations that gpuqueue defines.
const (
	// Deserved, on a Queue, gives the GPUs that it is owed for each model, as in "H100=8,L4=16".
	Deserved = "gpuqueue.io/deserved"
	// Capability, on a Queue, gives its limit for each model, in the same form.
	Capability = "gpuqueue.io/capability"
	// Shape, on a PodGroup or pod, gives the job's pod sets before all of its pods exist.
	Shape = "gpuqueue.io/shape"
	// User, on a Job, PodGroup or pod, names who submitted it.
	User = "gpuqueue.io/user"
)

// Names that others define.
const (
	// Preemptable is Volcano's mark; "false" protects a job from eviction.
	Preemptable = "volcano.sh/preemptable"
	// GPU is the default GPU resource.
	GPU = "nvidia.com/gpu"
	// GPUModel is the default node label for a GPU's model.
	GPUModel = "nvidia.com/gpu.product"
)

// WaitingCondition is the type of the PodGroup condition that says why a job waits.
const WaitingCondition = "Waiting"
