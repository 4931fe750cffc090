package hold

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/order"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// longestOverrun bounds how far past a hold's start a borrower's run is counted.
const longestOverrun = 2 * framework.Day

// EndsInTime reports whether a job would end before the hold's job starts, or is expected to delay that by
// no more than Arguments.Lending allows. The hold has stood for so long. Lesser is true if the borrower's rights are.
func EndsInTime(st *state.State, h *state.Hold, stood framework.Seconds, borrower *order.Turn, lesser bool) bool {
	job, constants := borrower.Job, &st.Policy.Holds
	allowed := st.Policy.Lending * (hours(h.Start-st.Step) + constants.LendingSlack - constants.Slipping*hours(stood))
	loan := order.Loan{Terms: order.Terms{Holder: h.Job.Serial, Borrower: job.Serial, Step: st.Step, Lesser: lesser, Declared: h.Declared, Strict: allowed <= 0}, Start: h.Start}
	class := borrower.Class
	if class != nil && class.Unlent.Terms == loan.Terms && loan.Start <= class.Unlent.Start {
		return false
	}
	until := h.Start - st.Step
	if lesser {
		allowed *= constants.LesserLending
		until = framework.Seconds(float64(h.Start-st.Now) * constants.LesserPart)
	} else if h.Declared && borrower.Hours >= constants.Early*min(hours(job.Limit), st.Policy.Order.LongestHours) {
		allowed *= constants.DeclaredLending
	}
	limit := job.Batch.Believed(job.Limit)
	lends := st.Now+limit-job.Saved <= h.Start
	switch {
	case lends:
	case allowed > 0:
		curve, left := job.Curve(), job.Saved+until
		overrun := curve.Between(min(left, limit-1), min(limit, left+longestOverrun)) / curve.Alive(job.Saved) / float64(framework.Hour)
		lends = overrun <= allowed
	case !lesser && !job.Running && st.Policy.Lending > 0:
		end, _ := st.EndOf(job)
		lends = end <= h.Start
	}
	if !lends && class != nil {
		class.Unlent = loan
	}
	return lends
}

// WorthStarting reports whether a job that the hold's job could stop would get enough done by then: it would reach a
// checkpoint, or more likely than not its end.
func WorthStarting(st *state.State, h *state.Hold, job *state.Job, safeFor framework.Seconds) bool {
	left := h.Start - st.Step
	if left < safeFor {
		return false
	}
	if every := job.Source.Checkpoint; every > 0 && every <= left {
		return true
	}
	curve := job.Curve()
	return curve.Alive(job.Saved+left) <= curve.Alive(job.Saved)/2
}

func hours(length framework.Seconds) float64 { return float64(length) / float64(framework.Hour) }
