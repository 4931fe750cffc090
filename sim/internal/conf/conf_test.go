package conf_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gpuqueue/gpuqueue/sim/internal/conf"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
)

const chart = `actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - name: gang
    enablePreemptable: false
  - name: conformance
- plugins:
  - name: overcommit
  - name: drf
    enablePreemptable: false
  - name: predicates
  - name: proportion
  - name: nodeorder
  - name: binpack
`

func read(t *testing.T, text string) (model.Scheduler, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("s.conf", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return conf.ReadFile("s.conf")
}

func configMap(text string) string {
	return "apiVersion: v1\nkind: ConfigMap\ndata:\n  volcano-scheduler.conf: |\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
}

func TestEveryFormGivesTheSameScheduler(t *testing.T) {
	want, _ := conf.Builtin("default")
	want.Name = "s.conf"
	for name, text := range map[string]string{
		"plain":                        chart,
		"a byte-order mark and CRLF":   "\ufeff" + strings.ReplaceAll(chart, "\n", "\r\n"),
		"YAML 1.1 booleans":            strings.ReplaceAll(chart, "false", "no"),
		"anchors":                      strings.Replace(strings.Replace(chart, "false", "&off false", 1), ": false", ": *off", 1),
		"a ConfigMap":                  configMap(chart),
		"a ConfigMap with another key": strings.Replace(configMap(chart), "volcano-scheduler.conf", "ci.conf", 1),
		"a chart's output":             "kind: ServiceAccount\n---\nkind: ConfigMap\ndata: {other: text}\n---\n" + configMap(chart),
		"a list":                       "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(configMap(chart), "\n", "\n  "),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, text)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestABareNoInAnArgumentIsFalseAsInVolcano(t *testing.T) {
	const key = "predicate.NodeAffinityEnable"
	got, err := read(t, "actions: allocate\ntiers: [{plugins: [{name: predicates, arguments: {"+key+": no}}]}]")
	if err != nil || len(got.Warnings) > 0 || got.Tiers[0][0].Arguments[key] != false {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWhatIsNotModelledIsOneWarning(t *testing.T) {
	for text, want := range map[string]string{
		chart + "  - name: tdm\n    arguments: {a: 1}":                         `s.conf:16: tiers[1].plugins[6].name: plugin "tdm" is not modelled; assumed to have no effect`,
		configMap(chart + "  - name: capcity"):                                 `s.conf:20: `,
		chart + "  - name: capcity":                                            `did you mean "capacity"?`,
		chart + "  - name: gang":                                               "listed twice",
		chart + "    enableOverused: false":                                    `did you mean "enabledOverused"?`,
		chart + "    arguments: {binpack.weight: '10'}":                        "is not a bare integer, so Volcano ignores it; assumed 1",
		chart + "    arguments: {binpack.wieght: 10}":                          `did you mean "binpack.weight"?`,
		chart + "  - {name: sla, arguments: {sla-waiting-time: 1d}}":           "assumed no limit",
		chart + "tier: []":                                                     "ignored",
		chart + "configurations: [{name: allocate, arguments: {x: 1}}]":        "argument of action allocate is not modelled",
		strings.Replace(chart, "backfill", "shuffle", 1):                       "s.conf:1: actions: action shuffle is not modelled; assumed to do nothing",
		strings.Replace(chart, "allocate, ", "", 1):                            "no action allocate",
		strings.Replace(chart, "backfill", "bakfill", 1):                       `did you mean "backfill"?`,
		strings.Replace(chart, "drf\n", "drf\n    enableHierarchy: true\n", 1): "hierarchical drf is not modelled",
	} {
		t.Run(want, func(t *testing.T) {
			if got, err := read(t, text); err != nil || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], want) {
				t.Errorf("got %q, %v", got.Warnings, err)
			}
		})
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "s.conf: no scheduler configuration here",
		"kind: Pod":                         "s.conf: no scheduler configuration here",
		"tiers: []":                         "s.conf:1: actions: no actions",
		"actions: [enqueue]":                "s.conf:1: actions: ",
		"just words":                        "s.conf:1: ",
		chart + "---\n" + chart:             "s.conf:17: a second scheduler configuration",
		chart + "  - gang":                  "s.conf:16: tiers[1].plugins[6]: a plugin needs a name",
		chart + "    enableJobOrder: maybe": "s.conf:16: tiers[1].plugins[5].enableJobOrder: ",
		chart + "    arguments: [1]":        "s.conf:16: tiers[1].plugins[5].arguments: ",
		chart + "  - name: gpuqueue\n    arguments:\n      nonsense: 1": "s.conf:18: tiers[1].plugins[6].arguments.nonsense: plugin gpuqueue: ",
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := read(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
