package quota

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// slack keeps rounding in a share from putting a queue over it.
const slack = 1e-6

// Count notes that a queue has gained a job, or with -1 lost one. Only queues that have jobs get a weighted share.
func (t *Tree) Count(leaf *Account, change int) {
	for a := leaf; a != nil; a = a.Parent {
		t.staleShare = t.staleShare || a.jobs == 0 || a.jobs+change == 0
		a.jobs += change
	}
}

// Share returns what the queue is owed of a dimension: what it deserves, or else its part, by weight, of what its
// siblings' deserved figures leave.
func (t *Tree) Share(a *Account, d int) float64 {
	if t.staleShare {
		t.staleShare = false
		for d, total := range t.total {
			t.root.share[d] = float64(min(total, t.root.limit[d]))
			t.divide(t.root, d)
		}
	}
	return a.share[d]
}

// GPUShare sums the queue's share over the pools.
func (t *Tree) GPUShare(a *Account) (sum float64) {
	for d := t.resources; d < len(t.total); d++ {
		sum += t.Share(a, d)
	}
	return sum
}

func (t *Tree) divide(parent *Account, d int) {
	left, weighted := parent.share[d], t.weighted[:0]
	for _, child := range parent.Children {
		figure, explicit := t.owed(child, d)
		child.share[d] = min(figure, t.ceiling(child, d))
		switch {
		case child.jobs == 0:
			left -= float64(child.guarantee[d])
		case explicit:
			left -= child.share[d]
		default:
			weighted = append(weighted, child)
		}
	}
	t.weighted = weighted
	t.deal(max(0, left), weighted, d)
	for _, child := range parent.Children {
		t.divide(child, d)
	}
}

// deal divides an amount among the accounts by weight. What a limit cuts off goes to the others.
func (t *Tree) deal(left float64, accounts []*Account, d int) {
	for dealt := false; !dealt; {
		var weights float64
		for _, a := range accounts {
			weights += a.weight()
		}
		each, open := left/weights, accounts[:0]
		for _, a := range accounts {
			if a.share[d] = min(each*a.weight(), t.ceiling(a, d)); a.share[d] < each*a.weight() {
				left -= a.share[d]
			} else {
				open = append(open, a)
			}
		}
		accounts, dealt = open, len(open) == len(accounts)
	}
}

func (a *Account) weight() float64 { return float64(max(1, a.Queue.Spec.Weight)) }

// ceiling is the account's own limit on a dimension, with a plain GPU limit spread over the pools by their size.
func (t *Tree) ceiling(a *Account, d int) float64 {
	most := float64(a.limit[d])
	for _, r := range t.fleet.GPUResources {
		if d >= t.resources && a.deserved[d] == unnamed && a.limit[r] < Unlimited {
			if size := t.fleet.Pools[d-t.resources].Allocatable.Get(r); size > 0 {
				most = min(most, float64(a.limit[r])*float64(size)/float64(t.total[r]))
			}
		}
	}
	return most
}

// owed returns the account's explicit figure for a dimension. Its plain figure for GPUs is spread over the pools that
// it does not name, by their size. A queue that names nothing is owed what the queues below it name, if they all do.
func (t *Tree) owed(a *Account, d int) (float64, bool) {
	if a.deserved[d] != unnamed {
		return float64(a.deserved[d]), true
	}
	if d >= t.resources {
		if r, governs := t.governing(a, d); governs {
			return float64(a.deserved[r]) * float64(t.total[d]) / float64(max(1, t.counted(a, t.total, r))), true
		}
	}
	var sum float64
	for _, child := range a.Children {
		figure, explicit := t.owed(child, d)
		if !explicit {
			return 0, false
		}
		sum += figure
	}
	return sum, len(a.Children) > 0
}

// Standing is where an account stands against what it is owed.
type Standing uint8

// The standings.
const (
	Unstated Standing = iota // it names no figure for the amount
	Within
	Beyond
)

