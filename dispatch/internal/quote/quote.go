// Package quote keeps users' text from being interpreted on its way into a container.
package quote

import "strings"

var references = strings.NewReplacer("$$", "$$$$", "$(", "$$(")

// Kubelet escapes a command, argument or variable, in which the kubelet replaces $(NAME) by a value and $$ by $.
func Kubelet(text string) string { return references.Replace(text) }

// Shell returns text as one word for a POSIX shell.
func Shell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
