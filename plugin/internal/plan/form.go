package plan

import (
	"cmp"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/place"
)

// maxMixes bounds the ways that are tried to make up a minimum from the roles.
const maxMixes = 16

// form is the pods that a job needs in order to reach its minimum. Jobs of one shape share one while they have none.
type form struct {
	shape *framework.Shape
	// mixes has more than one entry where the role minimums leave a choice. The first is the job controller's.
	mixes []mix
	// every is true if there are no other mixes.
	every bool
	// possible is false if too few pods are left to make the minimum.
	possible bool
	pods     int
	// gpus, milliCPU and load are those of the first mix.
	gpus, milliCPU, load int64

	// pools lists the pools that its largest pods may use, and growable is one that an autoscaler can grow, or -1.
	pools    []int
	growable int

	verdict  place.Verdict // on the empty cluster, once judged
	judged   bool
	noRoomIn int // the serial of a plan in which it fits no nodes, with all holds in force
	chance   chance
}

// mix is a number of pods for each role.
type mix struct {
	wants  []place.Want
	demand framework.Resources
}

func (p *Planner) formOf(shape *framework.Shape) *form {
	f := p.forms[shape]
	if f == nil {
		f = p.newForm(shape, make([]int, len(shape.Roles)), make([]int, len(shape.Roles)))
		p.forms[shape] = f
	}
	return f
}

// remainder returns what a job that has some pods still needs, or nil.
func (p *Planner) remainder(job *framework.Job) *form {
	roles := len(job.Shape.Roles)
	counts := slices.Grow(p.scratch.counts[:0], 2*roles)[:2*roles]
	clear(counts)
	p.scratch.counts = counts
	have, lost, total := counts[:roles], counts[roles:], 0
	for _, task := range job.Tasks {
		if task.Status.Placed() || task.Status == framework.Succeeded {
			have[task.Role.Index]++
			total++
		} else if task.Status == framework.Failed {
			lost[task.Role.Index]++
		}
	}
	binding := minimumsBind(job.Shape)
	if total >= job.Shape.MinAvailable && !slices.ContainsFunc(job.Shape.Roles, func(r *framework.Role) bool { return binding && have[r.Index] < r.Min }) {
		return nil
	}
	return p.newForm(job.Shape, have, lost)
}

func minimumsBind(shape *framework.Shape) bool {
	sum := 0
	for _, role := range shape.Roles {
		sum += role.Min
	}
	return sum <= shape.MinAvailable
}

// newForm works out the mixes for a job that has, and has lost for good, so many pods of each role.
func (p *Planner) newForm(shape *framework.Shape, have, lost []int) *form {
	f := &form{shape: shape, every: true, growable: -1}
	roles := slices.SortedStableFunc(slices.Values(shape.Roles), func(a, b *framework.Role) int { return cmp.Compare(b.Priority, a.Priority) })
	counts, spare := make([]int, len(roles)), make([]int, len(roles))
	left, spares, binding := max(1, shape.MinAvailable), 0, minimumsBind(shape)
	for i, role := range roles {
		if binding {
			counts[i] = max(0, role.Min-have[role.Index])
		}
		if spare[i] = role.Replicas - have[role.Index] - lost[role.Index] - counts[i]; spare[i] < 0 && counts[i] > 0 {
			return f
		}
		spare[i] = max(0, spare[i])
		left -= have[role.Index] + counts[i]
		spares += spare[i]
	}
	if left > spares {
		return f
	}
	f.possible = true
	p.addMixes(f, roles, counts, spare, 0, max(0, left), spares)

	wants := f.mixes[0].wants
	f.milliCPU = f.mixes[0].demand.Get(framework.CPU)
	for _, want := range wants {
		f.pods += want.Count
		f.gpus += want.GPUs * int64(want.Count)
		f.load += p.weigh(want.Role) * int64(want.Count)
	}
	for i, pool := range p.fleet.Pools {
		if len(wants) > 0 && (pool.GPUs > 0 || f.gpus == 0) && pool.Nodes.Meets(wants[0].Mask.Allowed) {
			f.pools = append(f.pools, i)
		}
	}
	if len(wants) > 0 {
		f.growable = p.growablePool(wants[0])
	}
	return f
}

// addMixes deals the pods that are left among the roles from the given one on, which have that many spares in all.
func (p *Planner) addMixes(f *form, roles []*framework.Role, counts, spare []int, from, left, spares int) {
	if left == 0 {
		f.mixes = append(f.mixes, p.newMix(roles, counts))
		return
	}
	spares -= spare[from]
	for extra := min(left, spare[from]); extra >= max(0, left-spares); extra-- {
		if len(f.mixes) == maxMixes {
			f.every = false
			return
		}
		counts[from] += extra
		p.addMixes(f, roles, counts, spare, from+1, left-extra, spares)
		counts[from] -= extra
	}
}

func (p *Planner) newMix(roles []*framework.Role, counts []int) mix {
	var m mix
	for i, role := range roles {
		if counts[i] > 0 {
			m.wants = append(m.wants, p.want(role, counts[i]))
			m.demand.Add(role.Request, int64(counts[i]))
		}
	}
	place.SortWants(m.wants)
	return m
}

func (p *Planner) want(role *framework.Role, count int) place.Want {
	return place.Want{Role: role, Mask: p.masks.Get(role.Constraints), Count: count, GPUs: p.fleet.GPUs(role.Request)}
}

// onEmpty says whether the form fits the empty cluster, whatever the quota.
func (p *Planner) onEmpty(f *form) place.Verdict {
	if !f.judged {
		f.judged = true
		if !f.every {
			f.verdict = place.GaveUp
		}
		for i := 0; i < len(f.mixes) && f.verdict != place.Fits; i++ {
			_, verdict := p.empty().Fit(&place.Query{Wants: f.mixes[i].wants})
			f.verdict = max(f.verdict, verdict)
		}
	}
	return f.verdict
}

// mightFit is a quick test, by GPUs alone, that errs only towards yes.
func (f *form) mightFit(fleet *place.Fleet) bool {
	if len(f.mixes) != 1 {
		return f.possible
	}
	want := &f.mixes[0].wants[0]
	return want.GPUs == 0 || fleet.MostPods(want.GPUs) >= want.Count
}
