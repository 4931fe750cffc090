package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestSchema(t *testing.T) {
	schema, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(document)
	}

	examples, _ := filepath.Glob("../../../scenarios/*.yaml")
	for _, path := range slices.Concat(examples, []string{"../../cli/init.yaml", "../importer/cluster/testdata/imported.yaml"}) {
		text, err := os.ReadFile(path)
		if err == nil {
			err = validate(text)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, text := range []string{
		"nodez: []", "nodes: [{name: a, count: -1}]", "nodes: [{gpus: 8}]", "expect: {a: {phase: Done}}", "jobs: [{tasks: [{name: a, replicas: 0}]}]",
	} {
		if validate([]byte(text)) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}
