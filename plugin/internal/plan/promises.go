package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// promise is an admission that the job has not yet used.
type promise struct {
	made bool
	// withdrawn is true from a withdrawal until the host shows it.
	withdrawn bool
	// placements is where it was planned. They are kept while they serve, so that it stays off what is held for others.
	placements []capacity.Placement
	// turn orders the promises that were made in one second.
	turn int
	// It was made at, and counts towards its time-out from since. The count stands still while it is excused.
	at, since framework.Seconds
	excused   bool
}

// backOff keeps a job waiting that was admitted and did not start. It doubles from a minute up to an hour.
type backOff struct {
	until framework.Seconds
	tries int
	// tried is where it was last planned.
	tried []capacity.Placement
}

func (b *backOff) begin(now framework.Seconds) {
	b.until = now + min(framework.Hour, framework.Minute<<min(b.tries, 16))
	b.tries++
}

// promise notes an admission, so that later plans keep it.
func (r *round) promise(rec *record, placements []capacity.Placement) {
	st, p := r.State, &rec.promise
	if r.policy.Observe {
		return
	}
	if !p.made {
		// An admission that only showed the job's pods to an autoscaler does not count towards its time-out.
		inherited := rec.attended && rec.Voted && !p.withdrawn && !rec.peek().order.open
		if *p = (promise{made: true, turn: len(r.Admissions), at: st.Now, since: st.Now}); inherited {
			p.since = min(st.Now, rec.Admitted)
		}
	}
	if len(placements) != len(p.placements) || len(placements) > 0 && &placements[0] != &p.placements[0] {
		p.placements = slices.Clone(placements)
	}
	if p.excused {
		p.since = st.Now
	}
	p.excused = !st.Room.AllSettled() && slices.ContainsFunc(placements, func(each capacity.Placement) bool { return !st.Room.Settled.Has(each.Node) })
	if !p.excused && len(rec.Placed) == 0 {
		r.wakeAt(p.since + r.policy.StartTimeout)
	}
}

// endBackOffs puts back in line the jobs whose time has come.
func (r *round) endBackOffs() {
	r.sorted = append(r.sorted[:0], r.attended...)
	for _, rec := range r.sorted {
		if b := &rec.peek().backOff; b.until > r.State.Now {
			r.wakeAt(b.until)
		} else if b.until != 0 {
			b.until = 0
			r.refile(rec)
		}
	}
}

// keepPromises plans first the rest of gangs that are partly placed, and the jobs that were admitted and have not started.
func (r *round) keepPromises() {
	if len(r.attended) == 0 {
		return
	}
	st, promised := r.State, r.sorted[:0]
	for _, rec := range r.attended {
		if rec.peek().backOff.until == 0 && !rec.peek().order.open {
			promised = append(promised, rec)
		}
	}
	if r.sorted = promised; len(promised) > 1 {
		slices.SortFunc(promised, comparePromises)
	}
	// Placements that still serve are taken before any job looks for new ones, which might be these.
	for _, rec := range promised {
		switch p := &rec.promise; {
		case rec.Need == nil:
			r.keepClaimed(rec)
		case p.made && !p.excused && len(rec.Placed) == 0 && st.Now >= p.since+r.policy.StartTimeout:
			rec.edit().backOff.begin(st.Now)
			rec.rare.backOff.tried = p.placements
			r.wakeAt(rec.rare.backOff.until)
			r.withdraw(rec)
		case !r.abandoned(rec) && r.stillServe(rec):
			r.admit(rec, nil, p.placements)
		}
	}
	for _, rec := range promised {
		if rec.Need == nil || rec.peek().backOff.until != 0 || r.abandoned(rec) || r.chooser.Dooms(&rec.Job) {
			continue
		}
		if r.letHigherPriorityPass(rec); rec.admission != nil {
			r.takeSoonerRoom(rec)
		} else if !r.placeAfresh(rec) && len(rec.Placed) == 0 {
			r.withdraw(rec)
		}
	}
}

