package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gpuqueue/gpuqueue/internal/printable"
	"github.com/gpuqueue/gpuqueue/sim/internal/scenario"
)

// Write writes the scenario as people do, an item to a line, with the notes and the nodes' real names as comments.
func (i *Import) Write(w io.Writer) error {
	data, err := json.Marshal(struct {
		Description string `json:"description"`
		Scheduler   any    `json:"scheduler"`
		scenario.File
	}{i.file.Description, i.scheduler, i.file})
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return err
	}
	root := document.Content[0]
	tidy(root, "")
	for _, note := range i.Notes {
		document.HeadComment += comment(note) + "\n"
	}
	nodes := root.Content[1+slices.IndexFunc(root.Content, func(n *yaml.Node) bool { return n.Value == "nodes" })]
	for g, group := range nodes.Content {
		for names := range slices.Chunk(i.members[g], 8) {
			group.HeadComment += comment(strings.Join(names, " ")) + "\n"
		}
		group.HeadComment = strings.TrimSpace(group.HeadComment)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return fmt.Errorf("writing the scenario: %w", err)
	}
	return encoder.Close()
}

// comment returns text as one line of comment.
func comment(text string) string { return "# " + printable.Line(text) }

var (
	wholeNumber = regexp.MustCompile(`^(0|[1-9]\d{0,14})$`)
	// oldBoolean matches what other readers of YAML take for a boolean unless it keeps its quotes.
	oldBoolean = regexp.MustCompile(`(?i)^(y|yes|on|n|no|off)$`)
)

// tidy restyles what was JSON. A list's items are written in flow style, except for the scheduler's tiers.
func tidy(node *yaml.Node, key string) {
	if node.Tag != "!!str" || !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	if node.Kind == yaml.ScalarNode && wholeNumber.MatchString(node.Value) && (key == "cpu" || key == "memory" || strings.HasSuffix(key, "/gpu")) {
		node.Tag = "!!int"
	}
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			if tidy(item, ""); item.Kind == yaml.MappingNode && key != "tiers" {
				item.Style = yaml.FlowStyle
			}
		}
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		pair[0].Style = 0
		switch tidy(pair[1], pair[0].Value); {
		case pair[1].Kind == yaml.MappingNode && len(pair[1].Content) == 0:
		case pair[0].Value == "name":
			kept = slices.Concat(pair, kept)
		default:
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}
