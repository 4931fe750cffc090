package annotation

import (
	"maps"
	"testing"
)

func TestParseModels(t *testing.T) {
	for _, text := range []string{"H100=8,L4=0", " H100 = 8 ;\nL4=0,"} {
		if got, err := ParseModels(text); err != nil || !maps.Equal(got, map[string]int64{"H100": 8, "L4": 0}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"H100", "=8", "H100=-1", "H100=1.5", "H100=8,h100=4"} {
		if got, err := ParseModels(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}
