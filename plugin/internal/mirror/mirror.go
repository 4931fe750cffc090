// Package mirror keeps a planner's facts in step with a host's sessions. It is the only part of a plan that reads tasks.
package mirror

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
	"github.com/gpuqueue/gpuqueue/plugin/internal/plan"
	"github.com/gpuqueue/gpuqueue/plugin/internal/state"
	"github.com/gpuqueue/gpuqueue/plugin/internal/trial"
)

// Watcher is told when a job is new, when its run begins, and before it is forgotten.
type Watcher interface {
	Came(*state.State, *state.Job)
	Started(*state.State, *state.Job)
	Went(*state.Job)
}

// Mirror feeds one planner.
type Mirror struct {
	// Watcher may be nil.
	Watcher Watcher
	// Trial is nil unless the planner has only some of the jobs to schedule.
	Trial *trial.Scope

	planner *plan.Planner
	naming  capacity.Naming
	pools   []Pool
	groups  groupCache
	cluster *capacity.Cluster
	// rebuilt is the step in which the planner's state began, and warnings are what was wrong with the nodes and queues then.
	rebuilt  framework.Seconds
	warnings []string
	// stale is true if the next session must be read whole into a new state, whatever the host says has changed.
	stale bool

	// jobs is by the jobs' IDs. read has, by their slots, the last whole reading that saw each.
	jobs     map[string]*state.Job
	read     []int
	readings int

	// The rest is space.
	others capacity.Others
	counts []int
	placed []capacity.Placement
	block  []capacity.Placement
}

// New returns a mirror that has read nothing. The pools serve where the host knows of no node groups.
func New(planner *plan.Planner, naming capacity.Naming, pools []Pool) *Mirror {
	return &Mirror{planner: planner, naming: naming, pools: pools, stale: true}
}

// Reread makes the next session be read whole.
func (m *Mirror) Reread() { m.stale = true }

// Job returns the planner's record of one of the session's jobs.
func (m *Mirror) Job(job *framework.Job) *state.Job {
	if known := m.jobs[job.ID]; known != nil && known.Source == job {
		return known
	}
	return nil
}

// Read tells the planner the time, and what has changed.
func (m *Mirror) Read(ssn framework.Session) {
	m.planner.Advance(ssn.Now())
	changes := ssn.Changes()
	if changes.All || m.stale {
		m.readAll(ssn)
		return
	}
	for _, node := range changes.Nodes {
		m.readNode(node)
	}
	for _, gone := range changes.Gone {
		if job := m.Job(gone); job != nil {
			m.remove(job)
		}
	}
	for _, job := range changes.Jobs {
		m.readJob(job)
	}
}

func (m *Mirror) readAll(ssn framework.Session) {
	site := capacity.Site{Nodes: ssn.Nodes(), Names: ssn.ResourceNames(), Topology: ssn.Topology()}
	site.Groups = m.groups.of(ssn, m.pools, m.naming)
	st := m.planner.State
	if m.cluster == nil || !m.cluster.Describes(site) {
		m.cluster, m.stale = capacity.NewCluster(site, m.naming, m.cluster), true
	}
	// Beginning afresh once a step keeps a slip in any index from lasting.
	if m.stale || m.rebuilt != st.Step || !m.planner.RenewQueues(ssn.Queues()) {
		m.rebuild(ssn)
	}
	for _, warning := range m.warnings {
		ssn.Warn(warning)
	}
	for _, node := range site.Nodes {
		m.readNode(node)
	}
	m.readUnlisted()
	jobs := ssn.Jobs()
	if m.jobs == nil {
		m.jobs = make(map[string]*state.Job, len(jobs))
	}
	m.stale = false
	m.readings++
	for _, source := range jobs {
		job := m.readJob(source)
		if short := job.Slot + 1 - len(m.read); short > 0 {
			m.read = append(m.read, make([]int, short)...)
		}
		m.read[job.Slot] = m.readings
	}
	if len(m.jobs) > len(jobs) {
		for job := range m.planner.Jobs {
			if job.Slot >= len(m.read) || m.read[job.Slot] != m.readings {
				m.remove(job)
			}
		}
	}
}

func (m *Mirror) rebuild(ssn framework.Session) {
	m.warnings = m.cluster.Warnings()
	warn := func(warning string) { m.warnings = append(m.warnings, warning) }
	m.planner.Rebuild(m.cluster, ssn.Queues(), ssn.Now(), warn)
	st := m.planner.State
	if m.rebuilt = st.Step; m.Trial != nil {
		st.Trial = m.Trial.Resolve(m.cluster, st.Quota.Accounts, warn)
	}
}

func (m *Mirror) remove(job *state.Job) {
	if delete(m.jobs, job.ID); m.Watcher != nil {
		m.Watcher.Went(job)
	}
	m.planner.Remove(job)
}

// readJob takes a job with a known ID and another time of creation for a restart of the one that had it.
func (m *Mirror) readJob(source *framework.Job) *state.Job {
	job := m.jobs[source.ID]
	if job != nil && job.Created != source.Created {
		m.remove(job)
		job = nil
	}
	if job == nil {
		job = m.planner.NewJob()
		m.jobs[source.ID] = job
	}
	fresh, ran := job.Source == nil, job.Running
	m.planner.Set(job, source, m.podsOf(source, job))
	switch {
	case m.Watcher == nil:
	case fresh:
		m.Watcher.Came(m.planner.State, job)
	case job.Running && !ran:
		m.Watcher.Started(m.planner.State, job)
	}
	return job
}

