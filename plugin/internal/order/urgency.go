package order

import (
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Urgency is the one measure by which jobs with equal rights are ordered, have nodes held, borrow them and pause others.
type Urgency struct {
	// Cost is what an hour of the job's waiting costs. It is 1 for a very small, new job whose queue has just
	// its share. Age is the factor of it that comes from how long it has waited.
	Cost, Age float64
	// Index is the cost for the hours that the job would take.
	Index float64
	// Return is the factor of the index of a paused job. It keeps those behind that could not have paused it, and then grows. It gives
	// no right to pause others.
	Return float64
	// Hours is how long it is expected to run.
	Hours float64
}

// score is the urgency of an entry, fair shares aside, and what it was worked out from.
type score struct {
	Urgency
	starved      bool
	serial       int
	step         framework.Seconds
	curve        *history.Curve
	version      int
	limit, saved framework.Seconds
	load         capacity.Load
	// runTime is what the cost is divided by.
	runTime float64
}

// renew brings the score up to date for an entry.
func (s *score) renew(l *Line, e *Entry, spare bool) {
	job, st, constants := e.Job, l.state, &l.state.Policy.Order
	if s.serial == job.Serial && s.step == st.Step && s.load == e.Need.Load {
		return
	}
	curve, limit := job.Batch.Curve(), job.Batch.Believed(job.Limit)
	if s.curve != curve || s.version != curve.Version || s.limit != limit || s.saved != job.Saved {
		if s.Hours = constants.LongestHours; !spare {
			s.Hours = hoursLeft(constants, curve, job.Saved, limit)
		}
		s.curve, s.version, s.limit, s.saved = curve, curve.Version, limit, job.Saved
		s.runTime = raise(s.Hours+constants.ShortestHours, constants.HoursPower)
	}
	s.step, s.serial, s.load = st.Step, job.Serial, e.Need.Load
	if s.Cost, s.Age, s.starved = sizeFactor(constants, s.load), 1, false; spare {
		s.Cost *= constants.SpareCost
	} else if st.Step > job.Submitted {
		s.age(l, e)
	}
	if s.Return = 1; job.PausedAt != 0 && !spare {
		s.Return = st.Policy.Pauses.Ratio * soar(hours(max(0, st.Step-job.PausedAt))/st.Policy.Pauses.ReturnHours)
	}
	s.Index = s.Cost / s.runTime * s.Return
}

// age works out what a job's wait adds to its cost.
func (s *score) age(l *Line, e *Entry) {
	job, st, constants := e.Job, l.state, &l.state.Policy.Order
	s.Age = l.ageFactor(hours(st.Step-job.Submitted-job.Saved) - constants.Served*hours(max(0, job.Batch.LastStart-job.Submitted)))
	passed := l.passing.part(st, e.Need.Gate.Pod.Models, st.Step-job.Submitted)
	starving := hours(max(0, st.Step-max(job.WaitsSince, job.Batch.LastStart))) * passed * passed
	s.Cost *= s.Age * soar(job.Drains/constants.Drains)
	s.starved = job.Overdue || starving >= constants.StarvedHours
}

// raise is math.Pow for a base that is not negative, in less than half the time.
func raise(base, power float64) float64 {
	if base == 1 || power == 1 {
		return base
	}
	return math.Exp(power * math.Log(base))
}

// soar is a factor that stays near 1 at first, and then outgrows every other. It stays finite.
func soar(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Exp(min(x*x, 60))
}

func (l *Line) ageFactor(waitedHours float64) float64 {
	constants := &l.state.Policy.Order
	if waitedHours <= 0 {
		return 1
	}
	return 1 + raise(waitedHours/(constants.AgeDoubles+constants.RecordPart*l.passing.record), constants.AgePower)
}

func sizeFactor(constants *policy.Order, load capacity.Load) float64 {
	return 1 + gpusOf(load)/constants.SizeDoubles
}

// TurnOf returns the turn that an entry would have as things stand, whether or not it is in line.
func (l *Line) TurnOf(e *Entry) Turn {
	var s score
	s.renew(l, e, false)
	return Turn{Entry: e, Urgency: l.weighJob(s.Urgency, e.Job, e.Need), Rights: RightsOf(l.state, e)}
}

// runningScore is the urgency of a running job, fair shares aside, and what it was worked out from.
type runningScore struct {
	Urgency
	serial        int
	load          capacity.Load
	step, started framework.Seconds
}

// OfRunning returns the urgency that a running job would have if it were paused now, by the time that it has left.
func (l *Line) OfRunning(job *state.Job) Urgency {
	st, constants := l.state, &l.state.Policy.Order
	if short := job.Slot + 1 - len(l.running); short > 0 {
		l.running = append(l.running, make([]runningScore, short)...)
	}
	s := &l.running[job.Slot]
	if s.serial != job.Serial || s.load != job.Load || s.step != st.Step || s.started != job.Started {
		s.serial, s.load, s.step, s.started = job.Serial, job.Load, st.Step, job.Started
		s.Age, s.Hours = l.ageFactor(hours(job.Started-job.Submitted-job.Saved)), hoursLeft(constants, job.Curve(), job.Saved+max(0, st.Step-job.Started), job.Batch.Believed(job.Limit))
		s.Cost = sizeFactor(constants, job.Load) * s.Age
		s.Index = s.Cost / raise(s.Hours+constants.ShortestHours, constants.HoursPower)
	}
	return l.weighJob(s.Urgency, job, nil)
}

// hoursLeft returns how long a job that has run for some time is expected to go on, as far as urgency counts that.
func hoursLeft(constants *policy.Order, curve *history.Curve, age, limit framework.Seconds) float64 {
	horizon := age + seconds(constants.LongestHours)
	if limit >= age {
		horizon = min(horizon, limit)
	}
	return curve.Left(age, horizon) / float64(framework.Hour)
}

func gpusOf(load capacity.Load) float64 { return float64(load) / float64(capacity.OneGPU) }

func hours(length framework.Seconds) float64 { return float64(length) / float64(framework.Hour) }

func seconds(hours float64) framework.Seconds {
	return framework.Seconds(hours * float64(framework.Hour))
}
