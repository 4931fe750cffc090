package plan

import (
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Holds lists the holds of this plan.
func (p *Planner) Holds() []framework.Hold {
	var holds []framework.Hold
	for _, h := range p.holds {
		hold := framework.Hold{Job: h.entry.job, IdleGPUs: h.idle, ExpectedStart: h.start}
		if h.keepsNodes {
			hold.Nodes = p.nodesOf(h.seats)
		}
		holds = append(holds, hold)
	}
	return holds
}

// Accounts lists each queue's use, share and holds, for each model. Use is that of placed pods, without the plan's.
func (p *Planner) Accounts() []framework.Account {
	pools := len(p.fleet.Pools)
	planned, held := make([]int64, len(p.queues)*pools), make([]int64, len(p.queues)*pools)
	spread := func(sums []int64, q *queue, pool int, gpus int64) {
		for a := q.account; a != nil && a.Queue.Index >= 0; a = a.Parent {
			sums[a.Queue.Index*pools+pool] += gpus
		}
	}
	for _, t := range p.tickets {
		for pool := range pools {
			spread(planned, t.entry.queue, pool, t.charge[p.tree.PoolDim(pool)])
		}
	}
	for _, h := range p.holds {
		for i := 0; i*p.width < len(h.taken); i++ {
			spread(held, h.entry.queue, p.fleet.PoolOf(h.seats[i].Node), p.fleet.GPUs(h.taken[i*p.width:(i+1)*p.width]))
		}
	}
	var accounts []framework.Account
	for i, a := range p.tree.Accounts {
		for pool, of := range p.fleet.Pools {
			if of.GPUs == 0 {
				continue
			}
			used, share := a.Used[p.tree.PoolDim(pool)]-planned[i*pools+pool], int64(math.Round(p.tree.Share(a, p.tree.PoolDim(pool))))
			accounts = append(accounts, framework.Account{
				Queue: a.Queue, Model: of.Model, Used: used, Share: share, Borrowed: max(0, used-share), Held: held[i*pools+pool],
			})
		}
	}
	return accounts
}
