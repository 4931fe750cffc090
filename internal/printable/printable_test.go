package printable

import "testing"

func TestLineAndLines(t *testing.T) {
	const text = "né 队\x1b[2J\r\n\t\u009b\u202e"
	if got, want := Line(text), `né 队\x1b[2J\r\n\t\u009b\u202e`; got != want {
		t.Errorf("Line gives %s, want %s", got, want)
	}
	if got, want := Lines(text), `né 队\x1b[2J\r`+"\n"+`  \u009b\u202e`; got != want {
		t.Errorf("Lines gives %s, want %s", got, want)
	}
}
