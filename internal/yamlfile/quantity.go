package yamlfile

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gpuqueue/gpuqueue/internal/suggest"
)

// maxQuantityLength and hugeExponent keep out the quantities that take long to parse.
const maxQuantityLength = 64

var (
	hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
	looseBytes   = regexp.MustCompile(`(?i)^([\d.]+) ?([kmgtp])i?b?$`)
)

// ParseQuantity reads a Kubernetes quantity. Its error says how to write one.
func ParseQuantity(text string) (resource.Quantity, error) {
	if len(text) <= maxQuantityLength && !hugeExponent.MatchString(text) && strings.ContainsAny(text, "0123456789") {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			return quantity, nil
		}
	}
	remedy := "write it like 8, 500m or 64Gi"
	if parts := looseBytes.FindStringSubmatch(text); parts != nil {
		remedy = fmt.Sprintf("did you mean %s?", suggest.Quote(parts[1]+strings.ToUpper(parts[2])+"i"))
	}
	return resource.Quantity{}, fmt.Errorf("%s is not a quantity; %s", suggest.Quote(text), remedy)
}
