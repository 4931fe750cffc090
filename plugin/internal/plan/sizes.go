package plan

// maxSize is the number of GPUs from which all jobs count as one size, and maxCounted the number of jobs at which all
// counts are halved, so that old habits fade.
const (
	maxSize    = 1024
	maxCounted = 1 << 14
)

// sizes tells how rare jobs of each size are on this cluster. What is large differs a hundredfold between clusters.
type sizes struct {
	seen [maxSize + 1]int
	// atLeast counts the jobs with each number of GPUs or more, as of the last survey.
	atLeast [maxSize + 1]int
}

func (s *sizes) count(gpus int64) {
	if gpus > 0 {
		s.seen[min(gpus, maxSize)]++
	}
}

func (s *sizes) survey() {
	sum, fade := 0, s.atLeast[0] >= maxCounted
	for gpus := maxSize; gpus >= 0; gpus-- {
		if fade {
			s.seen[gpus] /= 2
		}
		sum += s.seen[gpus]
		s.atLeast[gpus] = sum
	}
}

// rarity returns the part of the jobs with GPUs that have at least so many.
func (s *sizes) rarity(gpus int64) float64 {
	return float64(s.atLeast[min(gpus, maxSize)]+1) / float64(s.atLeast[0]+1)
}

// few reports whether only a handful of jobs have been so large, which a short history may not show as rare.
func (s *sizes) few(gpus int64) bool { return s.atLeast[min(gpus, maxSize)] <= 4 }
