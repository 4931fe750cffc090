package sim_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

func TestEveryJobEndsOrIsToldNever(t *testing.T) {
	eachDraft(t, *clusters, func(d *draft) { d.cluster(weather{}) }, func(t *testing.T, s *model.Scenario) {
		s, audit := audited(t, s)
		r := playModel(t, s, engine.Options{})
		if len(r.Findings) > 0 {
			t.Error(r.Findings)
		}
		for _, job := range r.Jobs {
			if (job.FinishSeconds == nil) != audit.never[job.Name] {
				t.Errorf("%s is %s (%s); was told never: %t", job.Name, job.Phase, job.Reason, audit.never[job.Name])
			}
		}
	})
}

func TestPromisesOutlastFailures(t *testing.T) {
	eachDraft(t, *clusters, func(d *draft) { d.cluster(weather{failures: true}) }, func(t *testing.T, s *model.Scenario) {
		s, _ = audited(t, s)
		playModel(t, s, engine.Options{})
	})
}

func TestASteadyStateStaysSteady(t *testing.T) {
	write := func(d *draft) {
		d.cluster(weather{endless: true})
		d.put("until: 3d\n")
	}
	eachDraft(t, *clusters/3, write, func(t *testing.T, s *model.Scenario) {
		s, audit := audited(t, s)
		if playModel(t, s, engine.Options{}); audit.lastEviction > 2*framework.Day {
			t.Errorf("no job has come or gone since %d s, and one is evicted at %d s", lastSubmit, audit.lastEviction)
		}
	})
}

func TestThePlanDoesNotDependOnTheHost(t *testing.T) {
	write := func(d *draft) {
		d.cluster(weather{failures: d.IntN(2) == 0})
		d.put("until: 4h\n")
	}
	count := 0
	eachDraft(t, *clusters, write, func(t *testing.T, s *model.Scenario) {
		want := playModel(t, s, engine.Options{})
		same := func(host string, got *result.Result) {
			if !reflect.DeepEqual(want.Jobs, got.Jobs) {
				t.Errorf("a host that %s gets another result:\n%s", host, cmp.Diff(want.Jobs, got.Jobs))
			}
		}
		same("says that everything changed", playModel(t, s, engine.Options{AlwaysAll: true}))
		same("ignores the shortlists", playModel(t, s, engine.Options{NoShortcuts: true}))
		asking, _ := audited(t, s)
		same("asks for every reason", playModel(t, asking, engine.Options{}))
		if count++; count%4 == 1 {
			same("runs every second", playModel(t, s, engine.Options{EverySecond: true}))
		}
	})
}
