package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuqueue/gpuqueue/internal/must"
	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
)

// growing writes a random cluster that also buys nodes of both models. With failures, it loses them too.
func (d *draft) growing() {
	d.cluster()
	spot, events := "", ""
	if d.failures {
		spot = ", spotLifetime: 1h"
		events = fmt.Sprintf("- {at: %d, outOfStock: pb, for: 40m}\n- {at: %d, interrupt: pa, count: 1}\n", d.upTo(lastSubmit), d.upTo(lastSubmit))
	}
	pools := fmt.Sprintf("- {name: pa, count: 0, maxCount: %d, gpus: 8, gpuModel: A, cpu: 32, onDemandPrice: 9, bootTime: %d, idleTime: %d}\n",
		d.pick(1, 2, 6), d.pick(0, 200, 2000), d.pick(0, 600))
	pools += fmt.Sprintf("- {name: pb, count: 0, maxCount: %d, gpus: 4, gpuModel: B, cpu: 16, otherPods: {cpu: 2}, onDemandPrice: 3, bootTime: %d%s}\n",
		d.pick(1, 3), d.pick(30, 200), spot)
	text := strings.NewReplacer("\nqueues:\n", "\n"+pools+"queues:\n", "\nevents:\n", "\nevents:\n"+events).Replace(d.String())
	d.Reset()
	d.put("%s", text)
}

func TestEveryPromiseIsKeptWherePoolsGrow(t *testing.T) {
	eachCluster(t, 30, (*draft).growing, func(t *rapid.T, s *model.Scenario) { playAudited(t, newAudit(t, s)) })
}

func TestNoNodeIsBoughtInASteadyState(t *testing.T) {
	eachCluster(t, 8, steady((*draft).growing), func(t *rapid.T, s *model.Scenario) {
		samples := playModel(t, s, engine.Options{Timeline: true}).Timeline.Samples
		for i := 2 * len(samples) / 3; i < len(samples); i++ {
			if before, now := samples[i-1].HourlyCost, samples[i].HourlyCost; before.OnDemand != now.OnDemand {
				t.Fatalf("no job has come or gone since %d s, and at %d s the bill goes from %v to %v", lastSubmit, samples[i].Seconds, before, now)
			}
		}
	})
}

func TestPurchasesDoNotDependOnTheHost(t *testing.T) {
	write := func(d *draft) {
		d.failures = d.oneIn(2)
		d.growing()
		d.put("until: 4h\n")
	}
	eachCluster(t, 20, write, func(t *rapid.T, s *model.Scenario) {
		want := playModel(t, s, engine.Options{})
		wantSame(t, "says that everything changed", want, playModel(t, s, engine.Options{AlwaysAll: true, NoShortcuts: true}))
		wantSame(t, "asks for every reason", want, playModel(t, newAudit(t, s).scenario, engine.Options{}))
		if rapid.IntRange(0, 7).Draw(t, "slow host") == 7 {
			wantSame(t, "runs every second", want, playModel(t, s, engine.Options{EverySecond: true}))
		}
	})
}

func TestOrdersAreNotMadeAndCancelledForEver(t *testing.T) {
	for _, path := range []string{"testdata/rights-in-a-circle.yaml", "testdata/two-orders-and-a-guarantee.yaml"} {
		s := must.Get(must.Get(scenario.Read(path))(t).Compile())(t)
		playModel(t, newAudit(t, s).scenario, engine.Options{})
	}
}
