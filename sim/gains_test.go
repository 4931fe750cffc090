package sim_test

import (
	"testing"

	"github.com/gpuqueue/gpuqueue/internal/must"
	"github.com/gpuqueue/gpuqueue/sim"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

// waits has the mean waits, in seconds, of one run of the generated month.
type waits struct{ all, short, long, gangs float64 }

func monthOfWaits(t *testing.T, overrides ...string) waits {
	r := must.Get(sim.Run(t.Context(), must.Get(sim.Load("testdata/gains/month.yaml", overrides...))(t), sim.Options{}))(t)
	mean := func(counts func(*result.Job) bool) float64 {
		var sum, jobs float64
		for i := range r.Jobs {
			if job := &r.Jobs[i]; job.Phase != result.Completed {
				t.Fatalf("%s ends %s", job.Name, job.Phase)
			} else if counts(job) {
				sum, jobs = sum+float64(job.WaitSeconds), jobs+1
			}
		}
		return sum / jobs
	}
	return waits{
		all:   mean(func(*result.Job) bool { return true }),
		short: mean(func(job *result.Job) bool { return job.User == "tunes" && job.GPUs == 4 }),
		long:  mean(func(job *result.Job) bool { return job.User == "tunes" && job.GPUs == 2 }),
		gangs: mean(func(job *result.Job) bool { return job.GPUs > 8 }),
	}
}

// Each bound lies about halfway between the ratio that the policy gets, and the one without short-first, holds or pausing.
func TestThePolicyKeepsItsGains(t *testing.T) {
	ours, tuned := monthOfWaits(t), monthOfWaits(t, "scheduler=tuned")
	unheld, paused := monthOfWaits(t, "scheduler.gpuqueue.holdAfter=365d"), monthOfWaits(t, "defaults.pausable=true")
	for _, gain := range []struct {
		what        string
		ratio, most float64
	}{
		{"a user's short jobs, against their long ones of half the size", ours.short / ours.long, 0.8},
		{"gangs, against tuned Volcano", ours.gangs / tuned.gangs, 0.6},
		{"gangs, against no holds", ours.gangs / unheld.gangs, 0.6},
		{"all jobs with pausing, against none", paused.all / ours.all, 0.88},
	} {
		if t.Logf("%s: %.2f", gain.what, gain.ratio); !(gain.ratio <= gain.most) {
			t.Errorf("the wait of %s should be at most %.2f", gain.what, gain.most)
		}
	}
}
