package scenario

import (
	"fmt"
	"slices"

	"github.com/gpuqueue/gpuqueue/internal/suggest"
)

// Eviction is what a job does when it loses a pod.
type Eviction string

// The ways to meet an eviction, besides the default.
const (
	RestartJob  Eviction = "restartJob"  // any loss restarts the whole job
	ReplacePods Eviction = "replacePods" // the other pods stay, even below the minimum
	FailJob     Eviction = "failJob"
)

var evictions = []string{string(RestartJob), string(ReplacePods), string(FailJob)}

// UnmarshalText accepts one of the ways.
func (e *Eviction) UnmarshalText(text []byte) error {
	*e = Eviction(text)
	return oneOf("choice", string(text), evictions)
}

// Phase is how a job ends.
type Phase string

var phases = []string{"Completed", "Failed", "Running", "Pending", "Rejected"}

// UnmarshalText accepts one of the phases.
func (p *Phase) UnmarshalText(text []byte) error {
	*p = Phase(text)
	return oneOf("phase", string(text), phases)
}

// oneOf returns an error unless a name is among the known names of its kind.
func oneOf(kind, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return unknown(kind, name, known)
}

func unknown(kind, name string, known []string) error {
	return fmt.Errorf("no %s %s%s", kind, suggest.Quote(name), suggest.Hint(name, known))
}
