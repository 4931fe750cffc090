package backend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// ErrStalled is a simulated cluster's answer to a wait that could never end.
var ErrStalled = errors.New("nothing more can happen in the simulated cluster")

// Watcher hands out changes. It is for one goroutine.
type Watcher interface {
	// Next returns, the first time, every object that matches. After that it waits for changes, and returns none if
	// the cluster's clock reaches until first. A zero until never comes. A virtual clock moves only inside Next. A
	// first call that runs out of time gives context.DeadlineExceeded.
	Next(ctx context.Context, until time.Time) ([]Change, error)
}

// Change is an object's new or last state.
type Change struct {
	Resource Resource
	Object   *Object
	Deleted  bool
	// Refused is set, in place of Object, when an optional query is given up.
	Refused error
	// Outage is set, in place of Object, when a query has failed for some seconds. It is still being tried.
	Outage error
}

// Known is the objects of one query that a watcher has handed out.
type Known map[types.UID]*Object

// Replace makes the known objects those of a fresh list, and returns what changed, deletions first.
func (k Known) Replace(resource Resource, list []*Object) []Change {
	var updates, deletions []Change
	listed := make(map[types.UID]bool, len(list))
	for _, object := range list {
		uid := object.GetUID()
		listed[uid] = true
		if old := k[uid]; old == nil || old.GetResourceVersion() != object.GetResourceVersion() {
			k[uid] = object
			updates = append(updates, Change{Resource: resource, Object: object})
		}
	}
	for uid, object := range k {
		if !listed[uid] {
			delete(k, uid)
			deletions = append(deletions, Change{Resource: resource, Object: object, Deleted: true})
		}
	}
	slices.SortFunc(deletions, func(a, b Change) int { return cmp.Compare(a.Object.GetName(), b.Object.GetName()) })
	return append(deletions, updates...)
}
