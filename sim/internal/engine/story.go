package engine

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

// story is all that happened to one job.
type story struct {
	// job is -1 if no job has the name that was asked for.
	job     int
	moments []result.Moment
}

func (e *Engine) tells(j *job) bool { return e.story != nil && j != nil && e.story.job == j.index }

// tell adds a moment to the story, if it is this job's.
func (e *Engine) tell(j *job, moment result.Moment) {
	if e.tells(j) {
		moment.Seconds = int64(e.now)
		e.story.moments = append(e.story.moments, moment)
	}
}

// tellVictim adds to the claimant's moment of that kind of eviction in this second.
func (e *Engine) tellVictim(claimant, victim *job, kind string) {
	if !e.tells(claimant) {
		return
	}
	for i := len(e.story.moments) - 1; e.story.moments[i].Kind == "evicts" && e.story.moments[i].Seconds == int64(e.now); i-- {
		if moment := &e.story.moments[i]; moment.Message == kind {
			moment.Victims = append(moment.Victims, victim.spec.Name)
			return
		}
	}
	e.tell(claimant, result.Moment{Kind: "evicts", Message: kind, Victims: []string{victim.spec.Name}})
}

// tellWait adds why the job waits after a session, if that differs from the last moment.
func (e *Engine) tellWait() {
	if e.story == nil || e.story.job < 0 {
		return
	}
	j := e.live[e.story.job]
	if j == nil || j.working || e.records[j.index].FinishSeconds != nil {
		return
	}
	decision := e.explain(j)
	moment := result.Moment{
		Kind: "waiting", Reason: string(decision.Reason), Message: decision.Message,
		Nodes: nodeNames(decision.Nodes), Ahead: jobNames(decision.Ahead), Victims: jobNames(decision.Victims),
	}
	last := e.story.moments[len(e.story.moments)-1]
	if last.Estimate != nil {
		last = e.story.moments[len(e.story.moments)-2]
	}
	same := last.Kind == moment.Kind && last.Reason == moment.Reason && last.Message == moment.Message &&
		slices.Equal(last.Nodes, moment.Nodes) && slices.Equal(last.Ahead, moment.Ahead) && slices.Equal(last.Victims, moment.Victims)
	if !same && decision.Reason != framework.ReasonAdmitted {
		e.tell(j, moment)
	}
}

func nodeNames(nodes []*framework.Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

func jobNames(jobs []*framework.Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return names
}
