package history

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const (
	// maxSamples is how many of a kind's latest runs are remembered.
	maxSamples = 64
	// maxKinds is how many kinds are remembered. Past it, the half that ran longest ago is forgotten.
	maxKinds = 4096
	// anySize and anyLimit stand for all of a user's jobs.
	anySize, anyLimit = -1, -1
)

// Kind is a set of jobs that are expected to run about as long as each other.
type Kind struct {
	Queue, User string
	GPUs        int64
	// Limit is a band of declared time limits, or 0 for none.
	Limit int
}

// KindOf returns a job's kind.
func KindOf(queue, user string, gpus int64, limit framework.Seconds) Kind {
	kind := Kind{Queue: queue, User: user, GPUs: gpus}
	if limit > 0 {
		kind.Limit = 1 + int(2*math.Log2(float64(limit)))
	}
	return kind
}

// Wider returns the kind that has all of the same user's jobs.
func (k Kind) Wider() Kind { return Kind{k.Queue, k.User, anySize, anyLimit} }

// Runs is the latest run times of one kind.
type Runs struct {
	// latest is oldest first, and sorted is the same by length.
	latest, sorted []framework.Seconds
	sum            framework.Seconds
	// Overrun is how far past their limits the runs have lately gone, as a ratio. It is at least 1.
	Overrun float64
	used    int64
}

// Record notes a finished run.
func (h *History) Record(kind Kind, ran, limit framework.Seconds) {
	if len(h.runs) >= maxKinds {
		for _, stale := range h.kindsByUse()[maxKinds/2:] {
			delete(h.runs, stale)
		}
	}
	for _, k := range [...]Kind{kind, kind.Wider()} {
		runs := h.runsFor(k)
		runs.add(ran)
		if limit > 0 {
			runs.Overrun += (max(1, float64(ran)/float64(limit)) - runs.Overrun) / 2
		}
	}
}

func (h *History) runsFor(kind Kind) *Runs {
	runs := h.runs[kind]
	if runs == nil {
		runs = &Runs{Overrun: 1}
		h.runs[kind] = runs
	}
	h.recorded++
	runs.used = h.recorded
	return runs
}

// kindsByUse lists the kinds, those that ran last first.
func (h *History) kindsByUse() []Kind {
	return slices.SortedFunc(maps.Keys(h.runs), func(a, b Kind) int { return cmp.Compare(h.runs[b].used, h.runs[a].used) })
}

func (r *Runs) add(ran framework.Seconds) {
	if len(r.latest) == maxSamples {
		at, _ := slices.BinarySearch(r.sorted, r.latest[0])
		r.sorted = slices.Delete(r.sorted, at, at+1)
		r.sum -= r.latest[0]
		r.latest = slices.Delete(r.latest, 0, 1)
	}
	at, _ := slices.BinarySearch(r.sorted, ran)
	r.latest, r.sorted = append(r.latest, ran), slices.Insert(r.sorted, at, ran)
	r.sum += ran
}

// Runs returns what is known of a kind, or nil.
func (h *History) Runs(kind Kind) *Runs { return h.runs[kind] }

// Mean returns the mean run time.
func (r *Runs) Mean() framework.Seconds { return r.sum / framework.Seconds(len(r.sorted)) }

// Quantile returns the run time that this part of the runs kept within.
func (r *Runs) Quantile(part float64) framework.Seconds {
	return r.sorted[min(len(r.sorted)-1, int(part*float64(len(r.sorted))))]
}
