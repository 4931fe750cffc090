package session

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// Unadmitted returns the jobs that were Pending when the session opened.
func (s *Session) Unadmitted() []*framework.Job { return s.sets[unadmitted] }

// Wanting returns the jobs that had Pending tasks when the session opened.
func (s *Session) Wanting() []*framework.Job { return s.sets[wanting] }

// Admissible appends to jobs the Pending jobs that stand any chance of admission.
func (s *Session) Admissible(jobs []*Job) []*Job {
	s.listings++
	if !s.NoShortcuts {
		if shortlist, ok := s.AdmissionShortlist(); ok {
			return s.collect(s.collect(jobs, shortlist, unadmitted), s.sets[unvoted], unadmitted)
		}
	}
	return s.collect(jobs, s.sets[unadmitted], unadmitted)
}

// Placeable appends to jobs the valid, admitted jobs with Pending tasks that stand any chance of a node.
func (s *Session) Placeable(jobs []*Job) []*Job {
	if len(s.sets[wanting]) > 0 && !s.NoShortcuts {
		if shortlist, ok := s.PlacementShortlist(); ok {
			s.listings++
			return s.collect(jobs, shortlist, wanting)
		}
	}
	return s.Claimants(jobs)
}

// Claimants appends to jobs all the valid, admitted jobs with Pending tasks.
func (s *Session) Claimants(jobs []*Job) []*Job {
	s.listings++
	return s.collect(jobs, s.sets[wanting], wanting)
}

// collect appends those of from that belong in a set as things stand now, and that this listing has not seen.
func (s *Session) collect(jobs []*Job, from []*framework.Job, kind int) []*Job {
	for _, candidate := range from {
		job := s.Of(candidate)
		if job == nil || &job.Job != candidate || job.gone || job.seen == s.listings {
			continue
		}
		job.seen = s.listings
		pending := job.Phase == framework.PhasePending
		if kind == unadmitted && pending || kind == wanting && !pending && job.All[framework.Pending] > 0 && s.JobValid(candidate) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
