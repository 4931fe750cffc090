package sim_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/utils/ptr"

	"github.com/gpuqueue/gpuqueue/dispatch"
	"github.com/gpuqueue/gpuqueue/dispatch/workload"
	"github.com/gpuqueue/gpuqueue/sim"
)

// A six-hour job meets a node failure after one hour, and starts over.
func ExampleNewCluster() {
	scenario, err := sim.Load("testdata/launcher/outage.yaml")
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := sim.NewCluster(scenario, sim.ClusterOptions{
		Jobs: func(*workload.Workload) sim.Behaviour { return sim.Behaviour{Duration: 6 * time.Hour} },
	})
	if err != nil {
		log.Fatal(err)
	}
	job, err := dispatch.Spec{Name: "train", Pod: dispatch.Pod{Image: "trainer", GPUs: ptr.To(8)}}.Build()
	if err != nil {
		log.Fatal(err)
	}

	ctx, client := context.Background(), cluster.Client()
	submitted, err := client.Submit(ctx, job, dispatch.SubmitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	status, err := client.Wait(ctx, submitted.Ref, dispatch.WaitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Phase, "after", cluster.Elapsed().Round(time.Minute), "with restarts:", status.Restarts)
	// Output: Completed after 7h10m0s with restarts: 1
}
