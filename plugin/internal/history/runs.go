package history

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const (
	// maxKinds is how many kinds are remembered. Past it, the half that ran longest ago is forgotten.
	maxKinds = 1 << 15
	// maxRuns is the count of one kind's runs at which all of them are halved, so that old habits fade.
	maxRuns = 4096
	fewRuns = 256
)

// Kind is a set of jobs that are expected to run about as long as each other.
type Kind struct {
	Queue, User string
	// GPUs and MilliCPU are for the job's minimum.
	GPUs, MilliCPU int64
	// Limit is a band of declared time limits, or 0 for none.
	Limit int
}

// KindOf returns a job's kind.
func KindOf(queue, user string, gpus, milliCPU int64, limit framework.Seconds) Kind {
	kind := Kind{Queue: queue, User: user, GPUs: gpus, MilliCPU: milliCPU}
	if limit > 0 {
		kind.Limit = 1 + int(2*math.Log2(float64(limit)))
	}
	return kind
}

// everyKind stands for all jobs.
var everyKind = Kind{GPUs: -1}

// submitter stands for all of one user's jobs that declare a limit.
func (k Kind) submitter() Kind { return Kind{Queue: k.Queue, User: k.User, GPUs: -1, Limit: -1} }

// Runs counts the finished runs of one kind.
type Runs struct {
	ended [bands]int32
	total int32
	// overrun is how far past their limits the runs have lately gone, as a ratio. It is at least 1.
	overrun float64
	used    int64
}

// Record notes a finished run. It reports whether that has changed what is known of other kinds than its own, and than
// the whole cluster.
func (h *History) Record(kind Kind, ran, limit framework.Seconds) (others bool) {
	if others = len(h.runs) >= maxKinds; others {
		for _, stale := range h.kindsByUse()[maxKinds/2:] {
			delete(h.runs, stale)
		}
	}
	h.runsFor(kind).add(ran)
	h.runsFor(everyKind).add(ran)
	if limit > 0 {
		// A few seconds over is a limit kept, not broken.
		ratio := max(1, float64(ran-framework.Minute)/float64(limit))
		if ratio > 1 || h.Overrun(kind) > 1 {
			user := h.runsFor(kind.submitter())
			h.overrun = true
			user.overrun += (min(ratio, maxOverrun) - user.overrun) / 2
		}
	}
	return others
}

func (h *History) runsFor(kind Kind) *Runs {
	runs := h.runs[kind]
	if runs == nil {
		runs = &Runs{overrun: 1}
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
	r.ended[bandOf(ran)]++
	if r.total++; r.total < maxRuns {
		return
	}
	r.total = 0
	for b := range r.ended {
		r.ended[b] -= r.ended[b] / 2
		r.total += r.ended[b]
	}
}

// Overrun returns by what ratio the kind's user has lately outrun the limits that they declared. It is at least 1.
func (h *History) Overrun(kind Kind) float64 {
	if !h.overrun {
		return 1
	}
	if user := h.runs[kind.submitter()]; user != nil {
		return user.overrun
	}
	return 1
}

// Few reports whether so few runs are known that each new one matters.
func (h *History) Few() bool {
	all := h.runs[everyKind]
	return all == nil || all.total < fewRuns
}
