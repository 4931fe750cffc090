package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/gpuqueue/gpuqueue/internal/annotation"
	"github.com/gpuqueue/gpuqueue/internal/backend"
	"github.com/gpuqueue/gpuqueue/internal/podset"
)

// allModels is the key for the sum over models. No label has this value.
const allModels = "*"

// byModel is GPUs for each model and for allModels. Nodes with no model label count only towards allModels.
type byModel map[string]int64

func (m byModel) add(model string, gpus int64) {
	m[allModels] += gpus
	if model != "" {
		m[model] += gpus
	}
}

// census is who uses the cluster's GPUs.
type census struct {
	queues map[string]*queueTally
	// idle is nil where the cluster could not be read.
	idle     byModel
	warnings []string
}

type queueTally struct {
	*scheduling.Queue
	used, deserved, limit byModel
	running, waiting      int
	warnings              []string
}

func (c *Client) takeCensus(ctx context.Context, options QueueOptions) (*census, error) {
	gpu := corev1.ResourceName(cmp.Or(options.GPUResource, annotation.GPU))
	census := &census{queues: map[string]*queueTally{}}
	err := each(ctx, c.cluster, backend.Query{Resource: backend.Queues}, func(queue *scheduling.Queue) {
		tally := &queueTally{Queue: queue, used: byModel{}}
		tally.deserved = tally.quota(annotation.Deserved, queue.Spec.Deserved, gpu)
		tally.limit = tally.quota(annotation.Capability, queue.Spec.Capability, gpu)
		census.queues[queue.Name] = tally
	})
	if err != nil {
		return nil, fmt.Errorf("list queues: %w", err)
	}
	err = census.count(ctx, c.cluster, gpu, cmp.Or(options.GPUModelLabel, annotation.GPUModel))
	if apierrors.IsForbidden(err) {
		census.warnings = []string{"only what the Queue itself reports: " + err.Error()}
		for _, tally := range census.queues {
			tally.used = byModel{allModels: tally.Status.Allocated.Name(gpu, "").Value()}
		}
	} else if err != nil {
		return nil, fmt.Errorf("count GPUs: %w", err)
	}
	return census, nil
}

func (t *queueTally) quota(key string, plain corev1.ResourceList, gpu corev1.ResourceName) byModel {
	quota := byModel{}
	models, err := annotation.ParseModels(t.Annotations[key])
	if err != nil {
		t.warnings = append(t.warnings, fmt.Sprintf("queue %s: annotation %s %v", t.Name, key, err))
	}
	maps.Copy(quota, models)
	if amount, stated := plain[gpu]; stated {
		quota[allModels] = amount.Value()
	}
	return quota
}

func (c *census) count(ctx context.Context, cluster backend.Cluster, gpu corev1.ResourceName, modelLabel string) error {
	queueOf := map[types.NamespacedName]string{}
	err := each(ctx, cluster, backend.Query{Resource: backend.PodGroups}, func(group *scheduling.PodGroup) {
		queueOf[types.NamespacedName{Namespace: group.Namespace, Name: group.Name}] = group.Spec.Queue
		for _, tally := range c.lineage(group.Spec.Queue) {
			switch group.Status.Phase {
			case scheduling.PodGroupRunning, scheduling.PodGroupUnknown:
				tally.running++
			case "", scheduling.PodGroupPending, scheduling.PodGroupInqueue:
				tally.waiting++
			}
		}
	})
	if err != nil {
		return err
	}

	modelOf, free := map[string]string{}, map[string]int64{}
	err = each(ctx, cluster, backend.Query{Resource: backend.Nodes}, func(node *corev1.Node) {
		gpus := node.Status.Allocatable.Name(gpu, "").Value()
		if gpus == 0 {
			return
		}
		modelOf[node.Name] = node.Labels[modelLabel]
		if !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			free[node.Name] = gpus
		}
	})
	if err != nil {
		return err
	}

	placed := backend.Query{Resource: backend.Pods, Fields: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}
	err = each(ctx, cluster, placed, func(pod *corev1.Pod) {
		demand := podset.Demand(&pod.Spec)
		gpus := demand.Name(gpu, "").Value()
		if gpus == 0 {
			return
		}
		free[pod.Spec.NodeName] -= gpus
		group := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Annotations[scheduling.KubeGroupNameAnnotationKey]}
		for _, tally := range c.lineage(queueOf[group]) {
			tally.used.add(modelOf[pod.Spec.NodeName], gpus)
		}
	})
	if err != nil {
		return err
	}
	c.idle = byModel{}
	for node, model := range modelOf {
		c.idle.add(model, max(0, free[node]))
	}
	for _, tally := range c.queues {
		tally.deserved, tally.limit = c.respell(tally.deserved), c.respell(tally.limit)
	}
	return nil
}

// respell writes a quota's models as the nodes do, since the plugin takes them in any letter case.
func (c *census) respell(quota byModel) byModel {
	known, respelt := slices.Sorted(maps.Keys(c.idle)), byModel{}
	for model, gpus := range quota {
		if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, model) }); i >= 0 && !slices.Contains(known, model) {
			model = known[i]
		}
		respelt[model] = gpus
	}
	return respelt
}

// lineage returns a queue and those above it.
func (c *census) lineage(name string) (queues []*queueTally) {
	for tally := c.queues[name]; tally != nil && !slices.Contains(queues, tally); tally = c.queues[cmp.Or(tally.Spec.Parent, "root")] {
		queues = append(queues, tally)
	}
	return queues
}

func (c *census) names() []string { return slices.Sorted(maps.Keys(c.queues)) }

func (c *census) availability(name string) *Availability {
	tally := c.queues[name]
	a := &Availability{
		Queue: name, State: string(cmp.Or(tally.Status.State, scheduling.QueueStateOpen)),
		RunningJobs: tally.running, WaitingJobs: tally.waiting, Total: c.figures(name, allModels),
		Warnings: slices.Concat(c.warnings, tally.warnings),
	}
	if c.idle == nil {
		return a
	}
	a.Models = map[string]GPUs{}
	// What the limits on single models keep the queue from is not free in the total either.
	usable := c.idle[allModels]
	for model := range merged(c.idle, tally.used, tally.deserved, tally.limit) {
		if model != allModels {
			a.Models[model] = c.figures(name, model)
			usable -= c.idle[model] - *a.Models[model].Free
		}
	}
	*a.Total.Free = min(*a.Total.Free, usable)
	return a
}

func (c *census) figures(name, model string) GPUs {
	stated := func(quota byModel) *int64 {
		if gpus, found := quota[model]; found {
			return &gpus
		}
		return nil
	}
	tally := c.queues[name]
	figures := GPUs{Used: tally.used[model], Deserved: stated(tally.deserved), Limit: stated(tally.limit)}
	if c.idle != nil {
		figures.Free = ptr.To(c.idle[model])
	}
	for _, above := range c.lineage(name) {
		for _, key := range []string{model, allModels} {
			if limit, found := above.limit[key]; found {
				room := max(0, limit-above.used[key])
				figures.Free = ptr.To(min(room, ptr.Deref(figures.Free, room)))
			}
		}
	}
	return figures
}
