// Package capacity searches for the highest rate at which a server keeps up and meets the thresholds.
//
// The rate doubles until a step misses. The search then halves the interval, and confirms
// its lower end with a longer run. After each miss, it waits for the server to recover.
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
)

// ShortestStep is the least time in which a growing backlog shows.
const ShortestStep = 500 * time.Millisecond

const (
	usualStart, lowestRate = 50, 1
	precision              = 1.04 // the ratio of the interval's ends
	confirmingSteps        = 3    // the length of the last run
	mostConfirmations      = 5
	longestRecovery        = time.Minute
	usualSuccess           = 0.99
)

// Find runs the search. o.Duration is the length of a step. A fixed o.Rate is where to start, and a ramp is the range to search.
// It returns the run that best shows the answer, with its Capacity set. It may return both that and an error.
func Find(ctx context.Context, o load.Options, meter *progress.Meter) (*result.Load, error) {
	o.Thresholds.MinSuccess = cmp.Or(o.Thresholds.MinSuccess, usualSuccess)
	s := newSearch(o.Rate, o.Duration)
	s.send = func(rate float64, length time.Duration) (*result.Load, error) {
		meter.Step(fmt.Sprintf("sending %s requests a second for %v", rateText(rate), length))
		o.Rate, o.Duration = load.Rate{From: rate, To: rate}, length
		generator, err := load.Prepare(ctx, o)
		if err != nil {
			return nil, err
		}
		l, err := generator.Run(ctx, nil)
		if l != nil {
			o = *o.After(l.Requests)
		}
		return l, err
	}
	return s.run()
}

type search struct {
	send               func(rate float64, length time.Duration) (*result.Load, error)
	step               time.Duration
	start, least, most float64

	result.Capacity
	kept, missed []trial // the rates rise in kept, and fall in missed
	last         *result.Load
	isStrained   bool // the last step was a miss
	err          error
}

func newSearch(rate load.Rate, step time.Duration) *search {
	s := &search{step: step, start: cmp.Or(rate.From, usualStart), least: lowestRate, most: math.Inf(1)}
	if rate.IsRamp() {
		s.least, s.most = max(lowestRate, min(rate.From, rate.To)), max(lowestRate, rate.From, rate.To)
		s.start = max(s.least, min(usualStart, s.most))
	}
	s.least = min(s.least, s.start)
	return s
}

// top returns the last of some trials, or the zero trial.
func top(trials []trial) trial {
	if len(trials) == 0 {
		return trial{}
	}
	return trials[len(trials)-1]
}

func (s *search) run() (*result.Load, error) {
	for tries := 0; s.Limit == "" && s.Rate == 0; {
		if rate := s.next(); rate > 0 {
			s.try(rate, s.step)
			continue
		}
		if len(s.kept) == 0 {
			break
		}
		if tries++; tries > mostConfirmations {
			s.Limit = result.ByNoise
			break
		}
		rate := top(s.kept).Rate
		s.kept = s.kept[:len(s.kept)-1]
		if tries > 1 { // the short steps are too hopeful, so go down faster
			rate = max(s.least, top(s.kept).Rate, round(rate/math.Pow(precision, float64(tries-2))))
		}
		if s.try(rate, confirmingSteps*s.step) {
			s.Rate = rate
		}
	}
	s.conclude()
	shown := cmp.Or(top(s.kept).load, top(s.missed).load, s.last)
	if shown != nil {
		shown.Capacity = &s.Capacity
	}
	return shown, s.err
}

// next returns the rate to try, or 0 if the interval is narrow enough.
func (s *search) next() float64 {
	low, high := top(s.kept).Rate, top(s.missed).Rate
	switch {
	case low == 0 && high == 0:
		return s.start
	case high == 0 && low < s.most:
		return min(2*low, s.most)
	case low == 0 && high > s.least && !top(s.missed).isHopeless:
		return max(round(high/4), s.least)
	case low > 0 && high > precision*low:
		return round(math.Sqrt(low * high))
	}
	return 0
}

