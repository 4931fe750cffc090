// Package version says which release of gpuqueue a program was built from.
package version

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/gpuqueue/gpuqueue"

// release overrides what Go recorded: -ldflags "-X github.com/gpuqueue/gpuqueue/internal/version.release=v1.2.3".
var release string

// String returns the release, such as "v1.2.3", or "(devel)" for a build that recorded none.
func String() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(release, recorded(info), "(devel)")
}

// recorded finds gpuqueue's version in a program that is either gpuqueue's own or imports it.
func recorded(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	if info.Main.Path == module {
		return info.Main.Version
	}
	for _, dep := range info.Deps {
		if dep.Path == module {
			return cmp.Or(dep.Replace, dep).Version
		}
	}
	return ""
}
