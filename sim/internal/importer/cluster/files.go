package cluster

import (
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
)

// maxFileBytes bounds one file of objects.
const maxFileBytes = 256 << 20

// ReadFiles reads what `kubectl get -o yaml` or `-o json` prints. The path "-" stands for stdin. It passes over the
// kinds that it has no use for, and of two objects with one name it keeps the later.
func ReadFiles(paths []string, stdin io.Reader) (*Snapshot, error) {
	s := &Snapshot{}
	var problems yamlfile.Problems
	for _, path := range paths {
		var documents []yamlfile.Node
		var err error
		if path == "-" {
			documents, err = yamlfile.ReadFromUpTo("stdin", stdin, maxFileBytes)
		} else {
			documents, err = yamlfile.ReadUpTo(path, maxFileBytes)
		}
		problems.Add(err)
		for _, document := range documents {
			for _, object := range yamlfile.Objects([]yamlfile.Node{document}) {
				problems.Add(s.addWritten(object, document))
			}
		}
	}
	return s, problems.Err()
}

func (s *Snapshot) addWritten(object, document yamlfile.Node) error {
	version, name := object.Get("apiVersion").Text(), object.Get("kind").Text()
	if name == "" { // as in a list that comes straight from the API server
		version, name = document.Get("apiVersion").Text(), strings.TrimSuffix(document.Get("kind").Text(), "List")
	}
	if name == "" {
		return object.Problemf("not a Kubernetes object; give the output of kubectl get, with -o yaml or -o json")
	}
	wanted := schema.FromAPIVersionAndKind(version, name).GroupKind()
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.GroupKind() == wanted })
	if i < 0 {
		return nil
	}
	var mistakes yamlfile.Problems
	err := kinds[i].add(s, func(into any) error {
		mistakes = object.DecodeWith(into, yamlfile.Options{Unknown: func(yamlfile.Problem) {}})
		return mistakes.Err()
	})
	if err != nil && len(mistakes) == 0 {
		return object.Problemf("%v", err)
	}
	return err
}
