package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	docFile    = regexp.MustCompile("(?s)<!-- file: (\\S+) -->\n```\\w+\n(.*?)```")
	docCommand = regexp.MustCompile("(?m)^\\$ (dispatch (?:.*\\\\\n)*.*?)(?: +# exits (\\d))?\n((?:[^$`\n].*\n)*)")
)

// TestJobsPage runs each command in the page, among the page's files, and compares any output that it shows.
func TestJobsPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/dispatch-jobs.md")
	if err != nil {
		t.Fatal(err)
	}
	run := func(ts *testscript.TestScript, _ bool, _ []string) {
		for _, file := range docFile.FindAllStringSubmatch(string(page), -1) {
			ts.Check(os.WriteFile(ts.MkAbs(file[1]), []byte(file[2]), 0o600))
		}
		commands := docCommand.FindAllStringSubmatch(string(page), -1)
		if len(commands) == 0 || len(commands) != strings.Count(string(page), "$ dispatch") {
			ts.Fatalf("found %d commands", len(commands))
		}
		for _, command := range commands {
			exits(ts, false, []string{cmp.Or(command[2], "0"), "sh", "-c", command[1]})
			if got := ts.ReadFile("stdout") + ts.ReadFile("stderr"); command[3] != "" && got != command[3] {
				ts.Fatalf("%s\nthe page shows:\n%s", command[1], command[3])
			}
		}
	}
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/jobs-page.txtar"},
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"page": run},
	})
}
