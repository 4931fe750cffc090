package framework_test

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim"
)

// shortest puts first the job that declares the shortest run time.
type shortest struct{}

func (shortest) OnSessionOpen(ssn framework.Session) {
	ssn.AddJobOrderFn(func(a, b *framework.Job) int {
		return cmp.Compare(cmp.Or(a.TimeLimit, framework.Forever), cmp.Or(b.TimeLimit, framework.Forever))
	})
}

func (shortest) OnSessionClose(framework.Session) {}

// A plugin of your own runs in the simulator once it is registered, and a scenario's scheduler lists it in a tier.
func Example() {
	framework.RegisterPluginBuilder("shortest", func(framework.Arguments) (framework.Plugin, error) { return shortest{}, nil })

	scenario, err := sim.Load("testdata/shortest.yaml")
	if err != nil {
		log.Fatal(err)
	}
	result, err := sim.Run(context.Background(), scenario, sim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range result.Jobs {
		fmt.Println(job.Name, "waited", job.WaitSeconds, "s")
	}
	// Output:
	// a-long waited 601 s
	// b-short waited 1 s
}
