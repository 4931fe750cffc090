package history

import (
	"math/bits"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

// Run times are counted in bands that double: under a minute, under 2, under 4, and so on up to 23 days.
const bands = 16

func bandOf(age framework.Seconds) int {
	return min(bands-1, bits.Len64(uint64(max(0, age)/framework.Minute)))
}

// edge returns where a band starts.
func edge(band int) float64 { return float64(int64(framework.Minute) * (1 << band >> 1)) }

// Ages counts the jobs that still run. They show that their kind runs at least so long, which finished jobs alone
// would hide: the short ones finish first.
type Ages struct {
	count [bands]int64
	// into sums how far they are into their bands.
	into [bands]framework.Seconds
}

// Add counts a running job.
func (a *Ages) Add(age framework.Seconds) {
	b := bandOf(age)
	a.count[b]++
	a.into[b] += min(max(0, age), framework.Seconds(edge(bands))) - framework.Seconds(edge(b))
}

// Curve gives the chance that a job still runs at each age. It is a life table: straight inside each band.
type Curve struct {
	// Learned is true if some job of the kind has finished.
	Learned bool
	// hazard is the chance that a job which reaches a band ends in it.
	hazard [bands]float64
	// alive is the chance at each edge, and area the mean run time that falls before it.
	alive, area [bands + 1]float64
}

// With nothing known, a job is taken to run for a few hours.
const (
	earlyBands              = 9
	earlyHazard, lateHazard = 0.125, 0.5
)

// ClusterCurve sets the curve to that of all jobs.
func (h *History) ClusterCurve(c *Curve, running *Ages) {
	var prior Curve
	for b := range prior.hazard {
		prior.hazard[b] = lateHazard
		if b < earlyBands {
			prior.hazard[b] = earlyHazard
		}
	}
	h.Curve(c, everyKind, running, &prior)
}

// Curve sets the curve to that of one kind. The prior counts as one more run, so it fills in where the kind has few.
func (h *History) Curve(c *Curve, kind Kind, running *Ages, prior *Curve) {
	var ended [bands]int32
	if runs := h.runs[kind]; runs != nil {
		ended = runs.ended
	}
	c.Learned = ended != [bands]int32{}
	var older float64 // the runs, finished or not, that have passed the band
	for b := bands - 1; b >= 0; b-- {
		reached := older + float64(ended[b]) + float64(running.into[b])/(edge(b+1)-edge(b))
		c.hazard[b] = (float64(ended[b]) + prior.hazard[b]) / (reached + 1)
		older += float64(ended[b]) + float64(running.count[b])
	}
	c.alive[0] = 1
	for b, hazard := range c.hazard {
		c.alive[b+1] = c.alive[b] * (1 - hazard)
		c.area[b+1] = c.area[b] + (c.alive[b]+c.alive[b+1])/2*(edge(b+1)-edge(b))
	}
}

// at returns the band that an age is in, how far into it that is, and the chance of running there.
func (c *Curve) at(age framework.Seconds) (band int, into, alive float64) {
	band = bandOf(age)
	into = min(float64(max(0, age)), edge(bands)) - edge(band)
	return band, into, c.alive[band] + (c.alive[band+1]-c.alive[band])*into/(edge(band+1)-edge(band))
}

// MeanUpTo returns the mean run time, with longer runs counted as if they ended at the given age.
func (c *Curve) MeanUpTo(age framework.Seconds) float64 {
	band, into, alive := c.at(age)
	return c.area[band] + (c.alive[band]+alive)/2*into
}

// Outlived returns the age that only this part of the jobs will pass which have reached the given one.
func (c *Curve) Outlived(age framework.Seconds, part float64) framework.Seconds {
	band, _, alive := c.at(age)
	for target := alive * part; band < bands; band++ {
		if c.alive[band+1] < target {
			return framework.Seconds(edge(band) + (edge(band+1)-edge(band))*(c.alive[band]-target)/(c.alive[band]-c.alive[band+1]))
		}
	}
	return max(2*age, framework.Seconds(edge(bands)))
}

// Alive returns the chance that a job still runs at an age.
func (c *Curve) Alive(age framework.Seconds) float64 {
	_, _, alive := c.at(age)
	return alive
}
