package state

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/gpuqueue/gpuqueue/internal/eviction"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
)

// Job is a PodGroup. It outlasts the State that it is in, so that a host that lists everything afresh loses nothing.
//
// It waits while it has a Need. It runs from the time when it has none until it has no pod placed.
type Job struct {
	// Source is the host's record. A plan reads neither its Tasks nor its Phase, which Pods stands for.
	Source *framework.Job
	Pods
	// Slot is a small number that no other job has at the same time.
	Slot int
	// Serial is a positive number that no other job has ever had.
	Serial int
	// These are the source's as of the last Set.
	ID                 string
	Submitted, Created framework.Seconds
	Limit              framework.Seconds
	Priority           int32
	Protected          bool
	// Outside is true of a job that a trial leaves to the stock plugins. It counts like any other, and is neither planned nor evicted.
	Outside bool

	Queue *Queue
	User  *User
	Batch *history.Batch
	Run
	// WaitsSince is when its present or last wait began.
	WaitsSince framework.Seconds
	// Overdue is true once jobs of higher priority have taken its held nodes for so long that it goes before them.
	Overdue bool
	// ClaimsSince is a second after it first found victims for the pods that it lacks, or 0.
	ClaimsSince framework.Seconds
	// Drains is how many times over its held nodes could have drained while it has had them.
	Drains float64
	// Load is that of its pods, those that are only planned included.
	Load capacity.Load

	// floor is set if its minResources ask for more than its minimum does.
	floor *floor
	// counted is true while it gives its queue and its user a claim on a share.
	counted bool
	// These are positions in Queue.Placed, State.Pausable and State.Runs, counted from 1.
	inQueue, inPausable, inRuns int
}

// Pods is what a job's pods come to.
type Pods struct {
	Placed []capacity.Placement
	// Budgets is nil, or has the disruption budgets of the pods of each of Placed.
	Budgets [][]*framework.Budget
	// Since is when the oldest placed pod got its node.
	Since framework.Seconds
	// Starts has that time for each placed pod of an array, in order. It is nil for any other job.
	Starts []framework.Seconds
	// Need is what it lacks of its minimum, or nil.
	Need *capacity.Need
	// Spares counts, for each role, the pods that wait or are still to be made. Need is among them.
	Spares []int
	// Pending counts the pods that exist and wait, and Leaving those that are being deleted.
	Pending, Leaving int
	// Voted is true if the host admitted it by a vote, at Admitted, and it has not started.
	Voted    bool
	Admitted framework.Seconds
	// Nominated has the waiting pods for which something was evicted, each on that node, and with no devices.
	Nominated []capacity.Placement
}

// Run is a job's present run.
type Run struct {
	Running bool
	// Started is, for an array, when the oldest of its present pods did.
	Started framework.Seconds
	// Interrupted is true once it has lost pods that it needs, so that its run time teaches nothing.
	Interrupted bool
	// Lender is the waiting job on whose held nodes it runs, and that may stop it for them.
	Lender history.Owner
	// Saved is the work that it kept from earlier runs, and Paused how long it stood paused between them.
	Saved, Paused framework.Seconds
	// PausedAt is when it was paused, if it has not run since.
	PausedAt framework.Seconds

	// byPod is true of an array, and starts is its Pods.Starts as the history knows them.
	byPod  bool
	starts []framework.Seconds
	// end and declared are as EndOf gives them until review.
	end, review framework.Seconds
	declared    bool
}

// Review returns until when EndOf will say of the job what it last did.
func (j *Job) Review() framework.Seconds {
	if !j.Running || j.Lender != (history.Owner{}) {
		return -framework.Forever
	}
	return j.review
}

// Curve returns the run times of jobs like this one.
func (j *Job) Curve() *history.Curve {
	if j.Running {
		return j.Batch.RunningCurve()
	}
	return j.Batch.Curve()
}

// CompareAge puts the job that was submitted first, first. No two jobs compare equal.
func CompareAge(a, b *Job) int {
	if a.Submitted != b.Submitted {
		return cmp.Compare(a.Submitted, b.Submitted)
	}
	// The jobs of a series go by their numbers.
	stemA, stemB := strings.TrimRightFunc(a.ID, unicode.IsDigit), strings.TrimRightFunc(b.ID, unicode.IsDigit)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Created, b.Created))
}

// Untouchable reports whether no other job may take any of its pods.
func (j *Job) Untouchable() bool { return j.Protected || j.Source.System || j.Outside }

// Pausable reports whether the job has agreed to be paused, and would come to no harm by it.
func (j *Job) Pausable() bool {
	agrees := cmp.Or(j.Source.Pausable, j.Queue.Account.Pausable)
	return agrees != nil && *agrees && j.Source.Checkpoint > 0 && !j.Untouchable() &&
		j.Source.OnEviction != eviction.FailJob && !j.Source.FewRetries
}
