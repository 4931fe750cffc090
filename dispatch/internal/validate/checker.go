package validate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxMistakes is the most that are reported for one job, since finding the line of each takes time.
const MaxMistakes = 100

// Checker collects the mistakes that its methods find. The zero value is ready for use.
type Checker struct {
	Errors field.ErrorList
}

// Add records mistakes, up to MaxMistakes.
func (c *Checker) Add(errs ...*field.Error) {
	c.Errors = append(c.Errors, errs[:min(len(errs), MaxMistakes-len(c.Errors))]...)
}

// addSorted records mistakes that were found in map order.
func (c *Checker) addSorted(errs field.ErrorList) {
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	c.Add(errs...)
}

// AtLeast checks a number's lower bound.
func (c *Checker) AtLeast(at *field.Path, value, least int32) {
	if value < least {
		c.Add(field.Invalid(at, value, fmt.Sprintf("must be at least %d", least)))
	}
}

// Optional checks a value, unless it is empty, by one of Kubernetes' rules for text.
func (c *Checker) Optional(at *field.Path, value string, rule func(string) []string) {
	if value == "" {
		return
	}
	for _, cause := range rule(value) {
		c.Add(field.Invalid(at, value, cause))
	}
}

// OneOf checks that a value is empty or among those allowed.
func OneOf[T ~string](c *Checker, at *field.Path, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		c.Add(field.NotSupported(at, value, allowed))
	}
}

// required checks that a value is not empty.
func (c *Checker) required(at *field.Path, value string) {
	if value == "" {
		c.Add(field.Required(at, ""))
	}
}

// unique checks that a value is present and not in seen, and adds it there.
func (c *Checker) unique(at *field.Path, value string, seen map[string]bool) {
	c.required(at, value)
	if value != "" && seen[value] {
		c.Add(field.Duplicate(at, value))
	}
	seen[value] = true
}

func (c *Checker) uniqueLabel(at *field.Path, name string, seen map[string]bool) {
	c.unique(at, name, seen)
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		c.Add(field.Invalid(at, name, "use up to 63 lower-case letters, digits and '-', with a letter or digit at each end"))
	}
}
