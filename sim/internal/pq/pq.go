// Package pq is a typed priority queue on container/heap that does not box its items.
package pq

import "container/heap"

// Queue hands out its items in the order of Compare, which it asks only as items come and go.
type Queue[T any] struct {
	Compare func(a, b T) int
	items   []T
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) }

// Items returns the items, the least first and the rest in no particular order.
func (q *Queue[T]) Items() []T { return q.items }

// Clear drops the items, and keeps the memory.
func (q *Queue[T]) Clear() { q.items = q.items[:0] }

// Push adds an item.
func (q *Queue[T]) Push(item T) {
	q.items = append(q.items, item)
	if len(q.items) > 1 {
		heap.Fix((*sifter[T])(q), len(q.items)-1)
	}
}

// Pop removes the least item and returns it.
func (q *Queue[T]) Pop() T {
	least, last := q.items[0], len(q.items)-1
	q.items[0] = q.items[last]
	q.items = q.items[:last]
	if last > 1 {
		heap.Fix((*sifter[T])(q), 0)
	}
	return least
}

// sifter is the part of heap.Interface that heap.Fix uses.
type sifter[T any] Queue[T]

func (s *sifter[T]) Len() int           { return len(s.items) }
func (s *sifter[T]) Less(i, j int) bool { return s.Compare(s.items[i], s.items[j]) < 0 }
func (s *sifter[T]) Swap(i, j int)      { s.items[i], s.items[j] = s.items[j], s.items[i] }
func (s *sifter[T]) Push(any)           { panic("pq: heap.Fix does not push") }
func (s *sifter[T]) Pop() any           { panic("pq: heap.Fix does not pop") }
