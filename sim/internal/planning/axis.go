package planning

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxValues is the most values on one axis.
const maxValues = 100_000

// dashed matches a range as it is written in prose.
var dashed = regexp.MustCompile(`^\d+-\d+$`)

// Axis is a field of the scenario and the values that a plan may give it.
type Axis struct {
	Path   string
	Values []string
	// Range is true for evenly spaced numbers, and false for a list, whose order means nothing.
	Range bool
}

// ParseAxis reads "PATH=FROM..TO", "PATH=FROM..TO:STEP" or "PATH=A,B,C".
func ParseAxis(text string) (Axis, error) {
	path, values, _ := strings.Cut(text, "=")
	path, values = strings.TrimSpace(path), strings.TrimSpace(values)
	if path == "" || values == "" {
		return Axis{}, fmt.Errorf("--vary %q: write a path and its values, such as nodes.h100.count=4..64 or scheduler=default,gpuqueue", text)
	}
	if dashed.MatchString(values) {
		return Axis{}, fmt.Errorf("--vary %q: write a range with two dots, as in %s", text, strings.Replace(values, "-", "..", 1))
	}
	from, rest, isRange := strings.Cut(values, "..")
	if !isRange || strings.HasPrefix(rest, "/") { // ../tuned.conf is a file
		list := strings.Split(values, ",")
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
		if slices.Contains(list, "") {
			return Axis{}, fmt.Errorf("--vary %q: a value is empty; remove the spare comma", text)
		}
		return Axis{Path: path, Values: list}, nil
	}
	to, step, stepped := strings.Cut(rest, ":")
	if !stepped {
		step = "1"
	}
	steps, err := between(from, to, step, stepped)
	if err != nil {
		return Axis{}, fmt.Errorf("--vary %q: %w", text, err)
	}
	return Axis{Path: path, Values: steps, Range: true}, nil
}

func between(fromText, toText, stepText string, stepped bool) ([]string, error) {
	var numbers [3]float64
	for i, text := range []string{fromText, toText, stepText} {
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(n) || math.Abs(n) > 1e12 || strings.HasPrefix(text, ".") && i == 1 {
			return nil, fmt.Errorf("%q is not a plain number; write a range such as 4..64 or 4..64:2, or list values with commas", text)
		}
		if !stepped && n != math.Trunc(n) {
			return nil, fmt.Errorf("a range of fractions needs a step, such as %s..%s:0.1", fromText, toText)
		}
		numbers[i] = n
	}
	from, to, step := numbers[0], numbers[1], numbers[2]
	if step <= 0 {
		return nil, fmt.Errorf("the step must be more than 0")
	}
	const rounding = 1e-9
	steps := math.Abs(to-from)/step + rounding
	if steps >= maxValues {
		return nil, fmt.Errorf("more than %d values; narrow the range or give a step, as in %s..%s:100", maxValues, fromText, toText)
	}
	values := make([]string, int(steps)+1)
	for i := range values {
		value := from + math.Copysign(step, to-from)*float64(i)
		if value != math.Trunc(value) {
			value = math.Round(value*1e9)/1e9 + 0 // adding 0 turns -0 into 0
		}
		values[i] = strconv.FormatFloat(value, 'f', -1, 64)
	}
	return values, nil
}
