package cluster

import (
	"errors"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
	"github.com/gpuqueue/gpuqueue/sim/internal/conf"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
)

// configuration is the part of a volcano-scheduler.conf that a scenario carries.
type configuration struct {
	Actions string `json:"actions"`
	Tiers   []struct {
		Plugins []map[string]any `json:"plugins"`
	} `json:"tiers"`
	Configurations []map[string]any `json:"configurations,omitempty"`
}

// readConfiguration returns a configuration to write out, and the same as the simulator reads it. The metrics section
// and the arguments of plugins that are not modelled can hold addresses and credentials, so they are left out.
func readConfiguration(name, text string) (written configuration, parsed model.Scheduler, err error) {
	documents, err := yamlfile.Parse(name, []byte(text))
	if err != nil {
		return written, parsed, err
	}
	if len(documents) == 0 {
		return written, parsed, errors.New(name + " is empty")
	}
	if parsed, err = conf.Decode(documents[0]); err != nil {
		return written, parsed, err
	}
	err = documents[0].DecodeWith(&written, yamlfile.Options{Unknown: func(yamlfile.Problem) {}}).Err()
	modelled := slices.Concat(parsed.Tiers...)
	for _, tier := range written.Tiers {
		for _, plugin := range tier.Plugins {
			if !slices.ContainsFunc(modelled, func(p model.Plugin) bool { return p.Name == plugin["name"] }) {
				delete(plugin, "arguments")
			}
		}
	}
	return written, parsed, err
}