// round keeps three digits.
func round(rate float64) float64 {
	if rate < 100 {
		return math.Round(rate*100) / 100
	}
	unit := math.Pow(10, math.Floor(math.Log10(rate))-2)
	return math.Round(rate/unit) * unit
}

// try runs a step, and books it as kept or missed. One hiccup must not set a bound, so a miss with no backlog gets a second chance.
func (s *search) try(rate float64, length time.Duration) (isKept bool) {
	t, ok := s.runStep(rate, length)
	if ok && t.Status != result.GatePassed && !t.isOverloaded {
		t, ok = s.runStep(rate, length)
	}
	if ok && t.Status == result.GatePassed {
		s.kept = append(s.kept, t)
	} else if ok {
		s.missed = append(s.missed, t)
	}
	return ok && t.Status == result.GatePassed
}

// runStep returns false if the search cannot go on.
func (s *search) runStep(rate float64, length time.Duration) (trial, bool) {
	if s.isStrained && !s.recover() {
		return trial{}, false
	}
	t, ok := s.measure(rate, length)
	if ok {
		s.Steps, s.isStrained = append(s.Steps, t.Step), t.Status != result.GatePassed
	}
	return t, ok
}

func (s *search) measure(rate float64, length time.Duration) (trial, bool) {
	l, err := s.send(rate, length)
	if s.last, s.err = cmp.Or(l, s.last), err; err != nil || l.Interrupted {
		s.Limit = result.ByInterruption
		return trial{}, false
	}
	var calm *result.Load
	if len(s.kept) > 0 {
		calm = s.kept[0].load
	}
	return judge(l, calm), true
}

// recover sends a light load until the server answers it as it did at first.
func (s *search) recover() bool {
	if len(s.kept) == 0 {
		return true // there is nothing to go by
	}
	const slack = 5 * time.Millisecond
	calm := s.kept[0]
	for waited := time.Duration(0); waited < longestRecovery; {
		t, ok := s.measure(min(calm.Rate, usualStart), ShortestStep)
		if !ok {
			return false
		} else if t.Success >= min(calm.Success, usualSuccess) && t.Latencies.P50 <= calm.Latencies.P99*3/2+slack {
			return true
		}
		waited += max(ShortestStep, t.load.Duration+t.load.Wait)
	}
	s.Limit = result.ByNoRecovery
	return false
}

func rateText(rate float64) string {
	if rate < 100 {
		return fmt.Sprintf("%.3g", rate)
	}
	return result.Grouped(int64(rate))
}

// conclude fills in the answer from the trials.
func (s *search) conclude() {
	miss := top(s.missed)
	if s.Low, s.Status = top(s.kept).Rate, result.GateUnsure; miss.Status == result.GateFailed {
		s.High = miss.Rate
	}
	at := fmt.Sprintf("at %s a second, %s", rateText(miss.Rate), miss.Reason)
	soFar := "no rate had been kept by then"
	if s.Low > 0 {
		soFar = fmt.Sprintf("it had kept %s a second for a short time", rateText(s.Low))
	}
	switch {
	case s.Limit == result.ByInterruption:
		s.Reason = "the search was stopped early; " + soFar
	case s.Limit == result.ByNoRecovery:
		s.Reason = fmt.Sprintf("the server had not recovered %v after the step at %s a second; %s", longestRecovery, rateText(s.Steps[len(s.Steps)-1].Rate), soFar)
	case s.Limit == result.ByNoise:
		s.Reason = fmt.Sprintf("%d rates were kept in a short step and missed in a longer one; use longer steps, with -t", mostConfirmations)
	case miss.Status == result.GateUnsure:
		s.Limit, s.Reason = result.ByGenerator, fmt.Sprintf("%s; the server may take more", at)
	case s.Rate == 0:
		s.Limit, s.Status, s.Reason = result.ByServer, result.GateFailed, "even "+at
	case miss.Rate == 0:
		s.Limit, s.Status, s.Reason = result.ByRange, result.GatePassed, "that is the top of the range in --rate"
	default:
		s.Limit, s.Status = result.ByServer, result.GatePassed
		s.Reason = fmt.Sprintf("its limit is between %s and %s; %s", rateText(s.Low), rateText(s.High), at)
	}
}
