package plan

import "slices"

// The rosters that an entry can be in at once.
const (
	inRunning = iota
	inPromised
	inElastic
	inResting
	inCohort
	inCalendar
	rosters
)

// roster is a set of entries, in no particular order, with constant-time changes.
type roster struct {
	seat    int // which of an entry's positions is for this roster
	entries []*entry
}

func (r *roster) add(e *entry) {
	r.entries = append(r.entries, e)
	e.positions[r.seat] = int32(len(r.entries))
}

// remove reports whether the entry was there.
func (r *roster) remove(e *entry) bool {
	position := e.positions[r.seat]
	if position == 0 {
		return false
	}
	last := len(r.entries) - 1
	moved := r.entries[last]
	r.entries[position-1], moved.positions[r.seat] = moved, position
	r.entries[last], r.entries = nil, r.entries[:last]
	e.positions[r.seat] = 0
	return true
}

// sorted copies the entries into the buffer, in order.
func (r *roster) sorted(buffer *[]*entry, order func(a, b *entry) int) []*entry {
	*buffer = append((*buffer)[:0], r.entries...)
	slices.SortFunc(*buffer, order)
	return *buffer
}
