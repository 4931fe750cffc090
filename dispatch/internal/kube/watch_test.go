package kube

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gpuqueue/gpuqueue/internal/backend"
)

// watchPods watches a cluster with no pods, whose lists fail for as long as fault gives an error.
func watchPods(t *testing.T, fault func() error) backend.Watcher {
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[backend.Resource]string{backend.Pods: "PodList"})
	client.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		err := fault()
		return err != nil, nil, err
	})
	client.PrependWatchReactor("*", clienttesting.DefaultWatchReactor(watch.NewEmptyWatch(), nil))
	return (&Cluster{objects: client, watches: client}).Watch(t.Context(), backend.Query{Resource: backend.Pods})
}

func TestAWatchThatCannotListKeepsItsTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := watchPods(t, func() error { return errors.New("the login has expired") }).Next(t.Context(), began.Add(time.Hour))
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "the login has expired") || time.Since(began) != time.Hour {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}

func TestAMalformedRequestIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := watchPods(t, func() error { return apierrors.NewBadRequest("no such selector") }).Next(t.Context(), time.Time{})
		if !apierrors.IsBadRequest(err) {
			t.Errorf("error = %v, want the server's", err)
		}
	})
}

func TestAnOutageIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(time.Hour)
		changes, err := watchPods(t, func() error {
			if time.Now().Before(back) {
				return errors.New("connection refused")
			}
			return nil
		}).Next(t.Context(), time.Time{})
		if err != nil || len(changes) != 1 || changes[0].Outage == nil {
			t.Errorf("changes = %v, error = %v; want one outage", changes, err)
		}
	})
}
