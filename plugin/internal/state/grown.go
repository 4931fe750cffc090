package state

import "github.com/gpuqueue/gpuqueue/plugin/internal/capacity"

// GrownBudget is Budget as things are, but with every node bought that is for sale. A job on nodes that were bought for it
// so takes nothing from other queues' guarantees, as long as the groups could still meet those.
func (s *State) GrownBudget(budget []capacity.Figure, job *Job) []capacity.Figure {
	if len(s.Room.Groups) > 0 && s.Quota.AnyGuarantee() {
		s.countUnsold(1)
		defer s.countUnsold(-1)
	}
	return s.Budget(budget, job, false)
}

func (s *State) countUnsold(sign int64) {
	for _, group := range s.Room.Groups {
		count, example := int64(0), 0
		for node := range group.ForSale.All {
			if s.Room.Open.Has(node) {
				continue
			}
			count, example = count+1, node
			for _, t := range s.tenants[node] { // which count already
				s.Quota.AddUsablePods(t.Placement, -sign)
			}
		}
		if count > 0 {
			s.Quota.AddUsable(example, s.Room.Others(example).Use, sign*count)
		}
	}
}