func (m *Mirror) readNode(node *framework.Node) {
	others := &m.others
	others.Use, others.Pods = others.Use[:0], others.Pods[:0]
	settled := true
	for _, task := range node.Tasks {
		switch {
		case task.Status == framework.Releasing:
			settled = false
		case task.Job != nil && task.Job.Shape != nil || task.Status == framework.Pipelined:
		case len(task.Devices) > 0:
			others.Pods = append(others.Pods, capacity.Placement{Pod: m.cluster.Foreign(task.Role), Node: node.Index, Count: 1, Devices: task.Devices})
			fallthrough
		default:
			others.Use.Add(task.Role.Request, 1)
		}
	}
	if len(m.cluster.Groups) > 0 {
		m.planner.SetAbsent(node.Index, node.Absent)
	}
	m.planner.State.SetNode(node.Index, state.Node{Open: !node.Unschedulable, Settled: settled, Others: *others})
}

// podsOf sums up a job's tasks. It uses what the job had before where that is the same.
func (m *Mirror) podsOf(source *framework.Job, job *state.Job) (pods state.Pods) {
	shape := source.Shape
	if shape == nil {
		return pods
	}
	roles := len(shape.Roles)
	m.counts = slices.Grow(m.counts[:0], 3*roles)[:3*roles]
	clear(m.counts)
	have, lost, pending := m.counts[:roles], m.counts[roles:2*roles], m.counts[2*roles:]
	placed, done, failed := m.placed[:0], 0, 0
	pods.Since = framework.Forever
	for _, task := range source.Tasks {
		switch role := task.Role.Index; {
		case task.Status.Placed() && task.Node != nil:
			have[role]++
			if pods.Since = min(pods.Since, task.Started); source.Array {
				pods.Starts = append(pods.Starts, task.Started)
			}
			placed = m.place(placed, &pods, task)
		case task.Status == framework.Succeeded:
			have[role]++
			done++
		case task.Status == framework.Failed:
			lost[role]++
			failed++
		case task.Status == framework.Releasing:
			pods.Leaving++
		default:
			pending[role]++
			if pods.Pending++; task.Nominated != nil {
				pods.Nominated = append(pods.Nominated, capacity.Placement{Pod: m.cluster.Pod(task.Role), Role: task.Role, Node: task.Nominated.Index, Count: 1})
			}
		}
	}
	slices.Sort(pods.Starts)
	m.placed, pods.Placed = placed, m.keep(placed, job.Placed)
	pods.Voted, pods.Admitted = source.Phase == framework.PhaseInqueue && source.MinResources != nil, source.Admitted

	switch {
	case source.Blocked != "" || source.Phase == framework.PhaseCompleted:
		return pods
	case len(placed)+done+failed == 0:
		pods.Need = m.cluster.Need(shape)
	default:
		pods.Need = m.cluster.Remainder(shape, have, lost)
	}
	switch next := slices.IndexFunc(pending, func(count int) bool { return count > 0 }); {
	case len(placed) > 0 && failed > 0 && pods.Need != nil && pods.Need.Gate == nil:
		// Its controller leaves a failed pod in place, and judges the job once the rest have ended. So they run on.
		pods.Need = nil
		return pods
	case len(placed) == 0 && pods.Need == nil && next >= 0:
		// Pods that have succeeded make up its minimum, and none runs. The next is no spare one.
		pods.Need = m.cluster.Spare(shape, shape.Roles[next])
	case len(source.Tasks) == 0:
		for i, role := range shape.Roles {
			pending[i] = role.Replicas
		}
	}
	spares := 0
	for _, count := range pending {
		spares += count
	}
	if pods.Need == nil && spares > 0 || pods.Need != nil && spares > pods.Need.Pods {
		pods.Spares = slices.Clone(pending)
	}
	return pods
}

// place adds a task to a job's placements. Pods that have devices or disruption budgets each get one of their own.
func (m *Mirror) place(placed []capacity.Placement, pods *state.Pods, task *framework.Task) []capacity.Placement {
	if len(task.Budgets) > 0 || pods.Budgets != nil {
		pods.Budgets = append(append(pods.Budgets, make([][]*framework.Budget, len(placed)-len(pods.Budgets))...), task.Budgets)
	} else if last := len(placed) - 1; last >= 0 && placed[last].Node == task.Node.Index && placed[last].Role == task.Role && len(task.Devices) == 0 {
		placed[last].Count++
		return placed
	}
	next := capacity.Placement{Role: task.Role, Node: task.Node.Index, Count: 1, Devices: task.Devices}
	if last := len(placed) - 1; last >= 0 && placed[last].Role == task.Role {
		next.Pod = placed[last].Pod
	} else {
		next.Pod = m.cluster.Pod(task.Role)
	}
	return append(placed, next)
}

// keep returns a lasting copy of some placements, which is the old one if that is the same.
func (m *Mirror) keep(placed, old []capacity.Placement) []capacity.Placement {
	const blockSize = 64
	switch {
	case len(placed) == 0:
		return nil
	case slices.EqualFunc(placed, old, capacity.Placement.Equal):
		return old
	case len(placed) > 1:
		return slices.Clone(placed)
	case len(m.block) == 0:
		m.block = make([]capacity.Placement, blockSize)
	}
	one := m.block[:1:1]
	one[0], m.block = placed[0], m.block[1:]
	return one
}
