package framework

import "math"

// Seconds is a length of time, or a moment on the host's clock: Unix time in a cluster, and the time since the
// scenario began in the simulator.
type Seconds int64

// Lengths of time.
const (
	Minute Seconds = 60
	Hour           = 60 * Minute
	Day            = 24 * Hour
)

// Forever is later than any moment. Adding a length of time to it does not overflow.
const Forever Seconds = math.MaxInt64 / 4