// comparePromises puts first the gangs that are partly placed, and then goes by the time of admission. After a restart of the
// scheduler, only a nominated node shows that a job has had others evicted for it.
func comparePromises(a, b *record) int {
	rank := func(r *record) (int, framework.Seconds) {
		switch {
		case len(r.Placed) > 0:
			return 0, 0
		case r.promise.made:
			return 1, r.promise.at
		case r.Nominated != nil:
			return 2, r.Admitted
		}
		return 3, r.Admitted
	}
	rankA, timeA := rank(a)
	rankB, timeB := rank(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(timeA, timeB), cmp.Compare(a.promise.turn, b.promise.turn), state.CompareAge(&a.Job, &b.Job))
}

func (r *round) placeAfresh(rec *record) bool {
	if rec.Need.Gate == nil || rec.Queue.Account.Fault != "" && len(rec.Placed) == 0 {
		return false
	}
	if r.guessed(rec) {
		if place.Exceeds(&rec.Need.Mixes[0], r.State.Budget(nil, &rec.Job, false)) {
			return false
		}
		r.admissionOf(rec).HostPlaces = true
		r.admitted(rec, nil)
		return true
	}
	turn := r.line.TurnOf(&rec.entry)
	return r.start(rec, &turn) == place.Fits || r.claim(rec, &turn)
}

// letHigherPriorityPass gives a turn to the jobs of higher priority that have come to a job's queue since it was admitted.
// They may take its room, and that of no other admitted job.
func (r *round) letHigherPriorityPass(rec *record) {
	if len(rec.Placed) > 0 || !rec.promise.made || !rec.promise.excused && rec.promise.at+2 > r.State.Now {
		return
	}
	var higher []*record
	for _, lane := range r.line.In(rec.Queue) {
		for _, c := range lane.Classes {
			for i := len(c.Entries) - 1; i >= 0 && c.Priority > rec.Priority && r.fits(c) && !c.Spare && c.Entries[i].Job.Submitted > rec.promise.at; i-- {
				higher = append(higher, r.records[c.Entries[i].Job.Slot])
			}
		}
	}
	if len(higher) == 0 {
		return
	}
	a := rec.admission
	if a != nil {
		r.State.Stop(&rec.Job, a.Ready...)
	}
	slices.SortFunc(higher, func(a, b *record) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), state.CompareAge(&a.Job, &b.Job))
	})
	for _, other := range higher {
		if turn := r.line.TurnOf(&other.entry); other.admission == nil && !other.peek().order.open {
			r.start(other, &turn)
		}
	}
	switch {
	case a == nil:
	case r.stillServe(rec):
		r.State.Start(&rec.Job, a.Ready...)
	default:
		rec.admission, r.Admissions = nil, slices.DeleteFunc(r.Admissions, func(other *Admission) bool { return other == a })
		r.refile(rec)
	}
}

// stillServe reports whether a job's earlier placements are still a whole mix, still have room, and are within its bounds.
func (r *round) stillServe(rec *record) bool {
	st, placements := r.State, rec.promise.placements
	if len(placements) == 0 || rec.Queue.Account.Fault != "" || !slices.ContainsFunc(rec.Need.Mixes, func(m capacity.Mix) bool { return adopt(placements, &m) }) ||
		!st.Room.KeepsLimits(rec.Need, rec.Placed, placements) {
		return false
	}
	r.budget = st.GrownBudget(r.budget[:0], &rec.Job)
	if slices.ContainsFunc(r.budget, func(f capacity.Figure) bool { return f.Measure.Sum(placements) > max(0, f.Amount) }) {
		return false
	}
	taken := 0
	for _, p := range placements {
		if !r.admits(rec, p) {
			break
		}
		st.Room.Try(p, 1)
		taken++
	}
	for _, p := range placements[:taken] {
		st.Room.Try(p, -1)
	}
	return taken == len(placements)
}

func (r *round) admits(rec *record, p capacity.Placement) bool {
	room := r.State.Room
	if !p.Pod.Mask.Allowed.Has(p.Node) || !room.Admits(p) {
		return false
	}
	// The host sees the pods that are still leaving.
	return rec.Pending == 0 || r.asker.about(&rec.Job, !room.Settled.Has(p.Node))(p.Role, p.Node)
}

