package conf

import (
	_ "github.com/gpuqueue/gpuqueue/plugin" // registers what the configuration "gpuqueue" names
	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
)

// Builtin returns the configuration "gpuqueue", or "default", which is the one that Volcano's chart installs.
func Builtin(name string) (model.Scheduler, bool) {
	actions := []model.Action{{Name: "enqueue"}, {Name: "allocate"}, {Name: "backfill"}}
	switch name {
	case "gpuqueue":
		return model.Scheduler{Name: name, Actions: append(actions, model.Action{Name: "gpuqueue-evict"}), Tiers: [][]model.Plugin{
			{{Name: "predicates"}, {Name: "gpuqueue", Arguments: framework.Arguments{}}, {Name: "priority"}, {Name: "gang"}},
			{{Name: "nodeorder"}},
		}}, true
	case "default":
		noVictims := map[string]bool{"enablePreemptable": false}
		return model.Scheduler{Name: name, Actions: actions, Tiers: [][]model.Plugin{
			{{Name: "priority"}, {Name: "gang", Flags: noVictims}, {Name: "conformance"}},
			{{Name: "overcommit"}, {Name: "drf", Flags: noVictims}, {Name: "predicates"}, {Name: "proportion"}, {Name: "nodeorder"}, {Name: "binpack"}},
		}}, true
	}
	return model.Scheduler{}, false
}
