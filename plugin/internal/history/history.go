// Package history is what the plugin remembers of the past: how much each queue and user has had, and how long jobs ran.
package history

import (
	"math"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Step is the grain of time. Decay, ages and guesses move once a step, so a plan stays as it is in between.
const Step = 10 * framework.Minute

// StepOf returns the start of the step that a moment is in.
func StepOf(t framework.Seconds) framework.Seconds { return t - t%Step }

// History holds a bounded number of meters and of run-time samples.
type History struct {
	// keep is what is left of past use after one step, out of one.
	keep   int64
	meters map[meterKey]*Meter
	runs   map[Kind]*Runs
	// recorded counts the runs that have been recorded, and so orders them.
	recorded int64
	// overrun is true once any job has run past its limit.
	overrun bool
}

// New returns an empty history in which past use counts for half after each halfLife.
func New(halfLife framework.Seconds) *History {
	return &History{
		keep:   int64(math.Round(one * math.Exp2(-float64(Step)/float64(max(1, halfLife))))),
		meters: map[meterKey]*Meter{},
		runs:   map[Kind]*Runs{},
	}
}
