package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuqueue/gpuqueue/internal/host/history"
	"github.com/gpuqueue/gpuqueue/internal/host/status"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const historyName = "volcano-gpuqueue-history"

// evictAtOnce lifts the one protection that would make a test wait.
var evictAtOnce = framework.Arguments{"minRunTime": "0s"}

func TestReclaim(t *testing.T) {
	r := start(t, "reclaim", "gpuqueue.conf", evictAtOnce)
	r.before["opportunist"] = func() { r.wantWaiting("claimant", framework.ReasonEvicting) }
	r.replay()
	r.wantEvent("Pod", "young", "for claimant")
	r.wantMetric(`gpuqueue_evictions_total{kind="reclaim",model="",queue="borrower"} 1`)
	r.wantMetric(`gpuqueue_used_gpus{model="",queue="owner"} 8`)
	r.eventually("the history is saved", func() (bool, any) {
		saved, err := r.Kube.CoreV1().ConfigMaps(namespace).Get(t.Context(), historyName, metav1.GetOptions{})
		return err == nil && json.Valid([]byte(saved.Data[history.Key])), err
	})
}

func TestKilledInTheMiddleOfAReclaim(t *testing.T) {
	r := start(t, "reclaim", "gpuqueue.conf", evictAtOnce)
	r.before["opportunist"] = func() {
		r.scheduler.kill()
		corrupt := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: historyName}, Data: map[string]string{history.Key: "{"}}
		r.create(corrupt)
		r.startScheduler()
		r.wantMetric("gpuqueue_history_errors_total 1")
		if !r.observe().terminating {
			t.Fatal("the victim was gone before the new scheduler was up, so this machine is too slow for the test")
		}
	}
	r.replay()
}

func TestUnplaceableGang(t *testing.T) {
	r := start(t, "unplaceable-gang", "gpuqueue.conf", nil, "--leader-elect=true", "--leader-elect-resource-namespace="+namespace)
	r.before["small"] = func() {
		r.wantWaiting("fragmented", framework.ReasonFragments)
		r.wantEvent("PodGroup", "too-wide", r.wantWaiting("too-wide", framework.ReasonNever))
		r.wantMetric(`gpuqueue_waiting_jobs{queue="research",reason="Never"} 1`)
	}
	r.replay()

	// Each write costs every session its time, so a job whose facts stand must not be written again.
	r.awaitPlans(2)
	version := r.group("too-wide").ResourceVersion
	if r.awaitPlans(5); r.group("too-wide").ResourceVersion != version {
		t.Error("the PodGroup of a job that only waits is still being written")
	}
}

func TestLimitForOneModel(t *testing.T) {
	r := start(t, "model-limit", "gpuqueue.conf", nil)
	r.before["either"] = func() { r.wantWaiting("second", framework.ReasonLimit) }
	r.replay()
	r.wantMetric(`gpuqueue_used_gpus{model="H100",queue="research"} 8`)
}

func TestHold(t *testing.T) {
	r := start(t, "hold", "gpuqueue.conf", framework.Arguments{"holdAfter": "5s"})
	r.before["long"] = func() { r.wantMetric(`gpuqueue_held_gpus{model="",queue="research"} 8`) }
	r.before["short"] = func() { r.wantWaiting("long", framework.ReasonHeld) }
	r.replay()
}

func TestPreemption(t *testing.T) {
	r := start(t, "preempt", "gpuqueue.conf", evictAtOnce)
	r.replay()
	r.wantEvent("Pod", "routine", "for urgent")
}

func TestDeployment(t *testing.T) {
	binary(t, "VC_CONTROLLER")
	r := start(t, "deployment", "gpuqueue.conf", nil)
	r.submitAs["web"] = r.submitDeployment
	r.replay()
}

func TestMPIJob(t *testing.T) {
	r := start(t, "mpi", "gpuqueue.conf", nil)
	r.submitAs["mpi"] = r.submitMPIJob
	r.replay()
}

func TestAutoscaledPool(t *testing.T) {
	r := start(t, "autoscaled", "gpuqueue.conf", framework.Arguments{"growablePools": []string{"H100"}})
	r.admittedEarly = []string{"grows"}
	r.replay()
	r.wantWaiting("over-limit", framework.ReasonLimit)
	r.eventually("the pod is unschedulable, which is what an autoscaler looks for", func() (bool, any) {
		pods := r.pods("grows")
		return len(pods) == 1 && slices.ContainsFunc(pods[0].Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
		}), len(pods)
	})
	r.addNodes(nodeGroup{Name: "h100", Count: 1, GPUs: 8, GPUModel: "H100"})
	r.eventually("the job runs on the new node", func() (bool, any) {
		got := r.observe().jobs["grows"]
		return got.GPUs["h100-0"] == 8, got
	})
}

func TestObserveAndThenSwitch(t *testing.T) {
	r := start(t, "observe", "observe.conf", evictAtOnce)
	r.anyNodes = true // the stock plugins draw lots
	r.replay()
	for _, name := range []string{"old", "young", "claimant"} {
		if condition := r.waiting(name); condition != nil {
			t.Errorf("observe mode wrote on %s: %+v", name, condition)
		}
	}
	r.wantMetric("gpuqueue_observing 1")
	plan := r.plan()
	at := slices.IndexFunc(plan.Jobs, func(job status.Job) bool { return job.Name == "claimant" })
	if at < 0 || len(plan.Jobs[at].Victims) != 1 {
		t.Fatalf("the plan names no single victim for the claimant: %+v", plan.Jobs)
	}

	// The running scheduler notices the new file, and does what it said that it would.
	r.configure("gpuqueue.conf", evictAtOnce)
	r.simulate()
	want := r.at(r.simulated.Summary.EndSeconds)
	if victim := plan.Jobs[at].Victims[0].Name; want[victim].Evictions != 1 {
		t.Errorf("the observer would have evicted %s, and the simulator does not: %+v", victim, want)
	}
	r.settle("after the switch", want)
	r.wantMetric("gpuqueue_observing 0")
}
