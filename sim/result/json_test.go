package result_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/gpuqueue/gpuqueue/sim/result"
)

func TestGPUsByNodeIsAnObjectInNodeOrder(t *testing.T) {
	want := result.GPUsByNode{{Node: `"`, GPUs: 0}, {Node: "n-9", GPUs: 8}, {Node: "n-10", GPUs: 4}}
	text, err := json.Marshal(want)
	if err != nil || string(text) != `{"\"":0,"n-9":8,"n-10":4}` {
		t.Fatalf("got %s, %v", text, err)
	}
	var got result.GPUsByNode
	if err := json.Unmarshal(text, &got); err != nil || !slices.Equal(want, got) {
		t.Errorf("read back %v, %v", got, err)
	}
}
