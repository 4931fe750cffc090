package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// sight is what testdata/browser/probe.js saw of a page.
type sight struct {
	Faults   []string
	Answer   string
	Tabs     int
	Charts   []string // those that drew something
	Text     string
	Found    []string // the job table after a search
	Idle     []float64
	Zoomed   bool // dragging across one chart narrowed the others
	Injected bool
}

func TestBrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("GPUQUEUE_REQUIRE_BROWSER") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("no chromium on PATH")
	}
	const file = "testdata/browser/markup.yaml"
	ofRun := []string{"GPUs in use by queue", "Waits by job size", "Idle GPU-hours by cause", "A queue against its share", "Backlog", "Node timeline"}
	for name, test := range map[string]struct {
		args   []string
		answer string
		tabs   int
		charts []string
	}{
		"run": {[]string{"run", file, "--seeds", "2"}, "", 0, nil},
		"compare": {[]string{"compare", file, "--set", "nodes.gpu.count=3"},
			"nodes.gpu.count=3, against as written", 2, []string{"p95 wait by queue", "p95 wait by job size"}},
		"plan": {[]string{"plan", file, "--vary", "nodes.gpu.count=1..4", "--goal", "maxWait<=2h"},
			"The cheapest setting that meets the goals is nodes.gpu.count=1 (8 GPUs).", 0, []string{"maxWait", "GPU use"}},
	} {
		t.Run(name, func(t *testing.T) {
			var page bytes.Buffer
			root := newRoot()
			root.SetArgs(append(test.args, "-o", "html"))
			root.SetOut(&page)
			if err := root.ExecuteContext(t.Context()); err != nil {
				t.Fatal(err)
			}
			got := look(t, chromium, page.String())
			if want := `</script><img id="injected" src="x">`; !strings.Contains(got.Text, want) {
				t.Errorf("the page does not show %s as text:\n%s", want, got.Text)
			}
			got.Text = ""
			// Half the node idles for an hour while a job waits for all of it, and again for an hour after the last job came.
			want := sight{Answer: test.answer, Tabs: test.tabs, Charts: slices.Concat(test.charts, ofRun),
				Found: []string{"wide"}, Idle: []float64{0, 4, 0, 0, 4}, Zoomed: true}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

var probeLine = regexp.MustCompile(`SIGHT (.*) END`)

// look opens a page from a file, with the probe added and no network, and reads what the probe logs.
func look(t *testing.T, chromium, page string) (seen sight) {
	probe, err := os.ReadFile("testdata/browser/probe.js")
	if err != nil {
		t.Fatal(err)
	}
	// The probe goes before the page's security policy, which lets no other script run.
	dir := t.TempDir()
	file := filepath.Join(dir, "page.html")
	const before = "<meta name"
	if err := os.WriteFile(file, []byte(strings.Replace(page, before, "<script>"+string(probe)+"</script>"+before, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	args := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,900", "--enable-logging=stderr",
		"--user-data-dir=" + filepath.Join(dir, "profile"), (&url.URL{Scheme: "file", Path: filepath.ToSlash(file)}).String()}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, chromium, args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second
	log, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var others []string
	err = errors.New("the probe logged nothing")
	for lines := bufio.NewScanner(log); lines.Scan(); { // to the end, so that no process still writes to the profile
		if parts := probeLine.FindSubmatch(lines.Bytes()); parts != nil {
			err = json.Unmarshal(parts[1], &seen)
			cancel()
		}
		others = append(others, lines.Text())
	}
	if exit := cmd.Wait(); err != nil {
		t.Fatalf("%v; chromium ended with %v:\n%s", err, exit, strings.Join(others, "\n"))
	}
	return seen
}
