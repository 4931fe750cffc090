package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
	"github.com/gpuqueue/gpuqueue/sim/internal/stock"
)

// explain says why a job is not at work, as of the last session. A plugin's own account comes first.
func (e *Engine) explain(j *job) framework.Decision {
	decision := e.decide(j)
	if decision.Reason == framework.ReasonNever && !strings.HasPrefix(decision.Message, "never") {
		decision.Message = "never: " + decision.Message
	}
	return decision
}

func (e *Engine) decide(j *job) framework.Decision {
	if j.group == nil {
		return framework.Decision{Reason: framework.ReasonEvicting, Message: "the pods of its last attempt are still leaving"}
	}
	if explainer := e.ssn.Explainer(); explainer != nil {
		if decision, ok := explainer.Explain(&j.group.Job); ok && decision.Reason != framework.ReasonAdmitted {
			return decision
		}
	}
	decision := framework.Decision{Admitted: j.group.Phase != framework.PhasePending}
	room := e.roomFor(j.group.Shape)
	refuser, refused := e.ssn.Refuser(j.group)
	if refused {
		decision.Reason, decision.Message = framework.ReasonLimit, "refused by plugin "+refuser.Name
		if plugin, ok := refuser.Plugin.(stock.Refuser); ok {
			reason, message := plugin.Refusal(j.group)
			decision.Reason, decision.Message = reason, message+" ("+refuser.Name+")"
		}
	}
	switch {
	case room.Reason == framework.ReasonNever:
		return room
	case !decision.Admitted && !refused:
		decision.Reason, decision.Message = framework.ReasonBackOff, "it is not admitted yet"
	case !decision.Admitted:
	case len(j.group.Tasks) == 0 || j.group.Admitted == e.ssn.Now():
		decision.Reason, decision.Message = framework.ReasonAdmitted, "it is admitted, and its pods come next"
	case room.Reason != "":
		decision.Reason, decision.Message = room.Reason, room.Message
	case !refused:
		decision.Reason, decision.Message = framework.ReasonFragments, "there is room for each of its roles, but the scheduler placed no whole gang in it"
	}
	return decision
}

// roomCache remembers which nodes pods accept, until nodes are added, and what room there is, until it is stale.
type roomCache struct {
	accepted map[string]acceptance
	byShape  map[*framework.Shape]framework.Decision
	stale    bool
}

// acceptance is the nodes that some constraints accept, and their GPU models.
type acceptance struct {
	nodes  []*framework.Node
	models []int
}

func (e *Engine) accepted(constraints *framework.Constraints) acceptance {
	a, known := e.room.accepted[constraints.Key()]
	if known {
		return a
	}
	for _, node := range e.ssn.Nodes() {
		if !constraints.Selects(node) || !constraints.Tolerates(node) {
			continue
		}
		a.nodes = append(a.nodes, node)
		if model := e.books.modelOf[e.machines[node.Index].group]; model >= 0 && !slices.Contains(a.models, model) {
			a.models = append(a.models, model)
		}
	}
	if e.room.accepted == nil {
		e.room.accepted = map[string]acceptance{}
	}
	e.room.accepted[constraints.Key()] = a
	return a
}

// roomFor says what the nodes lack for a shape's minimum. The reason is empty if each role, taken alone, has room.
func (e *Engine) roomFor(shape *framework.Shape) framework.Decision {
	if e.room.stale || e.room.byShape == nil {
		e.room.byShape, e.room.stale = map[*framework.Shape]framework.Decision{}, false
	}
	decision, known := e.room.byShape[shape]
	if known {
		return decision
	}
	if lack, _ := e.lack(shape, e.whenEmpty); lack != "" {
		decision = framework.Decision{Reason: framework.ReasonNever, Message: lack + " even when they are empty"}
	} else if lack, enoughGPUs := e.lack(shape, idleNow); lack != "" {
		decision = framework.Decision{Reason: framework.ReasonFull, Message: lack}
		if enoughGPUs {
			decision.Reason = framework.ReasonFragments
		}
	}
	e.room.byShape[shape] = decision
	return decision
}

func (e *Engine) whenEmpty(node *framework.Node, i framework.Resource) int64 {
	return node.Allocatable.Get(i) - e.scenario.NodeGroups[e.machines[node.Index].group].Foreign.Get(i)
}

func idleNow(node *framework.Node, i framework.Resource) int64 {
	if node.Unschedulable {
		return 0
	}
	return node.Idle(i)
}

// lack describes the first way in which a shape's minimum does not go into some room, or returns "". It also reports
// whether the room has enough GPUs for that part in all.
func (e *Engine) lack(shape *framework.Shape, room func(*framework.Node, framework.Resource) int64) (string, bool) {
	minimums, total := 0, 0
	for _, role := range shape.Roles {
		minimums += role.Min
	}
	for _, role := range shape.Roles {
		nodes, need := e.accepted(role.Constraints).nodes, 0
		if len(shape.Roles) == 1 {
			need = shape.MinAvailable
		} else if minimums <= shape.MinAvailable {
			need = role.Min
		}
		var fit, gpus int64
		for _, node := range nodes {
			here := min(seats(role.Request, func(i framework.Resource) int64 { return room(node, i) }), int64(role.Replicas))
			if role.OnePerNode {
				here = min(here, 1)
			}
			fit += here
			for _, kind := range e.scenario.GPUs {
				gpus += room(node, kind)
			}
		}
		if total += int(min(fit, int64(role.Replicas))); fit < int64(need) {
			each := e.gpus(role.Request)
			return fmt.Sprintf("needs %s of %s; the nodes that it accepts (%d, with %d GPUs free in all) have room for %d",
				plural(need, "pod"), e.describe(role.Request), len(nodes), gpus, fit), each > 0 && gpus >= each*int64(need)
		}
	}
	if total < shape.MinAvailable {
		return fmt.Sprintf("needs %s; the nodes that it accepts have room for %d", plural(shape.MinAvailable, "pod"), total), false
	}
	return "", false
}

// seats returns how many pods with a request go into some room.
func seats(request framework.Resources, room func(framework.Resource) int64) int64 {
	count := int64(math.MaxInt32)
	for i, amount := range request {
		if amount > 0 {
			count = min(count, max(0, room(framework.Resource(i)))/amount)
		}
	}
	return count
}

func (e *Engine) describe(request framework.Resources) string {
	parts := []string{fmt.Sprintf("%g CPU, %.4gGi", float64(request.Get(framework.CPU))/1000, float64(request.Get(framework.Memory))/(1<<30))}
	for i := framework.Pods + 1; int(i) < len(request); i++ {
		if request[i] > 0 {
			parts = slices.Insert(parts, len(parts)-1, fmt.Sprintf("%d %s", request[i], e.scenario.Resources.Name(i)))
		}
	}
	return strings.Join(parts, ", ")
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
