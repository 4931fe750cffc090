package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const (
	formatVersion = 1
	// The saved form has at most this many bytes of meters, and of runs.
	meterBytes, runBytes = 100 << 10, 200 << 10
	// Bounds that no honest figure reaches.
	maxPast, maxOverrun = 1 << 32, 1000
)

// saved is the stored form. Its entries are encoded one by one, so that their size can be bounded.
type saved[Meter, Runs any] struct {
	Version int `json:"version"`
	// At is when the meters were read.
	At     framework.Seconds `json:"at"`
	Meters []Meter           `json:"usage"`
	Runs   []Runs            `json:"runTimes"`
}

type savedMeter struct {
	Queue string `json:"queue"`
	User  string `json:"user,omitempty"`
	// Past is the decayed mean load, in thousandths of a GPU.
	Past float64 `json:"milliGPUs"`
}

type savedRuns struct {
	Queue    string  `json:"queue"`
	User     string  `json:"user,omitempty"`
	GPUs     int64   `json:"gpus"`
	MilliCPU int64   `json:"milliCPU,omitempty"`
	Limit    int     `json:"limitBand,omitempty"`
	Overrun  float64 `json:"overrun"`
	// Ended counts the runs in each band of run time.
	Ended [bands]int32 `json:"ended"`
}

// Save encodes the history. Where it would be too large, the lightest users and the stalest kinds are left out.
func (h *History) Save(now framework.Seconds) []byte {
	var meters []savedMeter
	for key, m := range h.meters {
		if past := m.Past(now); past >= 1 {
			meters = append(meters, savedMeter{key.queue, key.user, past})
		}
	}
	slices.SortFunc(meters, func(a, b savedMeter) int {
		return cmp.Or(cmp.Compare(b.Past, a.Past), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.User, b.User))
	})
	var runs []savedRuns
	kinds := h.kindsByUse()
	for _, kind := range kinds[:min(len(kinds), runBytes/64)] {
		runs = append(runs, savedRuns{kind.Queue, kind.User, kind.GPUs, kind.MilliCPU, kind.Limit, h.runs[kind].overrun, h.runs[kind].ended})
	}
	// Strings and finite numbers always encode.
	data, _ := json.Marshal(saved[json.RawMessage, json.RawMessage]{formatVersion, StepOf(now), within(meters, meterBytes), within(runs, runBytes)})
	return data
}

// within encodes as many of the first entries as fit in the size.
func within[T any](entries []T, size int) []json.RawMessage {
	encoded := []json.RawMessage{}
	for _, entry := range entries {
		data, _ := json.Marshal(entry)
		if size -= len(data) + 1; size < 0 {
			break
		}
		encoded = append(encoded, data)
	}
	return encoded
}

// Restore replaces the past use and the run times of everything that the data names. On an error it changes nothing.
// The time between saving and now counts as idle.
func (h *History) Restore(data []byte) error {
	var s saved[savedMeter, savedRuns]
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("saved history: %w", err)
	}
	if s.Version != formatVersion {
		return fmt.Errorf("saved history has format version %d, and this release reads version %d", s.Version, formatVersion)
	}
	if s.At < 0 || s.At > framework.Forever ||
		slices.ContainsFunc(s.Meters, func(m savedMeter) bool { return m.Past < 0 || m.Past > maxPast }) ||
		slices.ContainsFunc(s.Runs, func(r savedRuns) bool {
			return slices.Min(r.Ended[:]) < 0 || slices.Max(r.Ended[:]) > maxRuns || r.Overrun < 1 || r.Overrun > maxOverrun
		}) {
		return errors.New("saved history has a figure that is out of range")
	}
	for _, m := range s.Meters {
		past := Meter{keep: h.keep, past: int64(m.Past * one), at: s.At}
		meter := h.Meter(m.Queue, m.User, s.At)
		past.advance(meter.at)
		meter.past = past.past
	}
	for _, r := range slices.Backward(s.Runs) {
		runs := h.runsFor(Kind{r.Queue, r.User, r.GPUs, r.MilliCPU, r.Limit})
		*runs = Runs{ended: r.Ended, overrun: r.Overrun, used: runs.used}
		h.overrun = h.overrun || r.Overrun > 1
		for _, count := range r.Ended {
			runs.total += count
		}
	}
	return nil
}
