package capacity

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/internal/gpumodel"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Naming says how the operator's cluster names GPUs, models and the levels of its network.
type Naming struct {
	GPUResources []corev1.ResourceName
	ModelLabel   string
	// TopologyLabels is widest first. It serves where the host knows no topology.
	TopologyLabels []string
	// KeepForEachIdleGPU is what pods with no GPUs must leave on a node, for each of its idle GPUs.
	KeepForEachIdleGPU corev1.ResourceList
	// Doubtful is true if the resources or the model's label only stand in for ones that could not be read.
	Doubtful bool
}

// Site is what a host says of its nodes. Only what never changes in them is read.
type Site struct {
	Nodes    []*framework.Node
	Names    *framework.ResourceNames
	Topology framework.Topology
	Groups   []*framework.NodeGroup
}

// Node is what stays the same about a node. One that an autoscaler could still add is a node too, after the real ones.
type Node struct {
	Name string
	// Model is a position in Cluster.Models, and Type one in Cluster.Types.
	Model, Type int
	GPUs        GPUs
	// Domain is the narrowest that holds it.
	Domain *Domain
	// Group is nil unless an autoscaler manages the node.
	Group *Group

	source   framework.Node
	hardware int
	// units counts its GPU resources, whatever each is worth.
	units int64
}

// Allocatable returns all that the node has.
func (n *Node) Allocatable() framework.Resources { return n.source.Allocatable }

// Devices returns the node's shared cards and DRA devices.
func (n *Node) Devices() []framework.Device { return n.source.Devices }

// Model is the nodes with one model of GPU. Nodes that name none have the model "".
type Model struct {
	Name  string
	Nodes Set
	GPUs  GPUs
}

// Type is the nodes of about the same size and hardware, for which the same jobs compete.
type Type struct {
	Nodes Set
	// first is the position of one of them.
	first int
}

// Cluster is the nodes, and what follows from them alone. It also compiles pods and gangs, and keeps those, so it is not
// safe for concurrent use.
type Cluster struct {
	Nodes []Node
	// Models is sorted by name.
	Models []Model
	Types  []Type
	Groups []*Group
	Tree   Tree
	// All has every node, Real those that exist, and WithGPUs and WithoutGPUs divide All.
	All, Real, WithGPUs, WithoutGPUs Set
	// Listed counts the nodes that the host lists, which come first.
	Listed int
	// Costs divides All by what it costs to use a node, cheapest first.
	Costs []Set
	// SharesCards is true if some node has cards that pods can share, and Sharing has those nodes.
	SharesCards bool
	Sharing     Set

	naming   Naming
	site     Site
	names    *framework.ResourceNames
	width    int
	counted  []framework.Resource
	gpuKinds []framework.Resource
	keep     framework.Resources
	pools    []pool
	hardware []hardware

	masks          map[string]*Mask
	pods           map[podKey]*Pod
	roles, foreign map[*framework.Role]*Pod
	needs          map[*framework.Shape]*Need
	singles        map[spareKey]*Need
	gates          map[gateKey]*Gate
	measures       map[string]*Measure
	empty          *Room
}

// NewCluster reads a site. The earlier cluster, which may be nil, saves matching the labels of the nodes that are the same.
func NewCluster(site Site, naming Naming, earlier *Cluster) *Cluster {
	c := &Cluster{
		naming: naming, site: site, names: site.Names.Clone(), width: site.Names.Len(),
		masks: map[string]*Mask{}, pods: map[podKey]*Pod{}, roles: map[*framework.Role]*Pod{}, foreign: map[*framework.Role]*Pod{}, needs: map[*framework.Shape]*Need{},
		singles: map[spareKey]*Need{}, gates: map[gateKey]*Gate{}, measures: map[string]*Measure{},
	}
	c.site.Names, c.site.Nodes = c.names, nil
	c.counted, c.gpuKinds = gpuResources(c.names, naming)
	c.keep = make(framework.Resources, c.width)
	for name, amount := range naming.KeepForEachIdleGPU {
		if r, known := c.names.Lookup(name); known {
			c.keep[r] = framework.Amount(r, amount)
		}
	}
	c.Nodes, c.Listed = make([]Node, len(site.Nodes)), len(site.Nodes)
	for i, node := range site.Nodes {
		c.Nodes[i] = Node{Name: node.Name, source: lasting(node)}
		c.Nodes[i].source.Index = i
	}
	c.addGroups(site.Groups)
	c.classify()
	c.Tree = c.newTree(site)
	c.inheritMasks(earlier)
	return c
}

// lasting returns the fields of a node that no pod changes.
func lasting(node *framework.Node) framework.Node {
	return framework.Node{
		Name: node.Name, Object: node.Object, Group: node.Group, Absent: node.Absent,
		Allocatable: node.Allocatable, Daemons: node.Daemons, Devices: node.Devices,
	}
}

// Site returns a site that makes the same cluster, and that nothing will change.
func (c *Cluster) Site() Site {
	site := c.site
	for node := range c.Listed {
		site.Nodes = append(site.Nodes, &c.Nodes[node].source)
	}
	return site
}

// Naming returns what the cluster was read by.
func (c *Cluster) Naming() Naming { return c.naming }

// mostKept is how many compiled roles a cluster keeps before it is read afresh.
const mostKept = 1 << 18

