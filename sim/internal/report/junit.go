package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
	// Output has the run's findings and warnings.
	Output string `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each file, with one case that says whether it ran and one for each expectation.
func JUnit(w io.Writer, runs []Run) error {
	var all struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	for _, run := range runs {
		suite := newSuite(run)
		all.Suites = append(all.Suites, suite)
		all.junitCounts = junitCounts{all.Tests + suite.Tests, all.Failures + suite.Failures, all.Errors + suite.Errors}
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func newSuite(run Run) junitSuite {
	const runs = "scenario runs"
	if run.Err != nil {
		fault := newFault(strings.Split(run.Err.Error(), "\n"))
		return junitSuite{Name: run.File, junitCounts: junitCounts{Tests: 1, Errors: 1},
			Cases: []junitCase{{Name: runs, Class: run.File, File: run.File, Error: fault}}}
	}
	r := run.Result
	suite := junitSuite{Name: r.Name, junitCounts: junitCounts{Tests: 1 + len(r.Checks), Failures: len(failures(r))},
		Cases:  []junitCase{{Name: runs, Class: r.Name, File: run.File}},
		Output: strings.Join(append(append([]string{}, r.Findings...), r.Warnings...), "\n")}
	for _, check := range r.Checks {
		suite.Cases = append(suite.Cases, junitCase{Name: check.Job, Class: r.Name, File: run.File, Failure: newFault(check.Failures)})
	}
	return suite
}

func newFault(lines []string) *junitFault {
	if len(lines) == 0 {
		return nil
	}
	return &junitFault{Message: lines[0], Text: strings.Join(lines, "\n")}
}
