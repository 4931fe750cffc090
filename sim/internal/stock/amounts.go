package stock

import (
	"fmt"
	"math"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// amounts are resources as Volcano's quota plugins count them: in floats, with GPUs and the like in thousandths. The
// same units give the same rounding, which decides whether a third of 24 GPUs holds a pod of 8.
type amounts []float64

// epsilon is the difference that Volcano takes for none.
const epsilon = 0.1

// scaled converts a quantity of the resource at position i.
func scaled(i int, amount int64) float64 {
	if framework.Resource(i) > framework.Pods {
		return float64(amount) * 1000
	}
	return float64(amount)
}

func (a amounts) add(r framework.Resources, sign float64) {
	for i, amount := range r {
		a[i] += sign * scaled(i, amount)
	}
}

// fits reports whether a is no more than b in anything.
func (a amounts) fits(b amounts) bool {
	for i := range a {
		if a[i] >= b[i]+epsilon {
			return false
		}
	}
	return true
}

// empty reports whether a has nothing but pod slots.
func (a amounts) empty() bool {
	for i := range a {
		if framework.Resource(i) != framework.Pods && a[i] >= epsilon {
			return false
		}
	}
	return true
}

// asks reports whether a quota has to look at position i of a request. None looks at pod slots.
func asks(request framework.Resources, i int) bool {
	return request[i] > 0 && framework.Resource(i) != framework.Pods
}

// excess returns the last resource in which used and the request together are over a limit, or -1.
func excess(used amounts, request framework.Resources, limit amounts) int {
	for i := len(request) - 1; i >= 0; i-- {
		if asks(request, i) && used[i]+scaled(i, request[i]) > limit[i] {
			return i
		}
	}
	return -1
}

// fromSpec converts a field of a Queue, with absent for what it does not name. Volcano cannot tell a CPU or memory
// of zero from one that is not named.
func fromSpec(names *framework.ResourceNames, list corev1.ResourceList, absent float64) amounts {
	a := make(amounts, names.Len())
	for i := range a {
		resource := framework.Resource(i)
		quantity, named := list[names.Name(resource)]
		if a[i] = scaled(i, framework.Amount(resource, quantity)); !named || a[i] == 0 && resource <= framework.Memory {
			a[i] = absent
		}
	}
	return a
}

// show writes an amount of the resource at position i for people.
func show(i int, amount float64) string {
	unit, suffix := 1000.0, ""
	if framework.Resource(i) == framework.Memory {
		unit, suffix = 1<<30, "Gi"
	}
	return strconv.FormatFloat(math.Round(amount/unit*100)/100, 'f', -1, 64) + suffix
}

// shortfall describes a request that does not go into what is left of a limit.
func shortfall(names *framework.ResourceNames, i int, request framework.Resources, used, limit float64) string {
	return fmt.Sprintf("%s %s, of which %s is taken, and the job needs %s",
		show(i, limit), names.Name(framework.Resource(i)), show(i, used), show(i, scaled(i, request[i])))
}
