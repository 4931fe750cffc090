package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuqueue/gpuqueue/internal/printable"
)

// maxShown is the most problems that one error prints.
const maxShown = 50

// Problem is one mistake in a file. Any field but Message may be empty.
type Problem struct {
	File string
	Line int
	// Path leads to the value, as in "jobs[3].queue".
	Path    string
	Message string
}

// Error returns "file:line: path: message", with no character that a terminal would act on.
func (p Problem) Error() string {
	if p.File != "" && p.Line > 0 {
		p.File += ":" + strconv.Itoa(p.Line)
	}
	parts := slices.DeleteFunc([]string{p.File, p.Path, p.Message}, func(part string) bool { return part == "" })
	return printable.Line(strings.Join(parts, ": "))
}

// Problems is all that is wrong with some input.
type Problems []Problem

// FileError describes a failure to open or read a file.
func FileError(file string, err error) Problems {
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	return Problems{{File: file, Message: err.Error()}}
}

// Add appends the problems that err holds, or else its text. A nil error adds nothing.
func (p *Problems) Add(err error) {
	var many Problems
	var one Problem
	switch {
	case errors.As(err, &many):
		*p = append(*p, many...)
	case errors.As(err, &one):
		*p = append(*p, one)
	case err != nil:
		*p = append(*p, Problem{Message: err.Error()})
	}
}

// Err returns nil if there are no problems, and otherwise the problems in order of file and line, each once.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	seen := map[Problem]bool{}
	distinct := slices.DeleteFunc(slices.Clone(p), func(problem Problem) bool {
		repeated := seen[problem]
		seen[problem] = true
		return repeated
	})
	slices.SortStableFunc(distinct, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return distinct
}

// Error returns a line for each problem.
func (p Problems) Error() string {
	var lines []string
	for _, problem := range p[:min(len(p), maxShown)] {
		lines = append(lines, problem.Error())
	}
	if len(p) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(p)-maxShown))
	}
	return strings.Join(lines, "\n")
}
