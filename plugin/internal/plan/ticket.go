package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
)

// ticket is one job's part of a plan.
type ticket struct {
	entry *entry
	kind  ticketKind
	turn  int // its position in the plan, from 1
	// seats is sorted by node once the plan is made; left counts down as the host fills them.
	seats []place.Seat
	left  []int
	// charge is what the plan has charged the queue for it.
	charge  quota.Amount
	victims []*framework.Job
}

type ticketKind uint8

const (
	seated        ticketKind = iota // the host may place it on its seats
	claiming                        // its seats are taken once victims have gone
	awaitingNodes                   // it has no seats until an autoscaler adds nodes
	leftToHost                      // the host picks its nodes, from what the plan leaves
)

// issue gives the job a ticket, or returns the one that it has.
func (p *Planner) issue(e *entry, kind ticketKind) *ticket {
	if e.ticket != nil {
		return e.ticket
	}
	var t *ticket
	if n := len(p.scratch.tickets); n > 0 {
		t, p.scratch.tickets = p.scratch.tickets[n-1], p.scratch.tickets[:n-1]
		clear(t.charge)
	} else {
		t = &ticket{charge: p.tree.NewAmount()}
	}
	p.tickets = append(p.tickets, t)
	*t = ticket{entry: e, kind: kind, turn: len(p.tickets), seats: t.seats[:0], left: t.left[:0], charge: t.charge}
	if q := e.queue; q.turnSerial != p.serial {
		q.turn, q.turnSerial, q.planned = t.turn, p.serial, 0
	}
	e.ticket = t
	return t
}

// seat takes the seats for the ticket, and charges them.
func (p *Planner) seat(t *ticket, seats []place.Seat) {
	t.seats = append(t.seats, seats...)
	p.take(seats, 1)
	for _, seat := range seats {
		p.notePlanned(t.entry, p.weigh(seat.Role)*int64(seat.Count))
	}
	p.charge(t, p.sum(p.scratch.amount, seats), 1)
}

func (p *Planner) charge(t *ticket, amount quota.Amount, sign int64) {
	p.tree.Charge(t.entry.queue.account, amount, t.entry.protected, sign)
	t.charge.Add(amount, sign)
}

// occupySeats takes the seats for a trial, which must give them back with a sign of -1.
func (p *Planner) occupySeats(seats []place.Seat, sign int) {
	for _, seat := range seats {
		p.fleet.Take(seat.Node, seat.Role.Request, sign*seat.Count)
	}
}

// take takes room on the nodes for the rest of the session, or with a sign of -1 gives it.
func (p *Planner) take(seats []place.Seat, sign int) {
	p.version++
	p.occupySeats(seats, sign)
	for _, seat := range seats {
		p.touched = append(p.touched, seat.Node)
	}
}

// open readies the ticket for the hooks. A job that is left to the host is charged pod by pod from here on.
func (t *ticket) open(p *Planner) {
	slices.SortStableFunc(t.seats, func(a, b place.Seat) int { return cmp.Compare(a.Node, b.Node) })
	for _, seat := range t.seats {
		t.left = append(t.left, seat.Count)
	}
	if t.kind == leftToHost {
		p.charge(t, slices.Clone(t.charge), -1)
	}
}

// find returns the position of a wanted seat for the role on the node, or -1.
func (t *ticket) find(role *framework.Role, node int, wanted func(i int) bool) int {
	i, _ := slices.BinarySearchFunc(t.seats, node, func(seat place.Seat, node int) int { return cmp.Compare(seat.Node, node) })
	for ; i < len(t.seats) && t.seats[i].Node == node; i++ {
		if t.seats[i].Role == role && wanted(i) {
			return i
		}
	}
	return -1
}

func (t *ticket) hasRoom(i int) bool { return t.left[i] > 0 }
func (t *ticket) isUsed(i int) bool  { return t.left[i] < t.seats[i].Count }
