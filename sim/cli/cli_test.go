package cli

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

var update = flag.Bool("update", false, "rewrite the output that scripts and docs expect")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sim": Main, "own-sim": ownMain}) }

// ownMain is the main function of someone who has written a plugin.
func ownMain() {
	framework.RegisterPluginBuilder("broken", func(framework.Arguments) (framework.Plugin, error) { return broken{}, nil })
	Main()
}

type broken struct{}

func (broken) OnSessionOpen(framework.Session)  { panic("not written yet") }
func (broken) OnSessionClose(framework.Session) {}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", UpdateScripts: *update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits}})
}

// exits is the script command "exits CODE PROGRAM ARGUMENT...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); strconv.Itoa(exitCode(err)) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func exitCode(err error) int {
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return exit.ExitCode()
	}
	return -1
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Runnable() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRoot())
}

func TestAnInterruptedCommandWritesNoResult(t *testing.T) {
	const file = "../../docs/examples/cluster.yaml"
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, args := range [][]string{
		{"run", file, file, "-o", "junit"},
		{"compare", file, "--scheduler", "default"},
		{"plan", file, "--vary", "nodes.h100.count=4..64", "--goal", "p95Wait<=30m"},
	} {
		var out bytes.Buffer
		root := newRoot()
		root.SetArgs(args)
		root.SetOut(&out)
		if err := root.ExecuteContext(ctx); !errors.Is(err, context.Canceled) || out.Len() > 0 {
			t.Errorf("%s: got error %v and output %q", args[0], err, out.String())
		}
	}
}
