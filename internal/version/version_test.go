package version

import (
	"runtime/debug"
	"testing"
)

func TestRecorded(t *testing.T) {
	other := debug.Module{Path: "example.com/launcher", Version: "v9.0.0"}
	for name, test := range map[string]struct {
		info *debug.BuildInfo
		want string
	}{
		"a program without build information has none": {},
		"our own command has the main module's": {
			&debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.3"}}, "v1.2.3"},
		"someone else's program has ours and not its own": {
			&debug.BuildInfo{Main: other, Deps: []*debug.Module{{Path: module, Version: "v1.2.3"}}}, "v1.2.3"},
		"a replaced module has the replacement's": {
			&debug.BuildInfo{Main: other, Deps: []*debug.Module{
				{Path: module, Version: "v0.0.0", Replace: &debug.Module{Version: "v1.2.4"}}}}, "v1.2.4"},
	} {
		if got := recorded(test.info); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
