package workload

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/json"
)

// place leads to a field of an unstructured object, by keys and by positions in lists.
type place []string

func (p place) child(steps ...string) place { return slices.Concat(p, steps) }

// parent returns the mapping that holds the field, and makes any mapping on the way to it that is missing.
func (p place) parent(object map[string]any) map[string]any {
	var current any = object
	for _, step := range p[:len(p)-1] {
		switch holder := current.(type) {
		case []any:
			i, _ := strconv.Atoi(step)
			if holder[i] == nil {
				holder[i] = map[string]any{}
			}
			current = holder[i]
		case map[string]any:
			if holder[step] == nil {
				holder[step] = map[string]any{}
			}
			current = holder[step]
		}
	}
	return current.(map[string]any)
}

// editor writes fields of an object that has been decoded without error, and so has mappings and lists where its type
// has them.
type editor struct {
	object map[string]any
	err    error
}

// set writes a value in its JSON form. A nil map or slice removes the field.
func (e *editor) set(at place, value any) {
	fields, err := toFields(map[string]any{"value": value})
	parent, key := at.parent(e.object), at[len(at)-1]
	switch {
	case err != nil:
		e.err = err
	case fields["value"] == nil:
		delete(parent, key)
	default:
		parent[key] = fields["value"]
	}
}

// toFields returns a deep copy of a value, in the Go types that an unstructured object may hold.
func toFields(value any) (fields map[string]any, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &fields)
	return fields, err
}

// edit runs change on a copy of the object, and keeps the result only if all of it succeeds.
func (w *Workload) edit(change func(job typed, e *editor) error) error {
	job, err := w.decode()
	if err != nil {
		return err
	}
	e := editor{}
	if e.object, err = toFields(w.object.Object); err != nil {
		return err
	}
	if err := change(job, &e); err != nil {
		return err
	}
	if e.err == nil {
		w.object.Object = e.object
	}
	return e.err
}
