package quota_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

const (
	gpu       = 3 // its position among the resources
	totalGPUs = 40
)

func gpus(n int64) corev1.ResourceList {
	return corev1.ResourceList{"gpu": *resource.NewQuantity(n, resource.DecimalSI)}
}

func figure(list corev1.ResourceList, otherwise int64) int64 {
	if quantity, named := list["gpu"]; named {
		return quantity.Value()
	}
	return otherwise
}

// newTree takes queues of which the first is the root.
func newTree(t *testing.T, queues ...*framework.Queue) *quota.Tree {
	names := framework.NewResourceNames()
	nodes := []*framework.Node{{Object: &corev1.Node{}, Allocatable: names.Convert(gpus(totalGPUs))}}
	for i, queue := range queues {
		queue.Index = i
	}
	queues[0].Name = framework.RootQueue
	fleet := place.NewFleet(nodes, names, place.Layout{GPUResources: []corev1.ResourceName{"gpu"}})
	return quota.NewTree(queues, fleet, names, func(warning string) { t.Error(warning) })
}

func amount(tree *quota.Tree, n int64) quota.Amount {
	a := tree.NewAmount()
	tree.Add(a, framework.Resources{gpu: n}, 0, 1)
	return a
}

// footprint is what an account uses, with what must be kept idle for it and for those below. It also reports whether
// that is within every limit.
func footprint(a *quota.Account, used map[*quota.Account]int64) (sum int64, within bool) {
	sum, within = used[a], true
	for _, child := range a.Children {
		part, ok := footprint(child, used)
		sum, within = sum+part, within && ok
	}
	return max(sum, figure(a.Queue.Spec.Guarantee.Resource, 0)), within && sum <= figure(a.Queue.Spec.Capability, totalGPUs)
}

func TestCheckAgreesWithSummingTheTree(t *testing.T) {
	refusals := map[quota.Bound]int{}
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		queues := []*framework.Queue{{Name: framework.RootQueue}}
		for i := range 7 {
			queue := &framework.Queue{Name: fmt.Sprint(i)}
			queue.Spec.Parent = queues[r.IntN(len(queues))].Name
			if r.IntN(3) == 0 {
				queue.Spec.Capability = gpus(10 + r.Int64N(15))
			}
			if r.IntN(3) == 0 {
				queue.Spec.Guarantee.Resource = gpus(r.Int64N(10))
			}
			queues = append(queues, queue)
		}
		tree, used := newTree(t, queues...), map[*quota.Account]int64{}
		root := tree.Accounts[0]
		if _, sound := footprint(root, used); !sound {
			continue
		}
		for range 60 {
			leaf, n := tree.Accounts[r.IntN(len(queues))], 1+r.Int64N(8)
			if len(leaf.Children) > 0 || root.Used[gpu]+n > totalGPUs {
				continue
			}
			if _, want := footprint(root, map[*quota.Account]int64{leaf: 4 * n}); 4*n <= totalGPUs && want != (tree.CheckEmpty(leaf, amount(tree, 4*n), false).Bound == 0) {
				t.Fatalf("seed %d: queue %s may have %d GPUs of the empty cluster: %t", seed, leaf.Queue.Name, 4*n, want)
			}
			used[leaf] += n
			shortage := tree.Check(leaf, amount(tree, n), false)
			if _, want := footprint(root, used); want != (shortage.Bound == 0) {
				t.Fatalf("seed %d: queue %s may have %d more GPUs: %t, but got %+v", seed, leaf.Queue.Name, n, want, shortage)
			}
			refusals[shortage.Bound]++
			if tree.Charge(leaf, amount(tree, n), false, 1); shortage.Bound != 0 || r.IntN(4) == 0 {
				tree.Charge(leaf, amount(tree, used[leaf]), false, -1)
				used[leaf] = 0
			}
		}
	}
	if refusals[quota.Capability] == 0 || refusals[quota.Guarantee] == 0 {
		t.Errorf("the cases do not meet every bound: %v", refusals)
	}
}

func TestShares(t *testing.T) {
	type queue struct {
		parent               string
		weight               int32
		deserved, capability int64
		idle                 bool
		want                 float64
	}
	for name, queues := range map[string][]queue{
		"weights divide the cluster":             {{weight: 3, want: 30}, {want: 10}},
		"weights divide what is not deserved":    {{deserved: 16, want: 16}, {want: 12}, {want: 12}},
		"an idle queue leaves its share":         {{idle: true}, {deserved: 8, idle: true, want: 8}, {want: 40}},
		"a parent's share is divided below it":   {{idle: true, want: 20}, {parent: "0", want: 5}, {parent: "0", weight: 3, want: 15}, {want: 20}},
		"a parent is owed what its children are": {{idle: true, want: 12}, {parent: "0", deserved: 4, want: 4}, {parent: "0", deserved: 8, want: 8}, {want: 28}},
		"what a limit cuts off goes to the rest": {{capability: 4, want: 4}, {capability: 16, want: 16}, {want: 20}},
	} {
		t.Run(name, func(t *testing.T) {
			specs := []*framework.Queue{{}}
			for i, q := range queues {
				spec := &framework.Queue{Name: fmt.Sprint(i)}
				if spec.Spec.Parent, spec.Spec.Weight = q.parent, q.weight; q.deserved > 0 {
					spec.Spec.Deserved = gpus(q.deserved)
				}
				if q.capability > 0 {
					spec.Spec.Capability = gpus(q.capability)
				}
				specs = append(specs, spec)
			}
			tree := newTree(t, specs...)
			for i, q := range queues {
				if !q.idle {
					tree.Count(tree.Accounts[i+1], 1)
				}
			}
			for i, q := range queues {
				if got := tree.GPUShare(tree.Accounts[i+1]); math.Abs(got-q.want) > 1e-9 {
					t.Errorf("queue %d is owed %v, want %v", i, got, q.want)
				}
			}
		})
	}
}
