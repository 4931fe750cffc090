package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const (
	// A job can be overdue once it has waited so long, by whether at most the part veryRare of all jobs are as large.
	rareWait, commonWait = 3 * framework.Hour, framework.Day
	veryRare             = 0.1
	// soon is the longest that its nodes may be expected to need to drain. At twice that it is overdue no more.
	soon = 6 * framework.Hour
	// probesPerStep bounds the forecasts that one step spends on looking for overdue jobs.
	probesPerStep = 2
	// probeRest is how long a job that was not found overdue leaves the probes to others.
	probeRest = 30 * framework.Minute
)

// findOverdue ends starvation. Once a step, it looks at the largest jobs that have waited some hours. If smaller, later
// jobs stand in the way of one, and should end soon, it is overdue: it goes first of all, and no loan may put it off.
// Each pool has one such job at most.
//
// A job whose nodes need days to drain would only keep others waiting by going first now, so it goes by its rank.
func (p *Planner) findOverdue() {
	if p.overdueAt == p.step {
		return
	}
	p.overdueAt = p.step
	var taken []int // pools that have an overdue job
	for _, h := range p.scratch.before {
		if e := h.entry; e.overdue && e.class != nil && h.start-p.step <= 2*soon {
			taken = append(taken, e.form.pools...)
		} else if e.overdue {
			e.overdue = false
			e.class.rerank()
		}
	}
	waited := p.scratch.entries[:0]
	for _, q := range p.queues {
		for _, ln := range q.lanes {
			if ln.never || ln.form.shape.Unplannable != "" {
				continue
			}
			ln.tried = 0
			if p.sortLane(ln); p.step-ln.eldest < max(p.overdueAfter(ln.form), p.settings.HoldAfter) {
				continue
			}
			e := ln.classes[slices.IndexFunc(ln.classes, func(c *class) bool { return c.submitted == ln.eldest })].head()
			if !e.overdue && max(e.holdAfter, e.probeAfter) <= p.now {
				waited = append(waited, e)
			}
		}
	}
	p.scratch.entries = waited
	for range probesPerStep {
		if waited = slices.DeleteFunc(waited, func(e *entry) bool { return e.probeAfter > p.now || overlap(taken, e.form.pools) }); len(waited) == 0 {
			return
		}
		e := slices.MinFunc(waited, func(a, b *entry) int { return cmp.Or(cmp.Compare(b.form.load, a.form.load), compareAge(a, b)) })
		if probe := (hold{entry: e, by: p.step + soon}); p.forecast(&probe) && probe.overtaken {
			e.overdue, e.overdueAt = true, p.now
			taken = append(taken, e.form.pools...)
			e.class.rerank()
			continue
		}
		// Like jobs would fare the same.
		for _, other := range waited {
			if other.form == e.form && (other.queue == e.queue || !p.tree.Limited()) {
				other.probeAfter = p.step + probeRest
			}
		}
	}
}

// overdueAfter is how long a job of the form waits before it can be overdue. Jobs of a common size are rarely kept out
// by smaller ones, and there are too many of them to go first.
func (p *Planner) overdueAfter(f *form) framework.Seconds {
	if f.gpus == 0 || p.sizes.few(f.gpus) || p.sizes.rarity(f.gpus) <= veryRare {
		return rareWait
	}
	return commonWait
}
