package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpuqueue/gpuqueue/internal/annotation"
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
	if t.fleet.Doubtful {
		return fmt.Errorf("queue %s: annotation %s cannot be applied while the scheduler's argument gpuResources or modelLabel is wrong", queue.Name, key)
	}
	figures, err := annotation.ParseModels(text)
	if err != nil {
		return fmt.Errorf("queue %s: annotation %s %w", queue.Name, key, err)
	}
	for _, model := range slices.Sorted(maps.Keys(figures)) {
		pool := slices.IndexFunc(t.fleet.Pools, func(p place.Pool) bool { return p.Model == model })
		if pool < 0 {
			pool = slices.IndexFunc(t.fleet.Pools, func(p place.Pool) bool { return strings.EqualFold(p.Model, model) })
		}
		if pool < 0 {
			warn(fmt.Sprintf("queue %s: annotation %s names the model %.64q, which no node has", queue.Name, key, model))
			continue
		}
		amount[t.PoolDim(pool)] = figures[model]
	}
	return nil
}
