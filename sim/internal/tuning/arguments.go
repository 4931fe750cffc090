package tuning

// arguments lists the plugin's arguments that are searched. Each may also stay as it is written, or take its default.
var arguments = []struct {
	name   string
	values []string
}{
	{"lending", []string{"1", "0.1", "2.5"}},
	{"holdAfter", []string{"1h", "6h"}},
	{"halfLife", []string{"4h", "7d"}},
	{"minRunTime", []string{"1h", "2m"}},
	{"reclaimShare", []string{"true"}},
	{"evictBorrowers", []string{"true"}},
	{"maxMoves", []string{"2"}},
}
