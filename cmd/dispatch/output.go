package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/gpuqueue/gpuqueue/internal/command"
	"github.com/gpuqueue/gpuqueue/internal/printable"
)

// output is the flag -o.
type output struct {
	format  string
	formats []string
}

// addOutput gives a command the flag -o. The first format is the default.
func addOutput(cmd *cobra.Command, formats ...string) *output {
	o := &output{formats[0], formats}
	cmd.Flags().VarP(o, "output", "o", "output format: "+strings.Join(formats, ", "))
	command.Complete(cmd, "output", formats...)
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("use one of %s", strings.Join(o.formats, ", "))
	}
	o.format = format
	return nil
}

// structured reports whether the format is one that print writes.
func (o *output) structured() bool { return o.format == "json" || o.format == "yaml" }

// print writes a value as JSON or YAML.
func (o *output) print(w io.Writer, value any) error {
	if o.format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// table is rows of values, with the headings first.
type table [][]any

func (t table) print(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = printable.Line(fmt.Sprint(value))
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	return aligned.Flush()
}

func warn(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable.Lines(warning))
	}
}
