package load

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Rate is requests a second, moving evenly from one figure to another.
type Rate struct{ From, To float64 }

const maxRate = 1e9

// IsFixed reports whether r sets a pace.
func (r Rate) IsFixed() bool { return r != Rate{} }

// IsRamp reports whether r changes.
func (r Rate) IsRamp() bool { return r.From != r.To }

// ParseRate reads "1000", "50/100ms", "600/m" or a ramp, "100..5000". A unit after a ramp is that of both ends.
func ParseRate(text string) (Rate, error) {
	if text == "infinity" {
		return Rate{}, nil
	}
	from, to, isRamp := strings.Cut(text, "..")
	if !isRamp {
		to = from
	} else if _, unit, ok := strings.Cut(to, "/"); ok && !strings.Contains(from, "/") {
		from += "/" + unit
	}
	r := Rate{perSecond(from), perSecond(to)}
	if !(min(r.From, r.To) >= 0 && max(r.From, r.To) <= maxRate) {
		return Rate{}, errors.New("write requests a second, up to a billion, such as 1000, 50/100ms or the ramp 100..5000")
	}
	return r, nil
}

// perSecond returns NaN for what is not a rate.
func perSecond(text string) float64 {
	count, unit, hasUnit := strings.Cut(strings.TrimSpace(text), "/")
	if !hasUnit {
		unit = "s"
	}
	if strings.IndexAny(unit, ".0123456789") != 0 {
		unit = "1" + unit
	}
	n, err := strconv.ParseFloat(count, 64)
	period, unitErr := time.ParseDuration(unit)
	if err != nil || unitErr != nil || period <= 0 {
		return math.NaN()
	}
	return n / period.Seconds()
}

func (r Rate) String() string {
	text := strconv.FormatFloat(r.From, 'f', -1, 64)
	if r.IsRamp() {
		text += ".." + strconv.FormatFloat(r.To, 'f', -1, 64)
	}
	return text
}

// tick is the least time between two wakings. At a higher rate, requests fall
// due in groups: waking for each would double the generator's CPU.
const tick = 250 * time.Microsecond

// A Turn is one of several generators that share a load: it sends request Index, and every Of-th after. The zero Turn sends all.
type Turn struct{ Index, Of int64 }

// Part returns how many of a load's first n are the turn's.
func (t Turn) Part(n int64) int64 {
	of := max(t.Of, 1)
	return (n + of - 1 - t.Index) / of
}

// A pace says when each request is due, as a pure function of its number.
// After the span of a ramp, it holds the last rate.
type pace struct {
	sweeps bool // see Options.Sweeps
	Rate
	slope float64
	span  float64 // in seconds
	turn  Turn
}

func newPace(r Rate, span time.Duration) pace {
	if !r.IsRamp() {
		return pace{Rate: r}
	}
	return pace{Rate: r, slope: (r.To - r.From) / span.Seconds(), span: span.Seconds()}
}

func (p pace) inRamp() float64 { return (p.From + p.To) / 2 * p.span }

func (p pace) due(seq int64) time.Duration {
	n, seconds := float64(seq)*float64(max(p.turn.Of, 1))+float64(p.turn.Index), 0.0
	switch {
	case n > p.inRamp():
		seconds = p.span + (n-p.inRamp())/p.To
	case n > 0: // solve n = From·t + slope·t²/2, in the form that is stable for a slope near 0
		seconds = 2 * n / (p.From + math.Sqrt(max(0, p.From*p.From+2*p.slope*n)))
	}
	due := time.Duration(min(seconds*1e9+0.5, float64(never)))
	if (p.From+p.slope*min(seconds, p.span))*tick.Seconds() > float64(max(p.turn.Of, 1)) {
		due -= due % tick
	}
	if p.sweeps {
		due += sweep(due)
	}
	return due
}

// sweep returns a delay that rises and falls evenly. Its height is a whole number of ticks of any kernel.
func sweep(at time.Duration) time.Duration {
	const height, steepness = 20 * time.Millisecond, 1 / (7.5 * math.Pi)
	phase := time.Duration(steepness*float64(at)) % (2 * height)
	return min(phase, 2*height-phase)
}

// dueBefore returns how many requests are due before t.
func (p pace) dueBefore(t time.Duration) int64 {
	const rounding = 1e-6
	if p.sweeps {
		t -= sweep(t) // to within a millisecond
	}
	s := min(t.Seconds(), p.span)
	return p.turn.Part(int64(min(math.Ceil(p.From*s+p.slope*s*s/2+p.To*(t.Seconds()-s)-rounding), unbounded)))
}
