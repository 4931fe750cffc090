// Package quota is the arithmetic of the queue tree: what each queue uses, may use, and is owed.
//
// A dimension is a position in [Tree.Measures]. The first are the GPU models, and the rest whatever some queue names.
package quota

import (
	"fmt"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
)

// Amount has a figure for each dimension.
type Amount []int64

// Figure is an amount of one dimension.
type Figure struct {
	Dim    int
	Amount int64
}

// Account is one queue's place in the tree. Its amounts include those of the queues below it.
type Account struct {
	Queue    *framework.Queue
	Parent   *Account
	Children []*Account
	// Fault says why the queue admits nothing, or is empty.
	Fault string
	Rules
	// RelativeWeight is its weight over that of its heaviest sibling, times its parent's RelativeWeight.
	RelativeWeight float64
	// Limits is its capability. Deserved is what it explicitly deserves, which is at least its guarantee.
	Limits, Deserved []Figure
	// Used is what runs or is planned, and Protected the part of that, and of what is held, that is marked not preemptable.
	Used, Protected Amount

	guarantees []Figure
	// uncovered counts the GPUs for which Deserved has no figure, if it has any for others.
	uncovered *capacity.Measure
	depth     int
	// bounded lists the dimensions in which a limit above it, or any guarantee, binds it.
	bounded []int
	// held is kept for waiting jobs, on top of Used. kept is the unused guarantees below it.
	held, guarantee, kept Amount
	jobs                  int       // running or waiting
	share                 []float64 // of each model, in cards
	allShares             float64
}

// Tree is every queue's account.
type Tree struct {
	// Accounts is in the order of the queues.
	Accounts []*Account
	Measures []*capacity.Measure
	// Explicit is true if some queue names what it deserves.
	Explicit bool

	root    *Account
	cluster *capacity.Cluster
	// total is what the cluster could have, and usable what the queues can use of it now.
	total, usable Amount
	guaranteed    []int
	allUsable     capacity.GPUs
	staleShares   bool
	pinnedShares  bool
}

// NewTree reads the queues. What is wrong with one is reported through warn, and closes it and the queues below if it could
// otherwise lift a limit. Nothing is usable until AddUsable says so.
func NewTree(queues []*framework.Queue, cluster *capacity.Cluster, warn func(string)) *Tree {
	t := &Tree{cluster: cluster, staleShares: true}
	for model := range cluster.Models {
		t.Measures = append(t.Measures, cluster.ModelMeasure(model))
	}
	byName := make(map[string]*Account, len(queues))
	for _, queue := range queues {
		byName[queue.Name] = t.read(queue, warn)
		t.Accounts = append(t.Accounts, byName[queue.Name])
	}
	all := t.Accounts
	if t.root = byName[framework.RootQueue]; t.root == nil {
		t.root = t.read(&framework.Queue{Name: framework.RootQueue, Index: -1}, warn)
		all = append(slices.Clip(all), t.root)
	}
	t.total, t.usable = t.NewAmount(), t.NewAmount()
	for _, a := range all {
		a.Used, a.Protected, a.held, a.guarantee, a.kept = t.NewAmount(), t.NewAmount(), t.NewAmount(), t.NewAmount(), t.NewAmount()
		a.share = make([]float64, len(cluster.Models))
		for _, g := range a.guarantees {
			if a.guarantee[g.Dim] = g.Amount; g.Amount > 0 && !slices.Contains(t.guaranteed, g.Dim) {
				t.guaranteed = append(t.guaranteed, g.Dim)
			}
		}
	}
	t.link(byName, warn)
	for _, d := range t.guaranteed {
		t.root.sumKept(d)
		for node := range cluster.Nodes {
			t.total[d] += t.Measures[d].OnNode(node, nil)
		}
	}
	t.checkDeserved(t.root, warn)
	return t
}

// NewAmount returns a zero amount.
func (t *Tree) NewAmount() Amount { return make(Amount, len(t.Measures)) }

// AmountOf returns what the pods count in each dimension.
func (t *Tree) AmountOf(placements []capacity.Placement) Amount {
	amount := t.NewAmount()
	for d, measure := range t.Measures {
		amount[d] = measure.Sum(placements)
	}
	return amount
}

