// Command launcher shows how a launcher uses package dispatch: it ships a directory, submits a training job and follows
// it. Its test runs the same code on a simulated cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"k8s.io/utils/ptr"

	"github.com/gpuqueue/gpuqueue/dispatch"
)

// run is one training run.
type run struct {
	name, code string
	nodes      int
}

func main() {
	var r run
	flag.StringVar(&r.name, "name", "train", "the job's name")
	flag.StringVar(&r.code, "code", ".", "the directory that holds train.py")
	flag.IntVar(&r.nodes, "nodes", 2, "how many nodes of 8 GPUs to use")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	client, err := dispatch.NewClient(dispatch.Config{})
	if err == nil {
		err = r.launch(ctx, client, os.Stdout)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// launch returns once the job has ended.
func (r run) launch(ctx context.Context, client *dispatch.Client, out io.Writer) error {
	spec := dispatch.Spec{
		Name: r.name, Replicas: int32(r.nodes), TimeLimit: 8 * time.Hour,
		Settings: dispatch.Settings{Queue: "research", Storage: dispatch.Storage{PVC: "code"}, StartTimeout: 24 * time.Hour},
		Pod:      dispatch.Pod{Image: "trainer:1", Command: []string{"python", "train.py"}, GPUs: ptr.To(8)},
	}
	shipment, err := client.Ship(ctx, spec.Destination(), dispatch.ShipOptions{Dir: r.code})
	if err != nil {
		return err
	}
	spec.WorkingDir = shipment.Dir

	job, err := spec.Build()
	if err != nil {
		return err
	}
	submitted, err := client.Submit(ctx, job, dispatch.SubmitOptions{})
	if err != nil {
		return err
	}

	options := spec.WaitOptions()
	var last string
	options.OnChange = func(status *dispatch.Status) {
		if line := fmt.Sprintln(status.Phase, status.Message); line != last {
			last = line
			fmt.Fprint(out, line)
		}
	}
	_, err = client.Wait(ctx, submitted.Ref, options)
	return err
}
