package order

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/history"
	"github.com/gpuqueue/gpuqueue/plugin/internal/policy"
	"github.com/gpuqueue/gpuqueue/plugin/internal/quota"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
)

// Fair shares act in two ways. The pull is mild and immediate: waiting costs less the more its queue and user run. Credit is
// slow and has no bound: one that keeps jobs waiting below its fair part gains it, and while it is below that part its jobs are
// so much more urgent, until they outweigh any difference in age, size or run time.

// fairness is what a meter comes to in one step.
type fairness struct {
	known bool
	step  framework.Seconds
	// past is the mean load. credit is the factor that applies below the fair part, and idleCredit that while nothing runs.
	past, credit, idleCredit float64
	// pull is for the use that it was last worked out from.
	pull, use float64
}

func (f *fairness) renew(meter *history.Meter, st *state.State, creditHours float64) *fairness {
	if !f.known || f.step != st.Step {
		credit := meter.Credit(st.Step, st.Policy.Order.CreditHalfLife) / creditHours
		*f = fairness{known: true, step: st.Step, past: meter.Past(st.Step), credit: soar(credit), idleCredit: soar(credit * st.Policy.Order.Idle)}
	}
	return f
}

// pullAt takes present and past use as multiples of a share.
func (f *fairness) pullAt(constants *policy.Order, now, past, power float64) float64 {
	if use := (1-constants.PastPart)*now + constants.PastPart*past; f.pull == 0 || f.use != use {
		f.pull, f.use = raise(constants.LeastUse+use, -power), use
	}
	return f.pull
}

// creditAt returns the factor for a job's need, which is nil if it runs. Credit is no help to a job that would pass the fair part by much.
func (f *fairness) creditAt(constants *policy.Order, load capacity.Load, fair float64, need *capacity.Need) float64 {
	switch {
	case float64(load) >= fair || need != nil && float64(load)+constants.Fitting*float64(need.Load) >= fair:
		return 1
	case load == 0 && need != nil && need.Pods == 1:
		return f.idleCredit
	}
	return f.credit
}

// leastShare keeps the queues that are owed nothing in the order, by their weights. It is in cards, for the heaviest.
const leastShare = 0.25

func (l *Line) cardsOf(a *quota.Account) float64 {
	return max(leastShare*a.RelativeWeight, l.state.Quota.Shares(a))
}

// shareOf returns a queue's share, as a load.
func (l *Line) shareOf(q *state.Queue) float64 {
	return 1000 * l.cardsOf(q.Account)
}

// weigh applies fair shares to the urgency of a user's job. It returns the factor of the index that is the user's own, which
// counts only within the queue.
func (l *Line) weigh(u *Urgency, need *capacity.Need, g *group, user *state.User, own *fairness) (usersFactor float64) {
	st, q, constants := l.state, g.queue, &l.state.Policy.Order
	queue, share := g.fairness.renew(&q.Past.Meter, st, constants.CreditHours), l.shareOf(q)
	// Each queue above it counts for more than those below.
	now := float64(q.Load) / share
	for a := q.Account.Parent; a != nil && a.Parent != nil; a = a.Parent {
		now = (now + 3*st.Quota.UsedGPUs(a).Cards()/l.cardsOf(a)) / 4
	}
	past := l.scalePast(queue.past) / share
	pull, credit := queue.pullAt(constants, now, past, constants.QueuePower), queue.creditAt(constants, q.Load, q.Past.FairLoad, need)
	if usersFactor = 1; q.Users > 1 {
		// A user's share is an equal part of what the queue uses.
		users := float64(q.Users)
		own.renew(&user.Past.Meter, st, constants.UserCreditHours)
		usersFactor = own.pullAt(constants, users*float64(user.Load)/max(1, float64(q.Load)), users*own.past/max(1, queue.past), constants.UserPower)
		usersFactor *= own.creditAt(constants, user.Load, user.Past.FairLoad, need)
	}
	// The age of one queue's backlog must not keep another from its share.
	if l.passing.neglected && past > 1 {
		pull /= u.Age
	}
	u.Cost *= pull
	u.Index *= pull * credit
	return usersFactor
}

// weighJob is weigh for a job that may not be in line.
func (l *Line) weighJob(u Urgency, job *state.Job, need *capacity.Need) Urgency {
	own := l.users[job.User]
	if own == nil && job.Queue.Users > 1 {
		own = &fairness{}
		l.users[job.User] = own
	}
	l.weigh(&u, need, &l.groups[job.Queue.Account.Queue.Index], job.User, own)
	return u
}

// scalePast returns a queue's past use as if all of them had filled the cluster, so that a short history weighs as much as a long one.
func (l *Line) scalePast(past float64) float64 {
	st := l.state
	if !l.cluster.known || l.cluster.step != st.Step {
		l.cluster = fairness{known: true, step: st.Step}
		for _, q := range st.Queues {
			l.cluster.past += q.Past.Past(st.Step)
		}
	}
	return past * float64(st.Quota.AllUsable().Milli()) / max(1, l.cluster.past)
}

// BeginStep gives credit to the queues that have jobs waiting and run less than their part of what those queues run
// together, and does the same among each queue's users. Call it once a step, before that step's facts.
func (l *Line) BeginStep() {
	l.passing.neglected = false
	if l.noteLongestWait(); l.Empty() {
		clear(l.passing.older)
		return
	}
	l.Reband(l.state.History.Rebanded)
	l.passing.Survey(l.state)
	// Sums of floating-point numbers depend on their order.
	slices.SortFunc(l.waiting, func(a, b *group) int { return a.queue.Account.Queue.Index - b.queue.Account.Queue.Index })
	var queues, users []rival
	for _, g := range l.waiting {
		users = users[:0]
		l.passing.neglected = l.passing.neglected || l.scalePast(g.queue.Past.Past(l.state.Step))/l.shareOf(g.queue) < l.state.Policy.Order.Neglect
		for _, lane := range g.lanes {
			if slices.ContainsFunc(lane.Classes, l.backlogged) {
				users = append(users, rival{lane.User.Name, &lane.User.Past.Meter, float64(lane.User.Load), 1})
			}
		}
		if len(users) > 0 {
			queues = append(queues, rival{"", &g.queue.Past.Meter, float64(g.queue.Load), l.shareOf(g.queue)})
		}
		if g.queue.Users > 1 {
			slices.SortFunc(users, func(a, b rival) int { return cmp.Compare(a.name, b.name) })
			l.settle(slices.Compact(users))
		}
	}
	l.settle(queues)
}

// backlogged reports whether a class has waited for a whole step.
func (l *Line) backlogged(c *Class) bool {
	return c.Entries[0].Job.Submitted <= l.state.Step-policy.Step
}

type rival struct {
	name        string
	meter       *history.Meter
	load, share float64
}

func (l *Line) settle(rivals []rival) {
	var load, share float64
	for _, r := range rivals {
		load, share = load+r.load, share+r.share
	}
	if len(rivals) < 2 || load == 0 {
		return
	}
	constants := &l.state.Policy.Order
	for _, r := range rivals {
		// The last job that fills it need not fit whole.
		r.meter.FairLoad = load * r.share / share * constants.FairEnough
		r.meter.AddCredit(max(-constants.Repaying, 1-r.load/r.meter.FairLoad)*hours(policy.Step), l.state.Step, constants.CreditHalfLife)
	}
}
