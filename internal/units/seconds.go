// Package units reads and writes the times and amounts of scenarios, traces and flags.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpuqueue/gpuqueue/internal/suggest"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// MaxYears bounds every time in a scenario, and MaxTime is the same bound in seconds.
const (
	MaxYears = 20
	MaxTime  = MaxYears * 365 * framework.Day
)

var (
	// clock is HH:MM:SS, after days as Slurm, Python or pandas write them.
	clock      = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]?\d):([0-5]?\d(?:\.\d+)?)$`)
	shortClock = regexp.MustCompile(`^\d+:\d\d$`)
	term       = regexp.MustCompile(`^(\d+(?:\.\d*)?|\.\d+) *([a-z]+) *`)

	unitSeconds = map[string]float64{
		"s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
		"m": 60, "min": 60, "mins": 60, "minute": 60, "minutes": 60,
		"h": 3600, "hr": 3600, "hrs": 3600, "hour": 3600, "hours": 3600,
		"d": 86400, "day": 86400, "days": 86400,
		"w": 604800, "week": 604800, "weeks": 604800,
	}
)

// ParseSeconds reads a length of time such as 90s, 1h30m, 2d, 01:30:00 or a bare number of seconds. It rounds up to a
// whole second.
func ParseSeconds(text string) (framework.Seconds, error) {
	seconds, err := ParseFraction(text)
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

// ParseFraction is like [ParseSeconds], but neither rounds nor bounds the time.
func ParseFraction(text string) (float64, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) && !math.IsInf(seconds, 0) {
		return seconds, nil
	}
	rest, sign := strings.ToLower(strings.TrimSpace(text)), 1.0
	if after, negative := strings.CutPrefix(rest, "-"); negative {
		rest, sign = after, -1
	}
	if parts := clock.FindStringSubmatch(rest); parts != nil {
		return sign * (number(parts[1])*86400 + number(parts[2])*3600 + number(parts[3])*60 + number(parts[4])), nil
	}
	if shortClock.MatchString(rest) {
		return 0, fmt.Errorf("%s could be hours and minutes, or minutes and seconds; write HH:MM:SS", suggest.Quote(text))
	}
	for seconds := 0.0; ; {
		parts := term.FindStringSubmatch(rest)
		if parts == nil || unitSeconds[parts[2]] == 0 {
			return 0, fmt.Errorf("%s is not a time; write it like 90s, 10m, 1h30m, 2d or 01:30:00", suggest.Quote(text))
		}
		seconds += number(parts[1]) * unitSeconds[parts[2]]
		if rest = rest[len(parts[0]):]; rest == "" {
			return sign * seconds, nil
		}
	}
}

// number reads digits that a pattern has matched. None is 0, and too many is infinity.
func number(digits string) float64 {
	value, _ := strconv.ParseFloat(digits, 64)
	return value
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
