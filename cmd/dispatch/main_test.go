package main

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"dispatch": main}) }

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"exits": exits}

// exits is the script command "exits CODE PROGRAM ARGS...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exited %d, want %s", code, args[0])
	}
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: scriptCommands})
}

func TestNameFrom(t *testing.T) {
	for command, want := range map[string]string{
		"python -u src/Train_GPT.py": "train-gpt",
		"/usr/bin/nvidia-smi -L":     "nvidia-smi",
		"./01_prepare.sh":            "prepare",
		"тест":                       "job",
		"":                           "job",
	} {
		if got := nameFrom(strings.Fields(command)); !regexp.MustCompile("^" + want + "-[a-z0-9]{5}$").MatchString(got) {
			t.Errorf("%q: got %s, want %s-XXXXX", command, got, want)
		}
	}
}
