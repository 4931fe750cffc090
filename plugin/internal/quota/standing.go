package quota

import (
	"slices"

	"github.com/gpuqueue/gpuqueue/plugin/internal/capacity"
)

// Standing is where an account would stand against what it explicitly deserves.
type Standing uint8

// The standings.
const (
	Unstated Standing = iota // it names no figure for what the job uses
	Within
	Beyond
)

// StandingWith says where the account would stand if it used so much, and a gang started too. A gang with GPUs is judged
// by them alone.
func (t *Tree) StandingWith(a *Account, used Amount, need *capacity.Need) Standing {
	standing, gpus := Unstated, need.Largest().Pod.HasGPUs()
	var covered float64 // the part of the gang's GPUs for which its figures have room
	for _, figure := range a.Deserved {
		measure := t.Measures[figure.Dim]
		var most int64
		for want := range need.Mixes[0].Wants {
			_, each := measure.Range(want.Pod)
			most += each * int64(want.Count)
		}
		switch left := figure.Amount - used[figure.Dim]; {
		case most == 0 || measure.CountsGPUs() != gpus && !t.StandsForGPUs(a, measure, need):
		case measure.CountsGPUs():
			standing, covered = Beyond, covered+float64(max(0, left))/float64(most)
		case most > left:
			return Beyond
		default:
			standing = Within
		}
	}
	if covered >= 1 {
		return Within
	}
	return standing
}

// OwesBesideGPUs reports whether a gang would stay within some figure of its queue, or of one above it, that is not for GPUs.
func (t *Tree) OwesBesideGPUs(leaf *Account, need *capacity.Need) bool {
	for a := leaf; t.Explicit && a.Parent != nil; a = a.Parent {
		if slices.ContainsFunc(a.Deserved, func(f Figure) bool { return !t.Measures[f.Dim].CountsGPUs() && t.HasRoomUnder(a, f, need) }) {
			return true
		}
	}
	return false
}

// HasRoomUnder reports whether an account would stay within one of its figures if a gang started.
func (t *Tree) HasRoomUnder(a *Account, f Figure, need *capacity.Need) bool {
	return a.Used[f.Dim]+need.Mixes[0].Least(t.Measures[f.Dim]) <= f.Amount
}

// StandsForGPUs reports whether a gang is judged by a resource that counts its shared cards or DRA devices, as it is where the
// account deserves no figure of the GPUs that it could get.
func (t *Tree) StandsForGPUs(a *Account, measure *capacity.Measure, need *capacity.Need) bool {
	counts := func(m *capacity.Measure) bool {
		_, most := m.Range(need.Largest().Pod)
		return most > 0
	}
	return measure.CountsDevices() && counts(measure) &&
		!slices.ContainsFunc(a.Deserved, func(f Figure) bool { return t.Measures[f.Dim].CountsGPUs() && counts(t.Measures[f.Dim]) })
}

// FullyEntitled is the highest entitlement.
const FullyEntitled = 3

// Entitlement ranks a gang's claim on what queues explicitly deserve. The highest queue above it that names a figure counts
// for 2 if it would stay within that, and the lowest for 1.
func (t *Tree) Entitlement(leaf *Account, need *capacity.Need) int {
	if !t.Explicit {
		return 0
	}
	lowest, highest := Unstated, Unstated
	for a := leaf; a.Parent != nil; a = a.Parent {
		if standing := t.StandingWith(a, a.Used, need); standing != Unstated {
			if highest = standing; lowest == Unstated {
				lowest = standing
			}
		}
	}
	rank := 0
	if highest == Within {
		rank += 2
	}
	if lowest == Within {
		rank++
	}
	return rank
}

// Guaranteed reports whether a gang would lie within the unused guarantee of its queue, or of one above it.
func (t *Tree) Guaranteed(leaf *Account, need *capacity.Need) bool {
	for a := leaf; a != nil && len(t.guaranteed) > 0; a = a.Parent {
		for _, g := range a.guarantees {
			measure := t.Measures[g.Dim]
			if least := need.Mixes[0].Least(measure); least > 0 && (measure.CountsGPUs() == (need.GPUs > 0) || measure.CountsDevices()) && a.Used[g.Dim]+least <= g.Amount {
				return true
			}
		}
	}
	return false
}

// OwedGPUs appends how many more GPUs the account may take and stay within its explicit figures. It gets none of those
// for which it has no figure.
func (t *Tree) OwedGPUs(budget []capacity.Figure, a *Account) []capacity.Figure {
	for _, figure := range a.Deserved {
		if measure := t.Measures[figure.Dim]; measure.CountsGPUs() {
			budget = append(budget, capacity.Figure{Measure: measure, Amount: figure.Amount - a.Used[figure.Dim]})
		}
	}
	if a.uncovered != nil {
		budget = append(budget, capacity.Figure{Measure: a.uncovered})
	}
	return budget
}

// DeservesByModel reports whether what the account deserves depends on the model that a job lands on.
func (t *Tree) DeservesByModel(a *Account) bool {
	figures := 0
	for _, figure := range a.Deserved {
		if t.Measures[figure.Dim].CountsGPUs() {
			figures++
		}
	}
	return figures > 1 || a.uncovered != nil
}

// Holding says where the account stands, at the given use, in the measures that count the pods and that matter. It is
// Beyond if it is over any of those figures.
func (t *Tree) Holding(a *Account, used Amount, pods []capacity.Placement, matters func(*capacity.Measure) bool) Standing {
	standing := Unstated
	for _, figure := range a.Deserved {
		if measure := t.Measures[figure.Dim]; matters(measure) && measure.Sum(pods) > 0 {
			if used[figure.Dim] > figure.Amount {
				return Beyond
			}
			standing = Within
		}
	}
	return standing
}

// OverShare reports whether the account is over its share, explicit or weighted, of a model that the pods are on.
func (t *Tree) OverShare(a *Account, pods []capacity.Placement) bool {
	const slack = 1e-6 // keeps rounding from putting a queue over
	for _, p := range pods {
		if model := t.cluster.Nodes[p.Node].Model; p.Pod.HasGPUs() && capacity.GPUs(a.Used[model]).Cards() > t.Share(a, model)+slack {
			return true
		}
	}
	return false
}

// ShareLeft appends how many more GPUs of each model the account may take and stay within its share.
func (t *Tree) ShareLeft(budget []capacity.Figure, a *Account) []capacity.Figure {
	for model := range t.cluster.Models {
		budget = append(budget, capacity.Figure{Measure: t.Measures[model], Amount: int64(t.Share(a, model)*float64(capacity.Card)+0.5) - a.Used[model]})
	}
	return budget
}
