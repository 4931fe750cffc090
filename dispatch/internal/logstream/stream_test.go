package logstream

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gpuqueue/gpuqueue/internal/backend"
)

// reply is one answer to a request for a log.
type reply struct {
	text string
	err  error
}

// scripted is a cluster whose one container runs until a single reply is left, and whose pod is gone once none is.
type scripted struct {
	backend.Cluster
	replies []reply
}

func (c *scripted) Logs(context.Context, string, string, corev1.PodLogOptions) (io.ReadCloser, error) {
	next := c.replies[0]
	c.replies = c.replies[1:]
	return io.NopCloser(strings.NewReader(strings.ReplaceAll(next.text, "@", "2026-01-01T00:00:00Z "))), next.err
}

func (c *scripted) Get(context.Context, backend.Resource, string, string) (*backend.Object, error) {
	if len(c.replies) == 0 {
		return nil, apierrors.NewNotFound(backend.Pods.GroupResource(), "pod")
	}
	var container corev1.ContainerStatus
	if len(c.replies) > 1 {
		container.State.Running = &corev1.ContainerStateRunning{}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{container}}})
	return &backend.Object{Object: fields}, err
}

func TestStream(t *testing.T) {
	refused := reply{err: apierrors.NewForbidden(backend.Pods.GroupResource(), "pod", errors.New("no role"))}
	missing := reply{err: apierrors.NewNotFound(backend.Nodes.GroupResource(), "node")}
	for name, c := range map[string]struct {
		follow  bool
		replies []reply
		want    string
		fails   bool
	}{
		"a stream that ends cleanly within a line":    {true, []reply{{text: "@one\n@tw"}, {text: "@one\n@two\n"}}, "one\ntwo\n", false},
		"a stream that ends within a timestamp":       {true, []reply{{text: "@one\n2026-"}, {text: "@one\n@two\n"}}, "one\ntwo\n", false},
		"a last line with no end":                     {true, []reply{{text: "@one\n@two"}, {text: "@one\n@two"}}, "one\ntwo\n", false},
		"the same, from a pod that is then deleted":   {true, []reply{{text: "@one\n@two"}}, "one\ntwo\n", false},
		"a restarted server that refuses for a while": {true, []reply{{text: "@one\n"}, refused, refused, {text: "@one\n@two\n"}}, "one\ntwo\n", false},
		"a refusal from the start":                    {true, []reply{refused, {text: "@one\n"}}, "", true},
		"a pod that is gone":                          {false, []reply{missing}, "", false},
		"a pod whose node is gone":                    {false, []reply{missing, missing}, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out strings.Builder
				err := Open(t.Context(), &scripted{replies: c.replies}, Source{Pod: &corev1.Pod{}, Follow: c.follow}, NewOutput(&out)).Drain()
				if out.String() != c.want || (err != nil) != c.fails {
					t.Errorf("got %q and the error %v, want %q", out.String(), err, c.want)
				}
			})
		})
	}
}
