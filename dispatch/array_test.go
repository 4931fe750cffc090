package dispatch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/internal/must"
)

// runTrial runs a pod's command as a kubelet would, with its ConfigMap in a directory.
func runTrial(t *testing.T, shell string, spec Spec, position int) string {
	t.Helper()
	spec.Name, spec.Image = "sweep", "image"
	job, values, err := spec.Render()
	must.Succeed(t, err)
	dir := t.TempDir()
	for name, text := range values.Data {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	script := strings.NewReplacer("$$", "$", trialsPath, dir).Replace(job.PodSets()[0].Template.Spec.Containers[0].Command[2])
	command := exec.CommandContext(t.Context(), shell, "-c", script)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("JOB_COMPLETION_INDEX=", position)}
	return string(must.Get(command.CombinedOutput())(t))
}

func TestATrialGetsItsValuesAsText(t *testing.T) {
	values := []string{"", " a  b ", "$(echo x) `echo y` $HOME $$ ${{ v }}", `'"; exit 3; #`, `\n \\ \c \0101 %s\`, "two\nlines\n\n", "-n", "*", "données ā 学习\t\r"}
	for _, shell := range []string{"sh", "bash"} {
		if _, err := exec.LookPath(shell); err != nil {
			continue
		}
		for i, value := range values {
			got := runTrial(t, shell, Spec{Array: Array{Grid: map[string][]string{"the v": values}}, Pod: Pod{
				Command: []string{"sh", "-c", `printf '[%s]' "$@" "$TRIAL_THE_V" "$OUT"`, "-", "${{the_v}}", "--$(x)='${{ the v }}'", ""},
				Env:     map[string]string{"OUT": "$x/${{ index }}"},
			}}, i)
			must.Equal(t, fmt.Sprintf("[%s][--$(x)='%[1]s'][][%[1]s][$x/%d]", value, i), got)
		}
	}
}

func TestATrialFindsItsOwnRow(t *testing.T) {
	spec := Spec{Pod: Pod{Command: []string{"echo", "${{ index }}", "${{ model }}", "${{ a }}", "${{ b }}"}}, Array: Array{
		Indexes: "1-1999:2", Table: [][]string{{"model"}, {"small"}, {"large"}}, Grid: map[string][]string{"b": strings.Split("0123456789", "")},
	}}
	for a := range 100 {
		spec.Array.Grid["a"] = append(spec.Array.Grid["a"], fmt.Sprint(a))
	}
	for position, want := range map[int]string{0: "1 small 0 1", 499: "999 small 99 9", 500: "1001 large 0 1", 999: "1999 large 99 9"} {
		must.Equal(t, want+"\n", runTrial(t, "sh", spec, position))
	}
}

func TestAnArraySurvivesEvictionsAndKeepsItsQueue(t *testing.T) {
	job, _, err := Spec{Name: "sweep", Array: Array{Indexes: "0-9999"}, Settings: Settings{Queue: "lab", PriorityClass: "low"},
		Pod: Pod{Image: "image", Command: []string{"train"}}}.Render()
	must.Succeed(t, err)
	set, described := job.PodSets()[0], job.Describe()
	must.Equal(t, []any{"lab", "low", "volcano", corev1.RestartPolicyNever, int32(defaultMaxRunning), int32(1), "replacePods", 0},
		[]any{job.Queue(), job.PriorityClass(), set.Template.Spec.SchedulerName, set.Template.Spec.RestartPolicy, set.Count, job.MinAvailable(),
			described.Eviction.Effect.String(), described.Eviction.MaxRetry})
	must.Equal(t, 0, len(job.ValidateCreate()))
}

func TestMistakesInAnArray(t *testing.T) {
	many := strings.Split(strings.Repeat("x", 300), "")
	for want, change := range map[string]func(*Spec){
		"runs backwards":                 func(s *Spec) { s.Array.Indexes = "9-1" },
		`"1..9" is no index or range`:    func(s *Spec) { s.Array.Indexes = "1..9" },
		`"0-9:0" is no index or range`:   func(s *Spec) { s.Array.Indexes = "0-9:0" },
		"1 or more":                      func(s *Spec) { s.Array.Indexes = "0-1%0" },
		"both 2 and 3":                   func(s *Spec) { s.Array.Indexes, s.Array.MaxRunning = "%2", 3 },
		"combinations of values are 0-1": func(s *Spec) { s.Array.Indexes = "0-2" },
		"needs indexes":                  func(s *Spec) { s.Array = Array{MaxRunning: 3} },
		"90000 trials are more":          func(s *Spec) { s.Array.Grid = map[string][]string{"a": many, "b": many} },
		"limit of 1000 KiB":              func(s *Spec) { s.Array.Grid = map[string][]string{"a": many, "b": {strings.Repeat("x", 4000)}} },
		"would be in $TRIAL_LR":          func(s *Spec) { s.Array.Grid["LR"] = many },
		"own index":                      func(s *Spec) { s.Array.Grid["index"] = many },
		"has no values":                  func(s *Spec) { s.Array.Grid["a"] = nil },
		"has 1 values":                   func(s *Spec) { s.Array.Table = [][]string{{"a", "b"}, {"1"}} },
		"not UTF-8":                      func(s *Spec) { s.Array.Grid["a"] = []string{"\x00"} },
		`did you mean "lr"?`:             func(s *Spec) { s.Command = []string{"train", "${{ lrr }}"} },
		"write a placeholder as":         func(s *Spec) { s.Command = []string{"train", "${{ lr }"} },
		`write "$TRIAL_LR"`:              func(s *Spec) { s.Command = []string{"env", "/bin/bash", "-ec", "train ${{ lr }}"} },
		"run the value as code":          func(s *Spec) { s.Shell, s.Command = []string{"fish", "-c"}, []string{"train", "${{ lr }}"} },
		"needs its command":              func(s *Spec) { s.Command = nil },
		"each trial is one pod":          func(s *Spec) { s.Replicas = 2 },
		"at most 48":                     func(s *Spec) { s.Name = strings.Repeat("n", 49) },
		"depend on itself":               func(s *Spec) { s.After = []string{"sweep"} },
	} {
		spec := Spec{Name: "sweep", Array: Array{Grid: map[string][]string{"lr": {"1", "2"}}}, Pod: Pod{Image: "image", Command: []string{"train"}}}
		change(&spec)
		_, _, err := spec.Render()
		must.FailWith(t, err, want)
	}
}

func TestATableAsPeopleSaveIt(t *testing.T) {
	want := [][]string{{"lr", "the note"}, {"0.1", "a, b; c"}, {"1e-3", ""}}
	for _, text := range []string{
		"lr,the note\n0.1,\"a, b; c\"\n1e-3,",
		"\ufeffMy sweep;;\r\n;;\r\nlr; the note ;\r\n0.1;\"a, b; c\";\r\n\r\nlr;the note;\r\n1e-3;;\r\n",
		"lr\tthe note\r0.1\ta, b; c\r1e-3\t\r",
	} {
		must.Equal(t, want, must.Get(ReadTable("t.csv", strings.NewReader(text)))(t))
	}
	must.Equal(t, [][]string{{"prompt"}, {"a; b"}, {"c"}}, must.Get(ReadTable("t.csv", strings.NewReader("prompt\n\"a; b\"\nc\n")))(t))
	for text, want := range map[string]string{
		"prompt\na, b\nc, d\n": "t.csv:1: this may be a title",
		"lr,bs\n":              "needs a header",
		"0.1,32\n0.2,64\n":     `t.csv:1: in the header, "0.1" cannot name`,
		",lr\n0,0.1\n":         `t.csv:1: in the header, "" cannot name`,
		"lr,bs\n0.1,32\n0.2\n": "t.csv:3: 1 cells under a header of 2",
		"lr\n0.1\n0,2\n":       "t.csv:3: 2 cells under a header of 1",
		"lr;bs\n0,1;32\n":      "t.csv:2: \"0,1\" may have a decimal comma",
		"lr,bs\n\"0.1,32\n":    "t.csv:2: ",
		"lr\ncaf\xe9\n":        "not text in UTF-8",
	} {
		_, err := ReadTable("t.csv", strings.NewReader(text))
		must.FailWith(t, err, want)
	}
}

func TestMistakesInAPipeline(t *testing.T) {
	for steps, want := range map[string]string{
		"- {name: train}\n- {name: b, after: trian}":                                       `:4: steps[1].after: Invalid value: "trian": must name a step; did you mean "train"?`,
		"- {name: a, after: [b]}\n- {name: b, after: [c]}\n- {name: c, after: [b]}":        "dependency cycle: b, c",
		"- {name: a}\n- {name: a}":                                                         ":4: steps[1].name: Duplicate",
		"- {name: a, afer: b}":                                                             `did you mean "after"?`,
		"- {name: a, array: 0-9}":                                                          ":3: steps[0].command",
		"- {name: a, sweep: none.csv}":                                                     "none.csv",
		"- {name: a}\n- {name: b, after: a, replicas: 4, groups: {size: 2, within: rack}}": "partitionPolicy",
		"  []": "1 to 1000 steps",
	} {
		path := filepath.Join(t.TempDir(), "nightly.yaml")
		must.Succeed(t, os.WriteFile(path, []byte("image: trainer\nsteps:\n"+steps), 0o600))
		_, err := LoadPipeline(path)
		must.FailWith(t, err, want)
	}
}

func TestAPipelinesModelsApplyToAProfilesGPUs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nightly.yaml")
	must.Succeed(t, os.WriteFile(path, []byte("image: trainer\ngpuModels: [H100]\nsteps: [{name: train}, {name: report, gpus: 0}]"), 0o600))
	profile := &Profile{}
	must.Succeed(t, profile.SetGPUs(8))
	steps := must.Get(LoadPipelineFor(profile, path))(t).Steps
	must.Equal(t, []string{"H100"}, profile.Apply(steps[0]).GPUModels)
	must.Equal(t, 0, len(profile.Apply(steps[1]).GPUModels))
}
