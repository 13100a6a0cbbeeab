package tracing

import (
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A sawtooth follows the size of the heap.
type sawtooth struct {
	// low and high are since the last collection ended.
	low, high          int64
	teeth, collections int64
	troughs, peaks     float64
	isWhole            bool // this tooth began at a collection

	points []result.HeapPoint
	step   time.Duration
}

const maxPoints = 512

func (s *sawtooth) add(at time.Duration, size int64) {
	if s.high = max(s.high, size); s.low == 0 || size < s.low {
		s.low = size
	}
	s.step = max(s.step, 50*time.Microsecond)
	for at/s.step >= maxPoints {
		s.step *= 2
		finer := s.points
		s.points = finer[:0]
		for _, p := range finer {
			s.plot(p)
		}
	}
	s.plot(result.HeapPoint{At: at, Low: size, High: size, Collections: s.collections})
}

func (s *sawtooth) plot(p result.HeapPoint) {
	if p.At -= p.At % s.step; len(s.points) == 0 || s.points[len(s.points)-1].At != p.At {
		s.points = append(s.points, p)
		return
	}
	last := &s.points[len(s.points)-1]
	last.Low, last.High, last.Collections = min(last.Low, p.Low), max(last.High, p.High), p.Collections
}

// collected ends a tooth.
func (s *sawtooth) collected() {
	if s.isWhole && s.high > 0 {
		s.teeth, s.troughs, s.peaks = s.teeth+1, s.troughs+float64(s.low), s.peaks+float64(s.high)
	}
	s.low, s.high, s.isWhole, s.collections = 0, 0, true, s.collections+1
}

func (s *sawtooth) mean() (trough, peak int64) {
	if s.teeth == 0 {
		return 0, 0
	}
	return int64(s.troughs / float64(s.teeth)), int64(s.peaks / float64(s.teeth))
}
