// Package units reads and writes the times and amounts of scenarios, traces and flags.
package units

import (
	"fmt"
	"math"
	"strings"

	"github.com/gpuqueue/gpuqueue/internal/duration"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// MaxYears bounds every time in a scenario, and MaxTime is the same bound in seconds.
const (
	MaxYears = 20
	MaxTime  = MaxYears * 365 * framework.Day
)

// ParseSeconds reads a length of time, and rounds it up to a whole second.
func ParseSeconds(text string) (framework.Seconds, error) {
	seconds, err := duration.Seconds(text)
	if err != nil {
		return 0, err
	}
	return Whole(seconds)
}

// Whole rounds a number of seconds up, and refuses one that is negative or past the limit.
func Whole(seconds float64) (framework.Seconds, error) {
	switch {
	case seconds < 0:
		return 0, fmt.Errorf("a time cannot be negative, and this one is %g seconds", seconds)
	case seconds > float64(MaxTime):
		return 0, fmt.Errorf("%g seconds is past the limit of %d years", seconds, MaxYears)
	}
	const noise = 1e-6 // so that 1.1h is 3960 seconds
	return framework.Seconds(math.Ceil(seconds - noise)), nil
}

// FormatSeconds writes a time exactly, as in 1d2h30m.
func FormatSeconds(seconds framework.Seconds) string {
	if seconds <= 0 {
		return fmt.Sprintf("%ds", seconds)
	}
	var text strings.Builder
	for i, unit := range []framework.Seconds{framework.Day, framework.Hour, framework.Minute, 1} {
		if seconds >= unit {
			fmt.Fprintf(&text, "%d%c", seconds/unit, "dhms"[i])
			seconds %= unit
		}
	}
	return text.String()
}
