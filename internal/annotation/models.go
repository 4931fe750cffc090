package annotation

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseModels reads the value of a Deserved or Capability annotation into GPUs by model. Semicolons and line breaks
// serve as commas. Models that differ only in letter case count as one.
func ParseModels(text string) (map[string]int64, error) {
	models, seen := map[string]int64{}, map[string]bool{}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		model, figure, _ := strings.Cut(entry, "=")
		model = strings.TrimSpace(model)
		gpus, err := strconv.ParseUint(strings.TrimSpace(figure), 10, 32)
		if err != nil || model == "" || seen[strings.ToLower(model)] {
			return nil, fmt.Errorf("has %.40q; write each model once, with whole GPUs, as in H100=8,L4=16", entry)
		}
		models[model], seen[strings.ToLower(model)] = int64(gpus), true
	}
	return models, nil
}
