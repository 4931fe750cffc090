package stock

import (
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/annotation"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/internal/session"
)

const topScore = 100

// assumed is what Kubernetes' scorers charge a pod that asks for no CPU or no memory.
var assumed = [...]int64{framework.CPU: 100, framework.Memory: 200 << 20}

// nodeOrder sums the weighted scores of Kubernetes' own scorers.
type nodeOrder struct {
	opener
	ssn                                     *session.Session
	least, most, balanced, affinity, taints int64
	// live is true if scores follow the session's own moves, which the predicates plugin reports.
	live    bool
	matches matchCache
}

func newNodeOrder(s setup) framework.Plugin {
	weight := func(name string, fallback int) int64 { return int64(s.integer(name+".weight", fallback)) }
	n := &nodeOrder{
		ssn: s.ssn, matches: matchCache{ssn: s.ssn},
		least: weight("leastrequested", 1), most: weight("mostrequested", 0), balanced: weight("balancedresource", 1),
		affinity: weight("nodeaffinity", 2), taints: weight("tainttoleration", 3),
		live: slices.ContainsFunc(slices.Concat(s.scheduler.Tiers...), func(p model.Plugin) bool { return p.Name == "predicates" }),
	}
	s.moot("podaffinity.weight", "podtopologyspread.weight", "imagelocality.weight")
	score := n.score
	n.opener = func(ssn framework.Session) { ssn.AddBatchNodeOrderFn(score) }
	return n
}

func (n *nodeOrder) score(task *framework.Task, nodes []*framework.Node, scores []float64) {
	var fondest, worst int64
	for _, node := range nodes {
		m := n.matches.of(task.Role.Constraints, node)
		fondest, worst = max(fondest, int64(m.preference)), max(worst, int64(m.aversion))
	}
	gpu, hasGPU := n.ssn.ResourceNames().Lookup(annotation.GPU)
	if !hasGPU || task.Role.Request.Get(gpu) == 0 {
		gpu = -1
	}
	for i, node := range nodes {
		var score int64
		if fondest+worst > 0 {
			m := n.matches.of(task.Role.Constraints, node)
			score = n.affinity*(topScore*int64(m.preference)/max(1, fondest)) - n.taints*(topScore*int64(m.aversion)/max(1, worst))
		}
		if n.least != 0 || n.most != 0 || n.balanced != 0 {
			score += n.byLoad(task.Role.Request, node, gpu)
		}
		scores[i] += float64(score)
	}
}

// load is the CPU, memory and GPUs that pods ask for. padded has the assumed amounts in place of none.
type load struct {
	exact  [3]int64
	padded [2]int64
}

func (l *load) add(request framework.Resources, gpu framework.Resource) {
	for i := range l.padded {
		amount := request.Get(framework.Resource(i))
		if l.exact[i] += amount; amount == 0 {
			amount = assumed[i]
		}
		l.padded[i] += amount
	}
	if gpu >= 0 {
		l.exact[2] += request.Get(gpu)
	}
}

// byLoad scores how full, and how evenly full, the request would leave the node. gpu is negative if it asks for none.
func (n *nodeOrder) byLoad(request framework.Resources, node *framework.Node, gpu framework.Resource) int64 {
	var l load
	l.add(request, gpu)
	for _, task := range node.Tasks {
		switch {
		case task.Status == framework.Releasing && n.live && n.ssn.JustEvicted(task):
		case n.live || task.Status >= framework.Running:
			l.add(task.Role.Request, gpu)
		}
	}
	var free, full, counted int64
	for i, asked := range l.padded {
		if size := node.Allocatable.Get(framework.Resource(i)); size > 0 {
			free += max(0, size-asked) * topScore / size
			full += min(asked, size) * topScore / size
			counted++
		}
	}
	score := n.least*(free/max(1, counted)) + n.most*(full/max(1, counted))
	if request.Empty() {
		return score
	}
	fractions := make([]float64, 0, len(l.exact))
	for i, resource := range [...]framework.Resource{framework.CPU, framework.Memory, gpu} {
		if resource >= 0 && node.Allocatable.Get(resource) > 0 {
			fractions = append(fractions, min(1, float64(l.exact[i])/float64(node.Allocatable.Get(resource))))
		}
	}
	return score + n.balanced*int64((1-deviation(fractions))*topScore)
}

// deviation is the population standard deviation.
func deviation(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	var mean, squares float64
	for _, value := range values {
		mean += value
	}
	mean /= float64(len(values))
	for _, value := range values {
		squares += float64((value - mean) * (value - mean))
	}
	return math.Sqrt(squares / float64(len(values)))
}
