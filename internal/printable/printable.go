// Package printable keeps users' text from giving orders to a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
)

// Line spells out whatever a terminal would obey in text, such as an escape, a tab or a line break.
func Line(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Lines is like [Line], but keeps line breaks, and turns each tab into two spaces.
func Lines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}
