package history

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gpuqueue/gpuqueue/plugin/framework"
)

func TestPastUseHalvesInAHalfLife(t *testing.T) {
	m := New(framework.Day).Meter("q", "", 0)
	m.Add(8000, 0)
	m.Add(-8000, 30*framework.Day)
	for days, want := range []float64{8000, 4000, 2000} {
		if got := m.Past(framework.Seconds(30+days) * framework.Day); math.Abs(got-want) > 1 {
			t.Errorf("after %d idle days: got %.1f, want %.0f", days, got, want)
		}
	}
}

func TestAMeterReadsTheSameHoweverOftenItIsAsked(t *testing.T) {
	random, h := rand.New(rand.NewPCG(1, 1)), New(6*framework.Hour)
	often, seldom := h.Meter("often", "", 0), h.Meter("seldom", "", 0)
	var now framework.Seconds
	for range 200 {
		for until := now + framework.Seconds(random.Int64N(1<<random.IntN(21))); now < until; now = min(until, now+77) {
			often.Past(now)
		}
		change := random.Int64N(64_000) - often.Load()
		often.Add(change, now)
		seldom.Add(change, now)
		if a, b := often.Past(now), seldom.Past(now); a != b {
			t.Fatalf("at %d: %v when asked often, and %v when asked seldom", now, a, b)
		}
	}
}

func TestRunningJobsLengthenTheGuess(t *testing.T) {
	h, kind := New(framework.Day), KindOf("q", "u", 8, 1000, 0)
	for range 20 {
		h.Record(kind, 5*framework.Minute, 0)
	}
	var cluster, finished, all Curve
	var none, running Ages
	for range 20 {
		running.Add(10 * framework.Hour)
	}
	h.ClusterCurve(&cluster, &none)
	h.Curve(&finished, kind, &none, &cluster)
	h.Curve(&all, kind, &running, &cluster)
	if got := finished.Alive(framework.Hour); got > 0.05 {
		t.Errorf("every job ended in minutes, and yet %.2f are to pass an hour", got)
	}
	if got := all.Alive(framework.Hour); math.Abs(got-0.5) > 0.05 {
		t.Errorf("half of the jobs have passed an hour, and %.2f are to", got)
	}
}
