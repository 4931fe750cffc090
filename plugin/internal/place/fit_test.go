package place_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// gpu is the position of GPUs in a list of resources.
const gpu = 3

// puzzle is a small random fleet and a gang for it.
type puzzle struct {
	*place.Fleet
	place.Query
}

func newPuzzle(r *rand.Rand) puzzle {
	names := framework.NewResourceNames()
	layout := place.Layout{GPUResources: []corev1.ResourceName{names.Name(names.Index("gpu"))}, ModelLabel: "model", FabricLabel: "island"}
	nodes := make([]*framework.Node, 2+r.IntN(4))
	for i := range nodes {
		labels := map[string]string{"model": fmt.Sprint(i % 2), "island": fmt.Sprint(r.IntN(2)), "disk": fmt.Sprint(r.IntN(2))}
		gpus := []int64{0, 4, 8, 8, 100}[r.IntN(5)]
		nodes[i] = &framework.Node{
			Index: i, Object: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}, Unschedulable: r.IntN(10) == 0,
			Allocatable: framework.Resources{16, 0, 2 + r.Int64N(4), gpus}, Used: framework.Resources{r.Int64N(8), 0, 0, gpus / 2 * r.Int64N(2)},
		}
		if r.IntN(4) == 0 {
			nodes[i].Releasing = nodes[i].Used
		}
	}
	p := puzzle{Fleet: place.NewFleet(nodes, names, layout)}
	for _, node := range nodes {
		p.Read(node)
	}
	var masks place.Masks
	masks.Reset(nodes)
	for i := range 1 + r.IntN(3) {
		var selector map[string]string
		if r.IntN(4) == 0 {
			selector = map[string]string{"disk": "0"}
		}
		role := &framework.Role{Index: i, Request: framework.Resources{r.Int64N(9), 0, 1, r.Int64N(5)}, OnePerNode: r.IntN(8) == 0}
		p.Wants = append(p.Wants, place.Want{Role: role, Mask: masks.Get(framework.NewConstraints(selector, nil, nil)), Count: 1 + r.IntN(3-i/2), GPUs: role.Request[gpu]})
	}
	if place.SortWants(p.Wants); r.IntN(3) == 0 {
		p.PoolRoom = []int64{r.Int64N(12), r.Int64N(12)}
	}
	return p
}

// rank is lower for the better of two valid placements: by spread, and then by whether they wait for pods to leave.
// It is -1 for one that is not valid.
func (p puzzle) rank(seats []place.Seat) int {
	var used [5][gpu + 1]int64
	var pods [5][3]int
	var taken [2]int64
	spread, waits, home := 0, 0, -1
	for _, seat := range seats {
		node, at := p.Nodes[seat.Node], slices.IndexFunc(p.Wants, func(w place.Want) bool { return w.Role == seat.Role })
		pods[seat.Node][at] += seat.Count
		taken[seat.Node%2] += seat.Role.Request[gpu] * int64(seat.Count)
		if node.Unschedulable || !p.Wants[at].Mask.Allowed.Has(seat.Node) || seat.Role.OnePerNode && pods[seat.Node][at] > 1 ||
			p.PoolRoom != nil && taken[seat.Node%2] > p.PoolRoom[seat.Node%2] {
			return -1
		}
		for r, each := range seat.Role.Request {
			if used[seat.Node][r] += each * int64(seat.Count); used[seat.Node][r] > node.FutureIdle(framework.Resource(r)) {
				return -1
			}
		}
		if !node.Releasing.Fits(nil) {
			waits = 1
		}
		switch {
		case seat.Role.Request[gpu] == 0:
		case home < 0:
			home = seat.Node
		case home%2 != seat.Node%2:
			spread = 2
		case p.Nodes[home].Object.Labels["island"] != node.Object.Labels["island"]:
			spread = max(spread, 1)
		}
	}
	return 2*spread + waits
}

// best tries every node for every pod, and returns the lowest rank, or -1.
func (p puzzle) best(seats []place.Seat, pods []*framework.Role) int {
	if rank := p.rank(seats); rank < 0 || len(pods) == 0 {
		return rank
	}
	best := -1
	for node := range p.Nodes {
		if rank := p.best(append(seats, place.Seat{Role: pods[0], Node: node, Count: 1}), pods[1:]); rank >= 0 && (best < 0 || rank < best) {
			best = rank
		}
	}
	return best
}

func TestFitAgreesWithBruteForce(t *testing.T) {
	ranks := map[int]int{}
	for seed := range uint64(2000) {
		p := newPuzzle(rand.New(rand.NewPCG(seed, 0)))
		var pods []*framework.Role
		for _, want := range p.Wants {
			pods = append(pods, slices.Repeat([]*framework.Role{want.Role}, want.Count)...)
		}
		got, want := -1, p.best(nil, pods)
		ranks[want]++
		if seats, verdict := p.Fit(&p.Query); verdict == place.Fits {
			seated := 0
			for _, seat := range seats {
				seated += seat.Count
			}
			if got = p.rank(seats); got < 0 || seated != len(pods) {
				t.Fatalf("seed %d: the seats %v are not valid", seed, seats)
			}
		}
		if got != want {
			t.Fatalf("seed %d: the placement ranks %d, and the best %d", seed, got, want)
		}
		for i, node := range p.Nodes {
			if p.Room(i)[gpu] != node.FutureIdle(gpu) || p.Room(i)[framework.CPU] != node.FutureIdle(framework.CPU) {
				t.Fatalf("seed %d: the search left a trace on node %d", seed, i)
			}
		}
	}
	if len(ranks) != 7 {
		t.Errorf("the cases do not cover every rank: %v", ranks)
	}
}

func TestMasksFollowChangesToNodes(t *testing.T) {
	labelled := func(value string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"disk": value}}}
	}
	ssd, nodes := framework.NewConstraints(map[string]string{"disk": "ssd"}, nil, nil), []*framework.Node{{Object: labelled("ssd")}, {Index: 1, Object: labelled("hdd")}}
	var masks place.Masks
	check := func(want ...int) {
		t.Helper()
		if masks.Reset(nodes); !slices.Equal(slices.Collect(masks.Get(ssd).Allowed.All), want) {
			t.Errorf("the mask allows %v, want %v", slices.Collect(masks.Get(ssd).Allowed.All), want)
		}
	}
	check(0)
	nodes[1].Object = labelled("ssd")
	check(0, 1)
	// The change comes in a snapshot that does not ask for the mask.
	nodes[0].Object = labelled("hdd")
	masks.Reset(nodes)
	check(1)
	nodes = nodes[:1]
	check()
}
