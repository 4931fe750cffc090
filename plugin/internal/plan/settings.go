package plan

import (
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// Settings are the operator's choices. The plugin's arguments document them.
type Settings struct {
	// Layout's ExtraModels are the pools that an autoscaler can grow.
	Layout place.Layout

	HalfLife  framework.Seconds
	HoldAfter framework.Seconds
	HoldLimit framework.Seconds
	Lending   float64

	MinRunTime       framework.Seconds
	EvictionsPerHour int
	ReclaimShare     bool
	EvictBorrowers   bool
	MaxMoves         int

	StartTimeout framework.Seconds
	StaleAfter   framework.Seconds

	// Observe means that the host follows other plugins, so nothing that a plan decides comes about.
	Observe bool
}
