package stock

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// plant links the accounts into a tree, and sets their ceilings from the top down.
func (c *capacity) plant() {
	children := map[string][]*account{}
	var root *account
	for _, a := range c.queues {
		if a.Name == framework.RootQueue {
			root = a
			continue
		}
		parent := cmp.Or(a.Spec.Parent, framework.RootQueue)
		children[parent] = append(children[parent], a)
	}
	if root == nil {
		c.misshapen = "there is no root queue"
		return
	}
	if root.ceiling = fromSpec(c.ssn.ResourceNames(), root.Spec.Capability, 0); root.ceiling.empty() {
		root.ceiling = slices.Repeat(amounts{math.Inf(1)}, len(root.ceiling))
	}
	c.branch(root, root.ceiling, children)
	for _, a := range c.queues {
		if a != root && a.parent == nil {
			c.misshapen = fmt.Sprintf("the parents of queue %q do not lead to root", a.Name)
		}
	}
}

// branch links a queue's descendants. Each inherits the parts of its parent's capability that it does not set.
func (c *capacity) branch(parent *account, capability amounts, children map[string][]*account) {
	parent.children = children[parent.Name]
	c.divide(parent.ceiling, parent.children)
	for _, child := range parent.children {
		child.parent = parent
		c.paths[child.Index] = append(slices.Clone(c.paths[parent.Index]), child)
		own := fromSpec(c.ssn.ResourceNames(), child.Spec.Capability, -1)
		for i := range own {
			if own[i] < 0 {
				own[i] = capability[i]
			}
			child.ceiling[i] = min(child.ceiling[i], own[i])
		}
		c.branch(child, own, children)
	}
}

// inspect looks at the queues that have children, at the start of a session.
func (c *capacity) inspect() {
	c.fault = c.misshapen
	for i, a := range c.queues {
		if len(a.children) == 0 {
			continue
		}
		c.shareAtOpen[i] = liveShare(a)
		if c.ledger.queues[i].jobs > 0 {
			c.fault = fmt.Sprintf("queue %q has both children and jobs", a.Name)
		}
	}
}

// inCommon counts the ancestors that two queues share.
func (c *capacity) inCommon(a, b *framework.Queue) int {
	pa, pb, n := c.paths[a.Index], c.paths[b.Index], 0
	for n < min(len(pa), len(pb)) && pa[n] == pb[n] {
		n++
	}
	return n
}

// nearest returns a queue and then those of its ancestors, below the root, that have a say in reclaim.
func (c *capacity) nearest(a *account) []*account {
	list := []*account{a}
	for a = a.parent; a != nil && a.parent != nil && len(list) <= c.levels; a = a.parent {
		list = append(list, a)
	}
	return list
}
