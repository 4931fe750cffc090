package bundle

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxIgnoreRules = 10_000

// ignoreRules are the lines of a file in the form of .gitignore. The last that matches decides.
type ignoreRules []ignoreRule

type ignoreRule struct {
	glob             string
	negated, dirOnly bool
}

func readIgnore(dir, name string) (ignoreRules, error) {
	rules := ignoreRules{{glob: "**/.git"}}
	file, err := os.Open(cmp.Or(name, filepath.Join(dir, ".dispatchignore")))
	if name == "" && errors.Is(err, fs.ErrNotExist) {
		return rules, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return rules.parse(file.Name(), file)
}

func (rules ignoreRules) parse(name string, r io.Reader) (ignoreRules, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimRight(lines.Text(), " \t")
		if strings.HasSuffix(line, `\`) && line != lines.Text() {
			line += " "
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside, not the directory itself
		}
		rule.glob = plainBraces.Replace(strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/"))
		if !doublestar.ValidatePattern(rule.glob) {
			return nil, fmt.Errorf(`%s:%d: %q is not a pattern; write \[ for a bracket and \\ for a backslash`, name, number, lines.Text())
		}
		if rules = append(rules, rule); len(rules) > maxIgnoreRules {
			return nil, fmt.Errorf("%s:%d: more than %d patterns", name, number, maxIgnoreRules)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rules, nil
}

// plainBraces keeps braces as text, as git does.
var plainBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func (rules ignoreRules) matches(name string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
			return !rule.negated
		}
	}
	return false
}
