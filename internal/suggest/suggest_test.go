package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"research", "gpus", "gpuModel", "name", "cpu"}
	for word, want := range map[string]string{
		"reserch":   `; did you mean "research"?`,
		"GPU_MODEL": `; did you mean "gpuModel"?`,
		"gpu":       `; did you mean "gpus"?`,
		"naem":      `; did you mean "name"?`,
		"banana":    "; choose from cpu, gpuModel, gpus, name, research",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
}
