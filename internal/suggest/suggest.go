// Package suggest finds what someone meant by a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxListed is the most names that a hint lists.
	maxListed = 20
	// maxLength is the longest word that is compared, or quoted in full.
	maxLength = 100
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold returns a name without its letter case, spaces, hyphens and underscores.
func Fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// Closest returns the known name that word is most likely a slip for. Ties go to a name that starts with the word,
// and then to the smaller name.
func Closest(word string, known []string) (string, bool) {
	if word == "" || len(word) > maxLength {
		return "", false
	}
	word = Fold(word)
	// A name's score is twice its distance, less one if it starts with the word.
	reach := min(len(word)/2, 2+len(word)/10)
	best, least := "", 2*reach+1
	for _, name := range known {
		folded := Fold(name)
		if len(folded) > len(word)+reach {
			continue
		}
		score := 2 * levenshtein.ComputeDistance(word, folded)
		if strings.HasPrefix(folded, word) {
			score--
		}
		if score < least || score == least && name < best {
			best, least = name, score
		}
	}
	return best, best != ""
}

// Hint returns the end of a message about an unknown word: `; did you mean "x"?`, or else the known names if they are
// few, or else nothing.
func Hint(word string, known []string) string {
	if name, ok := Closest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	if len(known) == 0 || len(known) > maxListed {
		return ""
	}
	return "; choose from " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}

// Quote quotes a user's text for a message, and cuts it short if it is long.
func Quote(text string) string {
	if len(text) > maxLength {
		return strconv.Quote(text[:maxLength]) + "..."
	}
	return strconv.Quote(text)
}