// AddUsable notes that the queues can use a node, beside what other pods take there. A sign of -1 undoes that.
func (t *Tree) AddUsable(node int, others framework.Resources, sign int64) {
	t.dims(node, func(d int) { t.usable[d] += sign * t.Measures[d].OnNode(node, others) })
	t.staleShares = true
}

// AddUsablePods notes that pods run on a node that is otherwise of no use. A sign of -1 undoes that.
func (t *Tree) AddUsablePods(p capacity.Placement, sign int64) {
	t.dims(p.Node, func(d int) { t.usable[d] += sign * int64(p.Count) * t.Measures[d].Of(p.Pod, p.Node) })
	t.staleShares = true
}

// dims visits the dimensions in which anything on a node can count.
func (t *Tree) dims(node int, visit func(d int)) {
	visit(t.cluster.Nodes[node].Model)
	for d := len(t.cluster.Models); d < len(t.Measures); d++ {
		visit(d)
	}
}

// link gives each account its parent. One that does not lead to the root is hung from it, and closed.
func (t *Tree) link(byName map[string]*Account, warn func(string)) {
	for _, a := range t.Accounts {
		if a == t.root {
			continue
		}
		a.Parent = t.root
		if name := a.Queue.Spec.Parent; name != "" && name != framework.RootQueue {
			if parent := byName[name]; parent == nil || parent.Under(a) {
				a.Fault = fmt.Sprintf("queue %s has the parent %q, which is missing or is below it", a.Queue.Name, name)
				warn(a.Fault)
			} else {
				a.Parent = parent
			}
		}
		a.Parent.Children = append(a.Parent.Children, a)
	}
	t.root.RelativeWeight = 1
	t.root.inherit(t.guaranteed)
}

func (a *Account) inherit(bounded []int) {
	if a.Fault == "" && a.Queue.Closed {
		a.Fault = fmt.Sprintf("queue %s is closed", a.Queue.Name)
	}
	a.bounded = slices.Clone(bounded)
	for _, limit := range a.Limits {
		if !slices.Contains(a.bounded, limit.Dim) {
			a.bounded = append(a.bounded, limit.Dim)
		}
	}
	var heaviest float64
	for _, child := range a.Children {
		heaviest = max(heaviest, child.weight())
	}
	for _, child := range a.Children {
		child.depth, child.RelativeWeight = a.depth+1, a.RelativeWeight*child.weight()/heaviest
		if child.Fault == "" {
			child.Fault = a.Fault
		}
		child.Rules.inherit(a.Rules)
		child.inherit(a.bounded)
	}
	if a.Fault == "" && len(a.Children) > 0 {
		a.Fault = fmt.Sprintf("queue %s has child queues; submit to one of them, such as %s", a.Queue.Name, a.Children[0].Queue.Name)
	}
}

// checkDeserved warns of queues that deserve more between them than their parent does.
func (t *Tree) checkDeserved(a *Account, warn func(string)) {
	for _, figure := range a.Deserved {
		var sum int64
		for _, child := range a.Children {
			sum += amountOf(child.Deserved, figure.Dim, 0)
		}
		if measure := t.Measures[figure.Dim]; sum > figure.Amount && a != t.root {
			warn(fmt.Sprintf("the queues under %s deserve %s between them, and it deserves only %s; what they use beyond that can be reclaimed",
				a.Queue.Name, measure.Format(sum), measure.Format(figure.Amount)))
		}
	}
	for _, child := range a.Children {
		t.checkDeserved(child, warn)
	}
}

func amountOf(figures []Figure, dim int, otherwise int64) int64 {
	for _, figure := range figures {
		if figure.Dim == dim {
			return figure.Amount
		}
	}
	return otherwise
}

// Under reports whether a is the other account, or below it.
func (a *Account) Under(other *Account) bool {
	for ; a != nil; a = a.Parent {
		if a == other {
			return true
		}
	}
	return false
}

// Fork returns the lowest account that both are under.
func Fork(a, b *Account) *Account {
	for a != b {
		if a.depth < b.depth {
			a, b = b, a
		}
		a = a.Parent
	}
	return a
}
