package plan

import (
	"fmt"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// whyNever says why the job could not start even if nothing else ran, or returns "".
func (p *Planner) whyNever(e *entry) string {
	f := e.form
	if !f.possible {
		return fmt.Sprintf("needs %s at once, and too few are left", count(f.shape.MinAvailable, "pod"))
	}
	if !p.unplanned(f) && f.growable < 0 && p.onEmpty(f) == place.NoRoom {
		return p.neverFits(f)
	}
	if shortage := p.neverLimit(e); shortage.Bound != 0 {
		return p.describeShortage(shortage)
	}
	return ""
}

// neverLimit returns the bound that would refuse the job even if nothing else ran, if there is one.
func (p *Planner) neverLimit(e *entry) (shortage quota.Shortage) {
	f, account := e.form, e.queue.account
	if !f.every || !p.tree.Limited() && !e.protected {
		return shortage
	}
	for i := range f.mixes {
		m := &f.mixes[i]
		if shortage = p.tree.CheckEmpty(account, p.demand(m, anyPool), false); shortage.Bound != 0 {
			continue
		}
		query := place.Query{Wants: m.wants, PoolRoom: p.tree.PoolRoom(account, e.protected, true, nil)}
		if query.PoolRoom == nil || f.growable >= 0 {
			return shortage
		}
		seats, verdict := p.empty().Fit(&query)
		if verdict == place.NoRoom {
			query.PoolRoom = nil
			seats, verdict = p.empty().Fit(&query)
		}
		if verdict != place.Fits {
			return shortage
		}
		if shortage = p.tree.CheckEmpty(account, p.sum(p.scratch.amount, seats), e.protected); shortage.Bound == 0 {
			return shortage
		}
	}
	return shortage
}

// neverFits says why the form does not fit the empty cluster.
func (p *Planner) neverFits(f *form) string {
	wants := f.mixes[0].wants
	for _, want := range wants {
		pod := "its pods"
		if len(f.shape.Roles) > 1 {
			pod = "its " + want.Role.Name + " pods"
		}
		nodes, seats := 0, 0
		largest := make(framework.Resources, max(p.width, len(want.Role.Request)))
		for node := range want.Mask.Allowed.All {
			nodes++
			seats += p.empty().Holds(node, want.Role, want.Count)
			for r, amount := range p.fleet.Nodes[node].Allocatable {
				largest[r] = max(largest[r], amount)
			}
		}
		if nodes == 0 {
			return fmt.Sprintf("the selector, affinity and tolerations of %s allow none of the cluster's %s", pod, count(len(p.fleet.Nodes), "node"))
		}
		for r := len(want.Role.Request) - 1; r >= 0; r-- {
			if need := want.Role.Request[r]; need > largest[r] {
				return fmt.Sprintf("needs %s on one node; the largest node that %s may use has %s", p.figure(need, r), pod, p.figure(largest[r], r))
			}
		}
		if seats < want.Count {
			return fmt.Sprintf("needs %s; even when empty, the %s that %s may use can seat %d of them (%s)",
				p.describe(f), count(nodes, "node"), pod, seats, p.request(want.Role))
		}
	}
	return fmt.Sprintf("needs %s; each role fits the empty cluster alone, but they do not fit together", p.describe(f))
}

func (p *Planner) request(role *framework.Role) string {
	return fmt.Sprintf("each also needs %s and %s",
		p.figure(role.Request.Get(framework.CPU), int(framework.CPU)), p.figure(role.Request.Get(framework.Memory), int(framework.Memory)))
}
