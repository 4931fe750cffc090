package plugin

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// evictAction carries out the plan's claims, each whole or not at all.
type evictAction struct{}

func (evictAction) Execute(ssn framework.Session) {
	for _, claim := range ssn.Claims() {
		// A claim may count on the room and the quota that those before it free.
		if !carryOut(ssn, claim) {
			return
		}
	}
}

func carryOut(ssn framework.Session, claim framework.Claim) bool {
	// Another plugin may have voted against the claimant's admission.
	if claimant := claim.Cause.Claimant; claimant != nil && claimant.Phase == framework.PhasePending {
		return false
	}
	statement := ssn.Statement()
	for _, victim := range claim.Victims {
		if victim.Status.Placed() {
			statement.Evict(victim, claim.Cause)
		}
	}
	for _, seat := range claim.Seats {
		// Backfill may have placed a best-effort pod already.
		if seat.Task.Status != framework.Pending {
			continue
		}
		if !roomComing(seat) || !ssn.Predicate(seat.Task, seat.Node).IsSuccess() {
			statement.Discard()
			return false
		}
		statement.Pipeline(seat.Task, seat.Node, true)
	}
	statement.Commit()
	return true
}

func roomComing(seat framework.Seat) bool {
	for r, need := range seat.Task.Role.Request {
		if need > 0 && need > seat.Node.FutureIdle(framework.Resource(r)) {
			return false
		}
	}
	return true
}
