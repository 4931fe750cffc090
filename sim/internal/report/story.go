package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/gpuqueue/gpuqueue/sim/result"
)

// Story is what happened to one job.
type Story struct {
	Job result.Job `json:"job"`
	// AtSeconds is nil for the whole story. Otherwise Moments has only what held at that time.
	AtSeconds *int64          `json:"atSeconds,omitempty"`
	Moments   []result.Moment `json:"story"`
}

// At returns the story of one time: all that happened in the last second, up to then, in which anything did.
func (s Story) At(seconds int64) Story {
	past := slices.DeleteFunc(slices.Clone(s.Moments), func(m result.Moment) bool { return m.Seconds > seconds })
	if len(past) > 0 {
		last := past[len(past)-1].Seconds
		past = slices.DeleteFunc(past, func(m result.Moment) bool { return m.Seconds < last })
	}
	return Story{Job: s.Job, AtSeconds: &seconds, Moments: past}
}

// StoryJSON writes a story as one object.
func StoryJSON(w io.Writer, s Story) error { return indentedJSON(w, s) }

// StoryTable writes a story for a terminal.
func StoryTable(w io.Writer, s Story) error {
	t, job := newTerminal(w), s.Job
	t.linef("%s: %s in queue %s, submitted at %s", job.Name, count(job.GPUs, "GPU"), job.Queue, exactTime(job.SubmitSeconds))
	if s.AtSeconds != nil {
		t.linef("At %s it %s.", exactTime(*s.AtSeconds), state(job, *s.AtSeconds))
	}
	var rows [][]string
	for _, m := range s.Moments {
		rows = append(rows, momentRows(m)...)
	}
	if len(rows) > 0 {
		t.blank()
		t.table(rows)
	}
	t.blank()
	outcome := fmt.Sprintf("In the end: %s, with %s of waiting and %s", job.Phase, exactTime(job.WaitSeconds), count(job.Restarts, "restart"))
	if job.Reason != "" {
		outcome += "; " + job.Reason
	}
	t.linef("%s", outcome)
	return t.flush()
}

func momentRows(m result.Moment) [][]string {
	var lines []string
	if m.Message != "" {
		lines = append(lines, m.Message)
	}
	nodes := "nodes: "
	if m.Kind == "waiting" {
		nodes = "held for it: "
	}
	list := func(label string, names []string) {
		if len(names) > 0 {
			lines = append(lines, label+few(names))
		}
	}
	list(nodes, m.Nodes)
	list("ahead of it: ", m.Ahead)
	list("victims: ", m.Victims)

	rows := [][]string{{"  " + exactTime(m.Seconds), m.Kind, ""}}
	for i, line := range lines {
		if i > 0 {
			rows = append(rows, make([]string, 3))
		}
		rows[i][2] = line
	}
	return rows
}

func state(job result.Job, at int64) string {
	switch {
	case at < job.SubmitSeconds:
		return "was not yet submitted"
	case job.Phase == result.Rejected:
		return "had been rejected"
	case job.FinishSeconds != nil && at >= *job.FinishSeconds:
		return "had ended"
	case slices.ContainsFunc(job.Runs, func(run result.Run) bool {
		return run.StartSeconds <= at && (run.EndSeconds == nil || at < *run.EndSeconds)
	}):
		return "was running"
	}
	return "was waiting"
}
