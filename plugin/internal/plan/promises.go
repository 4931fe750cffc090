package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// The back-off of a job that was admitted and did not start doubles from firstRest up to longestRest.
const (
	firstRest   = framework.Minute
	longestRest = framework.Hour
)

// growthTimeouts is how many start time-outs a job may wait for an autoscaler's nodes.
const growthTimeouts = 6

// promise is an admission that the job has not yet used.
type promise struct {
	made bool
	// broken is true from a withdrawal until the host shows it.
	broken bool
	// seats are where it was planned. They are kept while they serve, so that it stays off what is held for others.
	seats []place.Seat
	// turn orders the promises that were made in one second.
	turn int
	// made at, and counted towards its time-out from since. The count stands still while it is excused.
	at, since framework.Seconds
	excused   bool
	// growing is true while it waits for an autoscaler.
	growing bool
}

// promise notes an admission, so that later plans keep it.
func (p *Planner) promise(t *ticket) {
	e := t.entry
	if p.settings.Observe {
		return
	}
	if !e.promise.made {
		e.promise = promise{made: true, turn: t.turn, at: p.now, since: p.now}
		if e.class == nil && len(e.uses) == 0 && e.job.Phase == framework.PhaseInqueue {
			e.promise.since = min(p.now, e.job.Admitted)
		}
	}
	e.promise.seats = append(e.promise.seats[:0], t.seats...)
	growing := t.kind == awaitingNodes
	excused := slices.ContainsFunc(t.seats, func(seat place.Seat) bool { return !p.fleet.Settled(seat.Node) })
	if e.promise.excused || e.promise.growing != growing {
		e.promise.since, e.promise.growing = p.now, growing
	}
	if e.promise.excused = excused; !excused && len(e.uses) == 0 {
		p.wakeAt(e.promise.since + p.timeout(e))
	}
}

// keepPromises plans first the jobs that were admitted and have not started, and the rest of gangs that are partly placed.
func (p *Planner) keepPromises() {
	for _, e := range p.resting.sorted(&p.scratch.entries, compareAge) {
		if e.restUntil <= p.now {
			p.delist(e)
			p.enlist(e)
		} else {
			p.wakeAt(e.restUntil)
		}
	}
	// Seats that still serve are taken before any job looks for new ones, which might be these.
	promised := p.promised.sorted(&p.scratch.entries, comparePromises)
	for _, e := range promised {
		if p.overdue(e) {
			e.restUntil = p.now + min(longestRest, firstRest<<min(e.tries, 16))
			e.tries, e.timedOut = e.tries+1, p.timeout(e)
			p.wakeAt(e.restUntil)
			p.withdraw(e)
		} else if !p.abandoned(e) && p.seatsServe(e) {
			p.admit(e, seated, e.promise.seats)
		}
	}
	p.keepMoves()
	for _, e := range promised {
		if e.ticket == nil && !e.doomed && e.positions[inPromised] != 0 && !p.abandoned(e) && !p.start(e) && len(e.uses) == 0 {
			p.withdraw(e)
		}
	}
}

// comparePromises puts first the gangs that are partly placed, and then goes by the time of admission. After a restart
// of the scheduler, only a nominated node shows that a job has had others evicted for it.
func comparePromises(a, b *entry) int {
	rank := func(e *entry) (int, framework.Seconds) {
		switch {
		case len(e.uses) > 0:
			return 0, 0
		case e.promise.made:
			return 1, e.promise.at
		case slices.ContainsFunc(e.job.Tasks, func(task *framework.Task) bool { return task.Nominated != nil }):
			return 2, e.job.Admitted
		}
		return 3, e.job.Admitted
	}
	rankA, timeA := rank(a)
	rankB, timeB := rank(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(timeA, timeB), cmp.Compare(a.promise.turn, b.promise.turn), compareAge(a, b))
}

func (p *Planner) overdue(e *entry) bool {
	return e.promise.made && !e.promise.excused && len(e.uses) == 0 && p.now >= e.promise.since+p.timeout(e)
}

func (p *Planner) timeout(e *entry) framework.Seconds {
	if e.promise.growing {
		return growthTimeouts * p.settings.StartTimeout
	}
	return p.settings.StartTimeout
}

// withdraw takes back an admission, so that the job holds nothing.
func (p *Planner) withdraw(e *entry) {
	e.promise = promise{broken: e.job.Phase != framework.PhasePending}
	if e.promise.broken && e.job.MinResources != nil {
		p.ssn.Withdraw(e.job)
	}
	p.delist(e)
	p.enlist(e)
}

// seatsServe reports whether the job's earlier seats are still a whole mix, still have room, and are within its limits.
func (p *Planner) seatsServe(e *entry) bool {
	seats := e.promise.seats
	if len(seats) == 0 || e.queue.account.Fault != "" || p.unplanned(e.form) {
		return false
	}
	at := slices.IndexFunc(e.form.mixes, func(m mix) bool { return adopt(seats, m.wants) })
	if at < 0 || p.tree.Check(e.queue.account, p.sum(p.scratch.amount, seats), e.protected).Bound != 0 {
		return false
	}
	p.scratch.asking = e
	taken := 0
	for _, seat := range seats {
		want := e.form.mixes[at].wants[slices.IndexFunc(e.form.mixes[at].wants, func(w place.Want) bool { return w.Role == seat.Role })]
		if !want.Mask.Allowed.Has(seat.Node) || p.fleet.Holds(seat.Node, seat.Role, seat.Count) < seat.Count ||
			e.waiting > 0 && !p.hostAccepts(seat.Role, seat.Node) {
			break
		}
		p.fleet.Take(seat.Node, seat.Role.Request, seat.Count)
		taken++
	}
	p.occupySeats(seats[:taken], -1)
	return taken == len(seats)
}

// adopt reports whether the seats are for just these pods. A job's shape can be read again from a better source, so
// it matches roles by name, and points the seats at the present ones.
func adopt(seats []place.Seat, wants []place.Want) bool {
	matched := 0
	for _, want := range wants {
		count := 0
		for i, seat := range seats {
			if seat.Role == want.Role || seat.Role.Index == want.Role.Index && seat.Role.Name == want.Role.Name {
				seats[i].Role = want.Role
				count += seat.Count
				matched++
			}
		}
		if count != want.Count {
			return false
		}
	}
	return matched == len(seats)
}