// adopt reports whether the placements are for just the pods of a mix. A job's shape can be read again from a better source,
// so it matches roles by name, and points the placements at the present ones.
func adopt(placements []capacity.Placement, mix *capacity.Mix) bool {
	matched := 0
	for want := range mix.Wants {
		for _, role := range want.Roles {
			count := 0
			for i, p := range placements {
				if p.Role == role.Role && p.Pod == want.Pod || p.Role.Index == role.Role.Index && p.Role.Name == role.Role.Name &&
					(p.Pod == want.Pod || slices.Equal(p.Pod.Shares, want.Pod.Shares) && p.Pod.Claims == want.Pod.Claims) {
					placements[i].Role, placements[i].Pod = role.Role, want.Pod
					count += p.Count
					matched++
				}
			}
			if count != role.Count {
				return false
			}
		}
	}
	return matched == len(placements)
}

// takeSoonerRoom moves a job that waits for pods on its nodes to terminate, if others have room now.
func (r *round) takeSoonerRoom(rec *record) {
	if !rec.promise.excused || len(rec.spares) > 0 {
		return
	}
	st, a := r.State, rec.admission
	mark, planned := st.Checkpoint(), a.Ready
	st.Stop(&rec.Job, planned...)
	a.Ready = nil
	request := r.request(rec, rec.Need)
	request.Zone = st.Room.Settled
	placements, verdict := r.placer.Fit(&request)
	if verdict == place.Fits && !slices.ContainsFunc(placements, func(p capacity.Placement) bool { return !st.Room.Settled.Has(p.Node) }) {
		r.admit(rec, nil, placements)
		return
	}
	st.Rollback(mark)
	a.Ready = planned
}

// keepClaimed keeps for a job's spare pods the room that others were evicted from.
func (r *round) keepClaimed(rec *record) {
	st, rare := r.State, rec.rare
	if st.Now >= rare.claimedUntil {
		rare.claimed, r.changed = nil, append(r.changed, rec)
		return
	}
	r.wakeAt(rare.claimedUntil)
	for _, p := range rare.claimed {
		r.budget = st.Budget(r.budget[:0], &rec.Job, false)
		if p.Role.Index < len(rec.Spares) && rec.Source.Shape.Roles[p.Role.Index] == p.Role && rec.sparesLeft(p.Role) >= p.Count && r.admits(rec, p) &&
			!slices.ContainsFunc(r.budget, func(f capacity.Figure) bool { return f.Measure.Of(p.Pod, p.Node)*int64(p.Count) > max(0, f.Amount) }) {
			a := r.admissionOf(rec)
			a.Ready = append(a.Ready, p)
			st.Start(&rec.Job, p)
		}
	}
}

// takeOverClaim is for a job that is seen for the first time. Its nominated nodes are where a scheduler before this one had
// others evicted for it.
func (p *Planner) takeOverClaim(r *record) {
	placements := slices.DeleteFunc(slices.Clone(r.Nominated), func(each capacity.Placement) bool { return each.Pod.HasDevices() })
	switch {
	case len(placements) == 0 || p.policy.Observe:
	case r.Need != nil:
		r.promise.placements = placements
	default:
		r.edit().claimed, r.edit().claimedUntil = placements, p.State.Now+p.policy.StartTimeout
	}
}

// useClaimed is told where a job's pods now are. Room that its spare pods have filled is not theirs a second time.
func (r *record) useClaimed(now []capacity.Placement) {
	on := func(placements []capacity.Placement, like capacity.Placement) (pods int) {
		for _, p := range placements {
			if p.Node == like.Node && p.Role.Name == like.Role.Name {
				pods += p.Count
			}
		}
		return pods
	}
	var filled []capacity.Placement
	r.rare.claimed = slices.DeleteFunc(r.rare.claimed, func(p capacity.Placement) bool {
		full := on(now, p)-on(r.before, p)-on(filled, p) >= p.Count
		if full {
			filled = append(filled, p)
		}
		return full
	})
}

// withdraw takes back an admission, so that the job holds nothing. It is back in line for this plan.
func (r *round) withdraw(rec *record) {
	if rec.promise = (promise{withdrawn: rec.Voted || rec.Nominated != nil}); rec.Voted {
		r.Withdrawn = append(r.Withdrawn, &rec.Job)
	}
	if rec.Lender != (history.Owner{}) {
		r.State.SetLender(&rec.Job, history.Owner{})
	}
	r.refile(rec)
}
