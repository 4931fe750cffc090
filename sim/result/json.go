package result

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// MarshalJSON writes an object whose keys are in node order.
func (g GPUsByNode) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 2+24*len(g)), '{')
	for i, entry := range g {
		name, err := json.Marshal(entry.Node)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(append(append(text, name...), ':'), entry.GPUs, 10)
	}
	return append(text, '}'), nil
}

// UnmarshalJSON reads an object, and orders its nodes by name, with shorter names first so that gpu-9 precedes gpu-10.
func (g *GPUsByNode) UnmarshalJSON(text []byte) error {
	var byName map[string]int64
	if err := json.Unmarshal(text, &byName); err != nil {
		return err
	}
	*g = make(GPUsByNode, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		*g = append(*g, NodeGPUs{name, byName[name]})
	}
	slices.SortStableFunc(*g, func(a, b NodeGPUs) int { return len(a.Node) - len(b.Node) })
	return nil
}
