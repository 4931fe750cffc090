package history

import (
	"math"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Batch is the jobs of a cohort that were submitted at about the same time, as those of a sweep are. The first of them to
// run tell more of the rest than the cohort's older runs do. Batches are not saved.
//
// What it is told of runs counts from the next step on. So nothing that it says changes within a step.
type Batch struct {
	*Cohort
	// From and Until bound the times at which its jobs were submitted.
	From, Until framework.Seconds
	// Band says how many times over its jobs are expected to run twice as long as the cohort's. Jobs of one band wait together.
	Band int

	jobs int
	// watched is true while it is in History.watched, and unbanded while Band is out of date.
	watched, unbanded bool
	running           starts
	// own is nil until the cohort's curve will not do for it.
	own *runs
}

// event is the start or the end of a run, which began at some time as far as its work goes.
type event struct {
	batch *Batch
	began framework.Seconds
	// ran is set for a run that went to its end.
	ran, limit framework.Seconds
	kind       eventKind
}

type eventKind uint8

const (
	begins eventKind = iota
	ceases
	finishes
)

// Join returns the batch of a job that has come. Call Leave when it goes.
func (h *History) Join(u *User, size Size, submitted framework.Seconds) *Batch {
	if u.jobs++; !u.listed {
		u.listed, h.active = true, append(h.active, u)
		h.renewUser(u)
	}
	c, span := h.cohort(u, size), h.policy.RunTimes.BatchSpan
	c.jobs++
	c.used, u.used = h.step, h.step
	from := submitted - (submitted%span+span)%span
	at, found := c.find(from)
	if !found {
		c.batches = slices.Insert(c.batches, at, datedBatch{from, &Batch{Cohort: c, From: from, Until: from + span}})
	}
	b := c.batches[at].Batch
	b.jobs++
	b.watch()
	return b
}

// Leave undoes Join.
func (b *Batch) Leave() {
	b.Cohort.jobs--
	b.user.jobs--
	b.used, b.user.used = b.history.step, b.history.step
	b.jobs--
	b.watch()
}

// watch has the next step look at the batch.
func (b *Batch) watch() {
	if !b.watched {
		b.watched, b.history.watched = true, append(b.history.watched, b)
	}
}

// Begin notes that a job runs since some time, with so much of its work already done.
func (b *Batch) Begin(started, saved framework.Seconds) {
	b.history.events = append(b.history.events, event{batch: b, began: started - saved, kind: begins})
}

// Cease undoes Begin.
func (b *Batch) Cease(started, saved framework.Seconds) {
	b.history.events = append(b.history.events, event{batch: b, began: started - saved, kind: ceases})
}

// Record notes a run that went to its end.
func (b *Batch) Record(ran, limit framework.Seconds) {
	b.history.events = append(b.history.events, event{batch: b, ran: ran, limit: limit, kind: finishes})
}

// learn takes in the events of the last step.
func (h *History) learn() {
	for _, e := range h.events {
		b, c := e.batch, e.batch.Cohort
		c.user.copied = nil
		switch e.kind {
		case begins:
			b.running.add(e.began)
			c.running.add(e.began)
			c.user.running.add(e.began)
			c.LastStart = max(c.LastStart, e.began)
		case ceases:
			b.running.remove(e.began)
			c.running.remove(e.began)
			c.user.running.remove(e.began)
		case finishes:
			if b.own == nil && (b.jobs > 0 || b.Until > h.step) {
				b.own = &runs{}
			}
			if c.note(e.ran, e.limit); b.own != nil {
				b.own.record(e.ran, h.policy.RunTimes.Keep)
			}
		}
		if c.dirty, b.unbanded = true, true; b.own != nil {
			b.own.dirty = true
		}
		b.watch()
	}
	clear(h.events)
	h.events = h.events[:0]
}

// reviewBatches drops those that have no jobs, and that no more will join. It returns those that wait, and whose band has
// changed.
func (h *History) reviewBatches(moved []*Batch) []*Batch {
	h.watched = slices.DeleteFunc(h.watched, func(b *Batch) bool {
		waits, runs := b.jobs > len(b.running.times), len(b.running.times) > 0
		b.unbanded = b.unbanded || runs && b.asOfNow() == h.step
		if band := b.Band; waits && b.unbanded {
			if b.reband(); b.Band != band {
				moved = append(moved, b)
			}
		}
		if b.watched = waits && runs || b.jobs == 0 && b.Until > h.step; !b.watched && b.jobs == 0 {
			at, _ := b.find(b.From)
			b.batches = slices.Delete(b.batches, at, at+1)
		}
		return !b.watched
	})
	return moved
}

func (b *Batch) reband() {
	constants := b.history.policy
	horizon := framework.Seconds(constants.Order.LongestHours * float64(framework.Hour))
	ratio := (b.Curve().Left(0, horizon) + float64(framework.Minute)) / (b.renew().Left(0, horizon) + float64(framework.Minute))
	b.Band, b.unbanded = int(math.Round(constants.RunTimes.Bands*math.Log2(ratio))), false
}

// Curve returns the batch's run times.
func (b *Batch) Curve() *Curve {
	prior := b.renew()
	if (b.own == nil || b.own.total == 0) && len(b.running.times) == 0 {
		return prior
	}
	if b.own == nil {
		b.own = &runs{dirty: true}
	}
	if own := b.own; own.dirty || own.priorVersion != b.version {
		var survivors [bins]float64
		b.running.count(&survivors, b.asOf)
		constants := &b.history.policy.RunTimes
		for i := range survivors {
			survivors[i] *= constants.BatchSurvivor
		}
		own.curve.fit(&own.ended, &survivors, &prior.hazard, constants.BatchPrior)
		own.dirty, own.priorVersion = false, b.version
	}
	return &b.own.curve
}

// RunningCurve is Curve for a job that runs, and so knows its own age already.
func (b *Batch) RunningCurve() *Curve {
	if len(b.running.times) <= 1 && (b.own == nil || b.own.total == 0) {
		return b.renew()
	}
	return b.Curve()
}
