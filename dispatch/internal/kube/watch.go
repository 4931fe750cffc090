package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/gpuqueue/gpuqueue/internal/backend"
)

// watcher merges a list-and-watch loop for each query. Unlike an informer, it tells its caller when the server
// refuses, and logs nothing.
type watcher struct {
	batches chan batch
	// unlisted counts the queries whose first list Next has yet to take.
	unlisted int
}

type batch struct {
	changes []backend.Change
	first   bool
	err     error
}

// Watch lists again whenever a watch ends or expires, for as long as the server is away.
func (c *Cluster) Watch(ctx context.Context, queries ...backend.Query) backend.Watcher {
	w := &watcher{batches: make(chan batch), unlisted: len(queries)}
	for _, query := range queries {
		go (&feed{cluster: c, query: query, out: w.batches, known: backend.Known{}}).run(ctx)
	}
	return w
}

// firstListPatience is the least time that the first lists get, so that even the shortest wait has a status to show.
const firstListPatience = 30 * time.Second

func (w *watcher) Next(ctx context.Context, until time.Time) ([]backend.Change, error) {
	var timeout <-chan time.Time
	switch {
	case until.IsZero():
	case w.unlisted > 0:
		timeout = time.After(max(time.Until(until), firstListPatience))
	default:
		timeout = time.After(time.Until(until))
	}
	var changes []backend.Change
	for {
		select {
		case b := <-w.batches:
			changes = append(changes, b.changes...)
			if b.first {
				w.unlisted--
			}
			if b.err != nil || w.unlisted == 0 {
				return changes, b.err
			}
		case <-timeout:
			if w.unlisted == 0 {
				return nil, nil
			}
			if i := slices.IndexFunc(changes, func(c backend.Change) bool { return c.Outage != nil }); i >= 0 {
				return nil, fmt.Errorf("%w: %w", context.DeadlineExceeded, changes[i].Outage)
			}
			return nil, context.DeadlineExceeded
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// feed follows one query.
type feed struct {
	cluster *Cluster
	query   backend.Query
	out     chan<- batch
	known   backend.Known
	listed  bool
}

const (
	// maxRefusals is how many refusals in a row, over some eight seconds, count as final once a watch has worked. A
	// server that has just started refuses requests until it has loaded its roles and CRDs.
	maxRefusals = 6
	// outageAfter is how many failures in a row, of any kind, are worth a word.
	outageAfter = 7
)

func (f *feed) run(ctx context.Context) {
	prompt := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 5, Cap: 5 * time.Second}
	backoff, refusals, failures, worked := prompt, 0, 0, false
	for {
		began := time.Now()
		watched, err := f.listAndWatch(ctx)
		worked = worked || watched
		refused := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
		if failures++; watched {
			failures = 0
		}
		if failures == outageAfter {
			f.send(ctx, batch{changes: []backend.Change{{Resource: f.query.Resource, Outage: err}}})
		}
		if refusals++; !refused {
			refusals = 0
		}
		switch {
		case !refused || worked && refusals < maxRefusals:
		case f.query.Optional:
			f.send(ctx, batch{changes: []backend.Change{{Resource: f.query.Resource, Refused: err}}, first: !f.listed})
			return
		default:
			f.send(ctx, batch{err: err})
			return
		}
		if watched && time.Since(began) > time.Second {
			backoff = prompt
		}
		if !pause(ctx, backoff.Step()) {
			return
		}
	}
}

// listAndWatch returns when the watch ends, and says whether the server accepted one.
func (f *feed) listAndWatch(ctx context.Context) (watched bool, err error) {
	resource, options := f.query.Resource, listOptions(f.query)
	list, err := f.cluster.objects.Resource(resource).Namespace(f.query.Namespace).List(ctx, options)
	if err != nil {
		return false, err
	}
	objects := make([]*backend.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	f.send(ctx, batch{changes: f.known.Replace(resource, objects), first: !f.listed})
	f.listed = true

	options.ResourceVersion = list.GetResourceVersion()
	stream, err := f.cluster.watches.Resource(resource).Namespace(f.query.Namespace).Watch(ctx, options)
	if err != nil {
		return false, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return true, apierrors.FromObject(event.Object)
		}
		change := backend.Change{Resource: resource, Object: event.Object.(*backend.Object), Deleted: event.Type == watch.Deleted}
		if change.Deleted {
			delete(f.known, change.Object.GetUID())
		} else {
			f.known[change.Object.GetUID()] = change.Object
		}
		f.send(ctx, batch{changes: []backend.Change{change}})
	}
	return true, nil
}

func (f *feed) send(ctx context.Context, b batch) {
	select {
	case f.out <- b:
	case <-ctx.Done():
	}
}
