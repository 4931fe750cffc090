package quota

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// readModels sets the pool dimensions of an amount from an annotation such as "H100=8,L4=16". It sets none of them if
// the annotation is malformed.
func (t *Tree) readModels(amount Amount, queue *framework.Queue, key string, warn func(string)) error {
	text, present := queue.Annotations[key]
	if !present {
		return nil
	}
	read, seen := slices.Clone(amount), map[string]bool{}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		model, figure, _ := strings.Cut(entry, "=")
		model = strings.TrimSpace(model)
		gpus, err := strconv.ParseUint(strings.TrimSpace(figure), 10, 32)
		if err != nil || model == "" || seen[strings.ToLower(model)] {
			return fmt.Errorf("queue %s: annotation %s has %.40q; write each model once, with whole GPUs, as in H100=8,L4=16",
				queue.Name, key, entry)
		}
		seen[strings.ToLower(model)] = true
		pool := slices.IndexFunc(t.fleet.Pools, func(p place.Pool) bool { return p.Model == model })
		if pool < 0 {
			pool = slices.IndexFunc(t.fleet.Pools, func(p place.Pool) bool { return strings.EqualFold(p.Model, model) })
		}
		if pool < 0 {
			warn(fmt.Sprintf("queue %s: annotation %s names the model %.64q, which no node has", queue.Name, key, model))
			continue
		}
		read[t.PoolDim(pool)] = int64(gpus)
	}
	copy(amount, read)
	return nil
}
