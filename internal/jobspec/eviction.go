package jobspec

import (
	"cmp"
	"slices"

	vcbatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	vcbus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
)

// Effect is what the job controller does to a Job that loses a pod. A greater value is worse for the Job.
type Effect uint8

// The effects of an eviction.
const (
	// NoPolicy: the lost pod is made again. The PodGroup and the other pods stay, and no retry is spent.
	NoPolicy Effect = iota
	// RestartsPods: the lost pod, its partition or its task is made again, which spends a retry.
	RestartsPods
	// RestartsJob: every pod goes and the Job gets a new PodGroup, which spends a retry.
	RestartsJob
	// EndsJob: the Job is aborted, terminated, completed before its time, or fails for want of retries.
	EndsJob
)

// Exit codes of a container that an eviction stops.
const (
	exitKilled     = 137
	exitTerminated = 143
)

// OnEviction returns the worst that evicting one of the Job's pods can do, given its policies and the retries that it
// has spent. The restart that reaches maxRetry fails the Job.
func OnEviction(job *vcbatch.Job) Effect {
	effect := EvictionPolicy(job)
	if effect != NoPolicy && job.Status.RetryCount >= cmp.Or(job.Spec.MaxRetry, DefaultMaxRetry)-1 {
		return EndsJob
	}
	return effect
}

// EvictionPolicy is OnEviction for a Job with retries to spare. The kubelet marks an evicted pod as failed before it
// goes, so policies on PodFailed and on the exit codes of SIGTERM and SIGKILL count as well as those on PodEvicted.
func EvictionPolicy(job *vcbatch.Job) Effect {
	worst := NoPolicy
	for i := range job.Spec.Tasks {
		policies := slices.Concat(job.Spec.Tasks[i].Policies, job.Spec.Policies)
		worst = max(worst,
			effectOf(Action(policies, vcbus.PodEvictedEvent, 0)),
			effectOf(Action(policies, vcbus.PodFailedEvent, exitTerminated)),
			effectOf(Action(policies, vcbus.PodFailedEvent, exitKilled)))
	}
	return worst
}

// Action returns the action of the first policy that matches an event or its exit code, or "" if none does. Pass a
// task's policies followed by its Job's.
func Action(policies []vcbatch.LifecyclePolicy, event vcbus.Event, exitCode int32) vcbus.Action {
	for _, policy := range policies {
		events := Events(policy)
		if slices.Contains(events, event) || slices.Contains(events, vcbus.AnyEvent) ||
			policy.ExitCode != nil && *policy.ExitCode == exitCode {
			return policy.Action
		}
	}
	return ""
}

// Events lists the events that a policy names, in either of its two fields.
func Events(policy vcbatch.LifecyclePolicy) []vcbus.Event {
	if policy.Event == "" {
		return policy.Events
	}
	return append(slices.Clip(policy.Events), policy.Event)
}

func effectOf(action vcbus.Action) Effect {
	switch action {
	case vcbus.RestartPodAction, vcbus.RestartPartitionAction, vcbus.RestartTaskAction:
		return RestartsPods
	case vcbus.RestartJobAction:
		return RestartsJob
	case vcbus.AbortJobAction, vcbus.TerminateJobAction, vcbus.CompleteJobAction:
		return EndsJob
	default:
		return NoPolicy
	}
}
