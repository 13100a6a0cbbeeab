package leaks

import (
	"math"
	"slices"
)

// A course is where a series is going.
type course int

const (
	level   course = iota // it never grew, or has stopped
	unclear               // it grows ever more slowly, or stopped only just now
	growing
)

// A trend is what a series of amounts shows.
type trend struct {
	course
	perSecond float64
	lately    float64 // its growth in the second half
	jitter    float64
	// isSlowing means that each quarter has added clearly less than the one before.
	isSlowing bool
}

// A scale says what counts as growth in a series.
type scale struct {
	floor float64 // less than this is none
	// quantum is the amount that one sample of a profile stands for, or 0 if all is counted.
	quantum float64
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// leastPoints is how many amounts it takes to tell a trend.
const leastPoints = 8

// trendOf compares the medians of a series' four quarters. A leak rises from each
// to the next, and at the end about as fast as before. A cache rises ever less.
func trendOf(seconds, amounts []float64, s scale) trend {
	n := len(amounts)
	var at, amount [4]float64
	for q := range amount {
		at[q], amount[q] = median(seconds[q*n/4:(q+1)*n/4]), median(amounts[q*n/4:(q+1)*n/4])
	}
	slope := func(from, to int) float64 { return (amount[to] - amount[from]) / (at[to] - at[from]) }
	steps := stepsOf(amounts)
	t := trend{perSecond: slope(0, 3), lately: amount[3] - median(amounts[n*3/8:n*5/8])}
	growth, jitter := amount[3]-amount[0], jitterOf(steps)
	if t.jitter = jitter; growth < max(s.floor, 4*jitter) {
		if growth >= s.floor/2 && slices.IsSorted(amounts) && min(slope(0, 1), slope(1, 2), slope(2, 3)) > t.perSecond/3 {
			t.course = unclear // a slow leak would look so
		}
		return t
	}
	t.isSlowing = slope(1, 2) < 0.94*slope(0, 1) && slope(2, 3) < 0.94*slope(1, 2) && slope(2, 3) < 0.78*slope(0, 1) && jitterOf(stepsOf(steps)) < growth/100
	// The last few points, which a median of the last quarter would not yet show.
	tail := max(3, n/5)
	tailSlope := (median(amounts[n-2:]) - median(amounts[n-tail-1:n-tail+1])) / (median(seconds[n-2:]) - median(seconds[n-tail-1:n-tail+1]))
	chance := func(span float64) float64 { return 2 * (math.Sqrt(t.perSecond*span*s.quantum) + jitter) / span }
	lastSpan, lastRise := at[3]-at[2], amount[3]-amount[2]
	keepsPace := slope(2, 3)+chance(lastSpan) >= 0.75*slope(0, 2) && tailSlope+chance(seconds[n-1]-seconds[n-tail]) >= 0.4*t.perSecond
	// A slice or a map grows in ever larger jumps, with nothing in between.
	inJumps := slices.Max(steps) > 0.2*growth && median(steps) < 0.2*growth/float64(n)
	none := max(0.03*growth, 2*jitter)
	switch risesThroughout := min(slope(0, 1), slope(1, 2), slope(2, 3)) > 0.15*t.perSecond; {
	case risesThroughout && keepsPace && !t.isSlowing, inJumps && jumpsGrow(steps, max(0.03*growth, 8*jitter)):
		t.course = growing
	case t.lately > none && (inJumps || lastRise > none), amounts[n-1]-amount[3] > max(0.2*growth, 8*jitter):
		t.course = unclear
	}
	return t
}

func stepsOf(values []float64) []float64 {
	steps := make([]float64, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
	}
	return steps
}

// jitterOf returns how much the steps of a series scatter, as a standard deviation that outliers do not sway.
func jitterOf(steps []float64) float64 {
	typical, deviations := median(steps), make([]float64, len(steps))
	for i, step := range steps {
		deviations[i] = math.Abs(step - typical)
	}
	return 1.48 * median(deviations) / math.Sqrt2
}

// jumpsGrow reports whether a series has jumped at least three times, by more each time, and lately.
func jumpsGrow(steps []float64, leastJump float64) bool {
	var jumps []float64
	last := -2
	for i, step := range steps {
		switch {
		case step < leastJump:
			continue
		case i == last+1: // one jump that fell across two points
			jumps[len(jumps)-1] += step
		default:
			jumps = append(jumps, step)
		}
		last = i
	}
	n := len(jumps)
	if n > 3 && last == len(steps)-1 && jumps[n-1] < jumps[n-2] {
		n-- // the run ended in the middle of it
	}
	return n >= 3 && slices.IsSorted(jumps[n-3:n]) && jumps[n-1] > 1.3*jumps[n-3] && jumps[n-1] < 8*jumps[n-3] && last >= len(steps)*2/5
}