// Describes reports whether the cluster is still what the site would make, once SetAbsent has been told of each node.
func (c *Cluster) Describes(site Site) bool {
	sameNode := func(a, b *framework.Node) bool {
		return a.Object == b.Object && a.Group == b.Group && slices.Equal(a.Allocatable, b.Allocatable) &&
			slices.Equal(a.Daemons, b.Daemons) && slices.Equal(a.Devices, b.Devices)
	}
	if len(site.Nodes) != c.Listed || site.Names.Len() != c.width || len(c.roles) > mostKept {
		return false
	}
	for i, node := range site.Nodes {
		if !sameNode(node, &c.Nodes[i].source) {
			return false
		}
	}
	return slices.EqualFunc(site.Topology, c.site.Topology, framework.Level.Equal) && slices.EqualFunc(site.Groups, c.site.Groups, func(a, b *framework.NodeGroup) bool {
		return a.Name == b.Name && a.Max == b.Max && a.Price == b.Price && a.Provisioned == b.Provisioned && sameNode(a.Template, b.Template)
	})
}

// NewSet returns an empty set of the cluster's nodes.
func (c *Cluster) NewSet() Set { return NewSet(len(c.Nodes)) }

// ResourceName returns the name of a resource.
func (c *Cluster) ResourceName(r framework.Resource) corev1.ResourceName { return c.names.Name(r) }

// classify sorts the nodes into models, hardware, types and costs.
func (c *Cluster) classify() {
	c.All, c.Real, c.WithGPUs, c.WithoutGPUs, c.Sharing = c.NewSet(), c.NewSet(), c.NewSet(), c.NewSet(), c.NewSet()
	products, models := make([]string, len(c.Nodes)), map[string]string{}
	for i := range c.Nodes {
		product := c.Nodes[i].source.Object.Labels[c.naming.ModelLabel]
		if _, known := models[product]; !known {
			models[product] = gpumodel.OfCard(product)
			c.Models = append(c.Models, Model{Name: models[product], Nodes: c.NewSet()})
		}
		products[i] = product
	}
	byName := func(m Model, name string) int { return cmp.Compare(m.Name, name) }
	slices.SortFunc(c.Models, func(a, b Model) int { return byName(a, b.Name) })
	c.Models = slices.CompactFunc(c.Models, func(a, b Model) bool { return a.Name == b.Name })

	type typeKey struct {
		model, hardware int
		gpus            GPUs
		cores, memory   int64
	}
	var (
		pools     []pool
		positions []int
		key       []byte
	)
	poolAt, hardwareAt, typeAt := map[pool]int{}, map[string]int{}, map[typeKey]int{}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		node.Model, _ = slices.BinarySearchFunc(c.Models, models[products[i]], byName)
		pools, node.GPUs = c.poolsOf(&node.source, node.Model, products[i], c.gpuKinds, pools[:0])
		positions = positions[:0]
		for _, p := range pools {
			positions = append(positions, position(poolAt, p, &c.pools, func() pool { return p }))
		}
		key = hardwareKey(key[:0], positions, node.Devices())
		node.hardware = position(hardwareAt, string(key), &c.hardware, func() hardware {
			return hardware{pools: slices.Clone(positions), nodes: c.NewSet(), devices: node.Devices()}
		})
		size := node.Allocatable()
		node.Type = position(typeAt, typeKey{node.Model, node.hardware, node.GPUs, size.Get(framework.CPU) / 1000, int64(3 * math.Log2(float64(1+size.Get(framework.Memory))))},
			&c.Types, func() Type { return Type{Nodes: c.NewSet(), first: i} })
		node.units = c.units(size)

		for _, set := range []Set{c.All, c.Models[node.Model].Nodes, c.hardware[node.hardware].nodes, c.Types[node.Type].Nodes} {
			set.Put(i, true)
		}
		c.WithGPUs.Put(i, node.GPUs > 0)
		c.WithoutGPUs.Put(i, node.GPUs == 0)
		if c.Real.Put(i, !node.source.Absent); i < c.Listed {
			c.Models[node.Model].GPUs += node.GPUs
		}
		c.Sharing.Put(i, slices.ContainsFunc(pools, func(p pool) bool { return p.resource == sharedCards }))
		c.SharesCards = c.SharesCards || c.Sharing.Has(i)
	}
	c.sortByCost()
}

// position returns where a list has the entry for a key, and appends a new one if it has none.
func position[K comparable, V any](at map[K]int, key K, list *[]V, fresh func() V) int {
	i, known := at[key]
	if !known {
		i, *list = len(*list), append(*list, fresh())
		at[key] = i
	}
	return i
}

// units sums the GPU resources that the operator names. An amount that is negative counts as none.
func (c *Cluster) units(amounts framework.Resources) (sum int64) {
	for _, r := range c.counted {
		sum += max(0, amounts.Get(r))
	}
	return min(sum, maxUnits)
}

// Empty returns the room that there would be if nothing ran but daemons, and every node were bought and open. Callers leave
// it as they find it.
func (c *Cluster) Empty() *Room {
	if c.empty == nil {
		c.empty = NewRoom(c)
		for i := range c.Nodes {
			c.empty.SetOthers(i, Others{Use: c.Nodes[i].source.Daemons})
			c.empty.SetOpen(i, true)
		}
	}
	return c.empty
}

// UnitsPerGPU returns, for each model, how much of each GPU resource its nodes offer for one card.
func (c *Cluster) UnitsPerGPU() map[string]map[framework.Resource]float64 {
	units := map[string]map[framework.Resource]float64{}
	for _, model := range c.Models {
		units[model.Name] = map[framework.Resource]float64{}
		for _, r := range c.gpuKinds {
			var sum int64
			for node := range model.Nodes.All {
				sum += c.Nodes[node].Allocatable().Get(r)
			}
			if sum > 0 && model.GPUs > 0 {
				units[model.Name][r] = float64(sum) / model.GPUs.Cards()
			}
		}
	}
	return units
}
