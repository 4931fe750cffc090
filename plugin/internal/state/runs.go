package state

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
)

// A running job's end is estimated anew when it has aged by one part in reviewsPerAge, or has outlived the last estimate. Beyond
// that, only about reviewsPerStep jobs have their turn in a step, since on a large cluster no one estimate decides much.
const reviewsPerAge, reviewsPerStep = 8, 1000

// ending is a run that is over.
type ending struct {
	job   *Job
	batch *history.Batch
	ran   framework.Seconds
	// interrupted is as for a Run. last is false for a pod of an array that has others running.
	interrupted, last bool
}

// followRun begins or ends a job's run, as its pods now say.
func (s *State) followRun(job *Job) {
	if len(job.Placed) == 0 {
		s.endRun(job)
	}
	if !job.Running {
		s.joinBatch(job)
		was := s.History.Evictions.Of(job.Source)
		job.Saved, job.PausedAt, job.WaitsSince = was.Saved, was.PausedAt, max(job.WaitsSince, job.Created)
	}
	if !job.Running && job.Need == nil && len(job.Placed) > 0 {
		was := s.History.Evictions.Of(job.Source)
		job.Run = Run{Running: true, Started: min(job.Since, s.Now), Lender: was.Lender, Saved: was.Saved, Paused: was.Paused, review: -framework.Forever}
		if was.PausedAt != 0 {
			job.Paused += max(0, job.Started-was.PausedAt)
			was.Paused, was.PausedAt = job.Paused, 0
			s.History.Evictions.Put(job.Source, was, s.Now)
		}
		if job.byPod = job.Starts != nil; !job.byPod {
			job.Batch.Begin(job.Started, job.Saved)
		}
	}
	if job.byPod && job.Starts != nil {
		s.followPods(job, job.Starts)
	}
	if job.Running && job.inRuns == 0 {
		s.runs = append(s.runs, job)
		job.inRuns = len(s.runs)
	}
	s.listPausable(job, job.Running && job.Pausable())
}

func (s *State) listPausable(job *Job, pausable bool) {
	if pausable && job.inPausable == 0 {
		s.Pausable = append(s.Pausable, job)
		job.inPausable = len(s.Pausable)
	} else if !pausable && job.inPausable != 0 {
		s.Pausable = without(s.Pausable, job, func(j *Job) *int { return &j.inPausable })
	}
}

func (s *State) endRun(job *Job) {
	if !job.Running {
		return
	}
	if job.inRuns != 0 {
		s.runs = without(s.runs, job, func(j *Job) *int { return &j.inRuns })
	}
	s.listPausable(job, false)
	if job.byPod {
		s.followPods(job, nil)
	} else {
		job.Batch.Cease(job.Started, job.Saved)
		s.ended = append(s.ended, ending{job, job.Batch, job.Saved + s.Now - job.Started, job.Interrupted, true})
	}
	job.Run, job.WaitsSince = Run{}, s.Now
}

// Settle learns from the runs that have ended. Call it after each batch of facts, whose order then makes no difference.
func (s *State) Settle() {
	if len(s.ended) > 1 {
		slices.SortStableFunc(s.ended, func(a, b ending) int { return CompareAge(a.job, b.job) })
	}
	for _, e := range s.ended {
		if e.interrupted {
			continue
		}
		if e.batch.Record(e.ran, e.job.Limit); e.last {
			s.History.Evictions.Forget(e.job.Source)
		}
	}
	clear(s.ended)
	s.ended = s.ended[:0]
}

// Advance sets the clock, and reports whether a new step has begun. Call it before that moment's facts.
func (s *State) Advance(now framework.Seconds) bool {
	s.Now, s.Step = now, policy.StepOf(now)
	s.History.Evictions.Expire(now)
	return s.History.Advance(s.Step)
}

// Runs returns the running jobs, in no order.
func (s *State) Runs() []*Job { return s.runs }

// expectEnd returns when a run should end: when most similar ones would have, and by its limit at the latest. One that is
// past its limit is expected to run as far past it again.
func (s *State) expectEnd(job *Job, started, saved framework.Seconds) (end framework.Seconds, declared bool) {
	began := started - saved
	age, believed := max(saved, s.Step-began), job.Batch.Believed(job.Limit)
	if believed < age {
		return s.Step + max(policy.Step, age-job.Limit), false
	}
	return began + min(believed, job.Curve().Outlived(age, s.Policy.RunTimes.Outliving)), job.Limit > 0
}

// EndOf returns when a job that has pods, placed or planned, should leave its nodes. A borrower leaves when it is told to.
// Asking renews an estimate that is due, so only the making of a plan may ask.
func (s *State) EndOf(job *Job) (end framework.Seconds, declared bool) {
	switch {
	case job.Lender != history.Owner{}:
		return s.Step, true
	case job.Running:
		if job.review <= s.Step {
			job.end, job.declared = s.expectEnd(job, job.lastStart(), job.Saved)
			wait := max((s.Step-job.lastStart())/reviewsPerAge, policy.Step*framework.Seconds(len(s.runs)/reviewsPerStep))
			job.review = max(s.Step+policy.Step, min(s.Step+wait, job.end+1))
		}
		return job.end, job.declared
	case len(job.Placed) > 0:
		return s.Step + s.Policy.StaleAfter, false
	}
	return s.expectEnd(job, s.Step, job.Saved)
}

// SetLender notes which waiting job may stop a job for the nodes that it lent, or with the zero owner that none may.
func (s *State) SetLender(job *Job, lender history.Owner) {
	setbacks := s.History.Evictions.Of(job.Source)
	if job.Lender = lender; setbacks.Lender != lender {
		setbacks.Lender = lender
		s.History.Evictions.Put(job.Source, setbacks, s.Now)
	}
	for _, p := range job.Placed {
		s.touch(p.Node)
	}
}
