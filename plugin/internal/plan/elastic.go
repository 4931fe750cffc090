package plan

import (
	"cmp"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// growElastic gives spare pods what waiting jobs have left. Jobs take one pod each in turn.
func (p *Planner) growElastic() {
	if len(p.elastic.entries) == 0 {
		return
	}
	type spares struct {
		entry *entry
		role  *framework.Role
		count int
	}
	var round []spares
	for _, e := range p.elastic.sorted(&p.scratch.entries, p.compareElastic) {
		if e.doomed || e.queue.account.Fault != "" {
			continue
		}
		if e.job.Shape.Unplannable != "" {
			p.issue(e, leftToHost)
			continue
		}
		counts := make([]int, len(e.job.Shape.Roles))
		for _, task := range e.job.Tasks {
			if task.Status == framework.Pending {
				counts[task.Role.Index]++
			}
		}
		for i, count := range counts {
			if count > 0 {
				round = append(round, spares{e, e.job.Shape.Roles[i], count})
			}
		}
	}
	for len(round) > 0 {
		next := round[:0]
		for _, s := range round {
			if p.grow(s.entry, s.role) && s.count > 1 {
				next = append(next, spares{s.entry, s.role, s.count - 1})
			}
		}
		round = next
	}
}

func (p *Planner) compareElastic(a, b *entry) int {
	return cmp.Or(cmp.Compare(b.job.Queue.Spec.Priority, a.job.Queue.Spec.Priority),
		cmp.Compare(p.standingOf(a.queue).use, p.standingOf(b.queue).use), cmp.Compare(b.priority, a.priority), compareAge(a, b))
}

// grow seats one more pod.
func (p *Planner) grow(e *entry, role *framework.Role) bool {
	m := mix{wants: []place.Want{p.want(role, 1)}, demand: role.Request}
	if gpus := m.wants[0].GPUs; gpus > 0 && p.fleet.MostPods(gpus) == 0 {
		return false
	}
	seats, result := p.fitMix(e, &m, anyPool)
	if result != placed || role.OnePerNode && e.ticket != nil && sharesNode(e.ticket.seats, seats[0]) {
		return false
	}
	p.seat(p.issue(e, seated), seats)
	return true
}

func sharesNode(seats []place.Seat, seat place.Seat) bool {
	for _, other := range seats {
		if other.Node == seat.Node && other.Role == seat.Role {
			return true
		}
	}
	return false
}
