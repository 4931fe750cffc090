package stock

import (
	"cmp"
	"time"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

const slaKey = "sla-waiting-time"

// sla orders jobs by when their allowed wait runs out, and votes for those whose wait has.
type sla struct {
	opener
	// allowance is for jobs that name none, or 0.
	allowance time.Duration
}

func newSLA(s setup) framework.Plugin {
	text := s.text(slaKey)
	p := &sla{allowance: parseAllowance(text)}
	if text != "" && p.allowance == 0 {
		s.notes[slaKey] = "is not a positive time such as 1h30m, so Volcano ignores it; assumed no limit"
	}
	order := func(a, b *framework.Job) int { return cmp.Compare(p.due(a), p.due(b)) }
	vote := func(job *framework.Job) framework.Vote {
		if p.due(job) <= s.ssn.Now() {
			return framework.Permit
		}
		return framework.Abstain
	}
	p.opener = func(ssn framework.Session) {
		for _, jobs := range [...][]*framework.Job{s.ssn.Unadmitted(), s.ssn.Wanting()} {
			for _, job := range jobs {
				if due := p.due(job); due > ssn.Now() {
					ssn.WakeAt(due)
				}
			}
		}
		ssn.AddJobOrderFn(order)
		ssn.AddJobEnqueueableFn(vote)
		ssn.AddJobPipelinedFn(vote)
	}
	return p
}

// due returns the first second at which the job has waited as long as it may, or framework.Forever.
func (p *sla) due(job *framework.Job) framework.Seconds {
	allowance := cmp.Or(parseAllowance(job.Annotations["volcano.sh/"+slaKey]), parseAllowance(job.Annotations[slaKey]), p.allowance)
	if allowance == 0 {
		return framework.Forever
	}
	return job.Created + framework.Seconds((allowance-1)/time.Second) + 1
}

// parseAllowance returns 0 for anything but a positive time.
func parseAllowance(text string) time.Duration {
	if text == "" {
		return 0
	}
	allowance, _ := time.ParseDuration(text)
	return max(0, allowance)
}