// Standing says whether the account, with the amount added, stays within its explicit figures. An amount with GPUs
// is judged by them alone.
func (t *Tree) Standing(a *Account, amount Amount) Standing {
	standing := Unstated
	if !a.explicit {
		return standing
	}
	for d := range t.judged(amount) {
		figure, governs := t.figureFor(a, d)
		switch {
		case !governs && d >= t.resources:
			return Unstated
		case !governs:
		case t.counted(a, a.Used, figure)+t.counted(a, amount, figure) > a.deserved[figure]:
			return Beyond
		default:
			standing = Within
		}
	}
	return standing
}

// WithinShare reports whether the account, with the amount added, stays within its share, explicit or weighted.
func (t *Tree) WithinShare(a *Account, amount Amount) bool {
	if standing := t.Standing(a, amount); standing != Unstated {
		return standing == Within
	}
	for d := range t.judged(amount) {
		if float64(a.Used[d]+amount[d]) > t.Share(a, d)+slack {
			return false
		}
	}
	return true
}

// Over reports whether the account, at the given use, is over its share of something that the amount holds.
func (t *Tree) Over(a *Account, used, amount Amount) bool {
	for d := range t.judged(amount) {
		if figure, governs := t.figureFor(a, d); governs {
			if t.counted(a, used, figure) > a.deserved[figure] {
				return true
			}
		} else if float64(used[d]) > t.Share(a, d)+slack || d >= t.resources && float64(t.GPUs(used)) > t.GPUShare(a)+slack {
			return true
		}
	}
	return false
}

// BeyondDeserved reports whether the use is over an explicit figure of the account's, in something that the amount holds.
func (t *Tree) BeyondDeserved(a *Account, used, amount Amount) bool {
	for d := range t.judged(amount) {
		if figure, governs := t.figureFor(a, d); governs && t.counted(a, used, figure) > a.deserved[figure] {
			return true
		}
	}
	return false
}

func (t *Tree) figureFor(a *Account, d int) (int, bool) {
	if d >= t.resources {
		return t.governing(a, d)
	}
	return d, a.deserved[d] != unnamed
}

// GPUs sums an amount's pools.
func (t *Tree) GPUs(amount Amount) (sum int64) {
	for _, gpus := range amount[t.resources:] {
		sum += gpus
	}
	return sum
}

// judged yields the dimensions by which an amount is compared with a share: its pools if it has GPUs, and otherwise
// the resources that it holds.
func (t *Tree) judged(amount Amount) func(func(int) bool) {
	return func(yield func(int) bool) {
		from, to := t.resources, len(amount)
		if t.GPUs(amount) == 0 {
			from, to = 0, t.resources
		}
		for d := from; d < to; d++ {
			if amount[d] > 0 && d != int(framework.Pods) && !yield(d) {
				return
			}
		}
	}
}

// OverAny reports whether the account is over its share of anything.
func (t *Tree) OverAny(a *Account) bool {
	for d, used := range a.Used {
		if float64(used) > t.Share(a, d)+slack {
			return true
		}
	}
	return false
}

// Owed reports whether the account, or one above it, uses less than an explicit figure of its own.
func (t *Tree) Owed(leaf *Account) bool {
	for a := leaf; a != nil; a = a.Parent {
		for d, figure := range a.deserved {
			if figure > 0 && figure > t.counted(a, a.Used, d) {
				return true
			}
		}
	}
	return false
}

// Limited reports whether any queue has a limit or a guarantee.
func (t *Tree) Limited() bool { return len(t.limited) > 0 }

// OwedGPUs reports whether the account uses fewer GPUs than it explicitly deserves, of some model or in all.
func (t *Tree) OwedGPUs(a *Account) bool {
	for d, figure := range a.deserved {
		if figure > 0 && (d >= t.resources || t.isGPU(d)) && figure > t.counted(a, a.Used, d) {
			return true
		}
	}
	return false
}
