package stock

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gpuqueue/gpuqueue/internal/suggest"
	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// arguments reads a plugin's arguments as Volcano does, where one of the wrong type keeps its default, and remembers
// what to tell the user.
type arguments struct {
	given framework.Arguments
	known []string
	notes map[string]string
}

func newArguments(given framework.Arguments) *arguments {
	return &arguments{given: given, notes: map[string]string{}}
}

func read[T any](a *arguments, key, kind string, fallback T, convert func(any) (T, bool)) T {
	a.known = append(a.known, key)
	given, set := a.given[key]
	if !set {
		return fallback
	}
	value, ok := convert(given)
	if !ok {
		a.notes[key] = fmt.Sprintf("is not %s, so Volcano ignores it; assumed %#v", kind, fallback)
		return fallback
	}
	return value
}

func as[T any](given any) (T, bool) {
	value, ok := given.(T)
	return value, ok
}

func (a *arguments) integer(key string, fallback int) int {
	return read(a, key, "a bare integer", fallback, as[int])
}

func (a *arguments) text(key string) string { return read(a, key, "text", "", as[string]) }

func (a *arguments) number(key string, fallback float64) float64 {
	return read(a, key, "a bare number", fallback, func(given any) (float64, bool) {
		if whole, ok := given.(int); ok {
			return float64(whole), true
		}
		return as[float64](given)
	})
}

func (a *arguments) boolean(key string, fallback bool) bool {
	return read(a, key, "true or false", fallback, func(given any) (bool, bool) {
		if text, ok := given.(string); ok {
			value, err := strconv.ParseBool(text)
			return value, err == nil
		}
		return as[bool](given)
	})
}

// moot accepts arguments about things that no simulated pod has.
func (a *arguments) moot(keys ...string) { a.known = append(a.known, keys...) }

func (a *arguments) remarks() map[string]string {
	for key := range a.given {
		if !slices.Contains(a.known, key) {
			a.notes[key] = "is not modelled; assumed to have no effect" + suggest.Hint(key, a.known)
		}
	}
	return a.notes
}
