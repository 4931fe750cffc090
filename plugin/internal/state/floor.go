package state

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// floor charges a job its minResources for as long as it has any pod. A Spark driver, say, asks for its executors too, and
// would deadlock if the queue filled up with drivers.
type floor struct {
	// least is what minResources come to, used what its pods do, and extra what is charged beyond those.
	least, used, extra quota.Amount
}

// newFloor returns nil where the job's minimum takes all that its minResources ask for.
func (s *State) newFloor(job *Job) *floor {
	source := job.Source
	if source.MinResources == nil || source.Shape == nil || len(s.Quota.Measures) == len(s.Room.Models) {
		return nil
	}
	need := s.Room.Need(source.Shape)
	if len(need.Mixes) == 0 {
		return nil
	}
	var f *floor
	for d := len(s.Room.Models); d < len(s.Quota.Measures); d++ {
		if least := s.Quota.Measures[d].OfResources(source.MinResources); least > 0 && least > need.Mixes[0].Least(s.Quota.Measures[d]) {
			if f == nil {
				f = &floor{s.Quota.NewAmount(), s.Quota.NewAmount(), s.Quota.NewAmount()}
			}
			f.least[d] = least
		}
	}
	return f
}

// follow brings the charge up to date, once the job's load has been.
func (f *floor) follow(tree *quota.Tree, job *Job, p capacity.Placement, sign int) {
	for d, least := range f.least {
		if least == 0 {
			continue
		}
		f.used[d] += int64(sign*p.Count) * tree.Measures[d].Of(p.Pod, p.Node)
		var extra int64
		if job.Load > 0 {
			extra = max(0, least-f.used[d])
		}
		job.Queue.Account.Add(d, extra-f.extra[d], job.Protected)
		f.extra[d] = extra
	}
}

// adjust returns what the job's next pods may take under a bound. Its first need room for all of its minResources, and later
// ones have been charged for already.
func (f *floor) adjust(tree *quota.Tree, bound quota.Bound, first bool) int64 {
	d := slices.Index(tree.Measures, bound.Measure)
	switch {
	case d < 0, !first && bound.Kind == quota.UserLimit:
		return bound.Left
	case !first:
		return max(0, bound.Left) + f.extra[d]
	case bound.Left < f.least[d]:
		return min(0, bound.Left)
	}
	return bound.Left
}

// StartingFloor is Floor for a job's first pods, which are charged it whatever they ask for themselves, and 0 for later ones. With empty,
// nothing is taken to run.
func (s *State) StartingFloor(job *Job, measure *capacity.Measure, empty bool) int64 {
	if job.floor == nil || !empty && job.Load != 0 {
		return 0
	}
	return s.Floor(job, measure)
}

// Floor returns the least that a job is charged in a measure while it has any pod.
func (s *State) Floor(job *Job, measure *capacity.Measure) int64 {
	if d := slices.Index(s.Quota.Measures, measure); job.floor != nil && d >= 0 {
		return job.floor.least[d]
	}
	return 0
}
