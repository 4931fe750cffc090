package yamlfile

import (
	"cmp"
	"reflect"
	"strings"
	"sync"
)

var structFields sync.Map // from a reflect.Type to its StructFields

// StructFields returns a struct's fields by their keys in a file, those of embedded structs included. The caller
// must not change the result.
func StructFields(t reflect.Type) map[string]reflect.StructField {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			for key, inner := range StructFields(field.Type) {
				if _, shadowed := fields[key]; !shadowed {
					inner.Index = append([]int{i}, inner.Index...)
					fields[key] = inner
				}
			}
		case field.IsExported() && name != "-":
			fields[cmp.Or(name, field.Name)] = field
		}
	}
	structFields.Store(t, fields)
	return fields
}
