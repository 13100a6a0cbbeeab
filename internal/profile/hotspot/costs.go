package hotspot

import (
	"iter"

	"github.com/hotline/hotline/internal/result"
)

// A Measure is one of the things that a share is of.
type Measure string

// The measures, by their names in a share.
const (
	MeasureCPU        Measure = "cpu"
	MeasureBytes      Measure = "bytes"
	MeasureAllocs     Measure = "allocs"
	MeasureLive       Measure = "live"
	MeasureWait       Measure = "wait"
	MeasureGoroutines Measure = "goroutines"
)

// Of returns the measure's part of a share.
func (m Measure) Of(s result.Share) float64 {
	switch m {
	case MeasureCPU:
		return s.CPU
	case MeasureBytes:
		return s.Bytes
	case MeasureAllocs:
		return s.Allocs
	case MeasureLive:
		return s.Live
	case MeasureWait:
		return s.Wait
	}
	return s.Goroutines
}

// A Cost is the whole stacks behind one measure of a ledger, each with its amount. They are read only if asked for.
type Cost struct {
	Measure Measure
	Stacks  iter.Seq2[Stack, float64]
}

// costs leaves out set-up, as the shares do.
func (a *accountant) costs(rec *Recording) []Cost {
	of := func(measure Measure, pair Pair, amount func(entry) float64) Cost {
		return Cost{measure, func(yield func(Stack, float64) bool) {
			for _, e := range a.timed(pair) {
				if !yield(e.stack, amount(e)) {
					return
				}
			}
		}}
	}
	amount := func(e entry) float64 { return e.amount }
	costs := []Cost{of(MeasureCPU, rec.CPU, amount)}
	if rec.BytesPerOp > 0 {
		costs = append(costs, of(MeasureBytes, rec.Heap, amount), of(MeasureAllocs, rec.Heap, func(e entry) float64 { return e.events }))
	}
	if a.Own.Wait > 0 {
		costs = append(costs, of(MeasureWait, rec.Block, amount))
	}
	return costs
}

func (im *importer) costs(profiles []Imported) (costs []Cost) {
	for _, measure := range []Measure{MeasureCPU, MeasureBytes, MeasureAllocs, MeasureLive, MeasureWait, MeasureGoroutines} {
		if measure.Of(im.total) == 0 {
			continue
		}
		costs = append(costs, Cost{measure, func(yield func(Stack, float64) bool) {
			for _, p := range profiles {
				read := reader(p.Profile)
				for s := range p.Samples {
					amount := measure.Of(read(s))
					if amount > 0 && (measure != MeasureWait || !im.onlyLocks || WaitsForLock(s)) && !yield(StackOf(s, im.code), amount) {
						return
					}
				}
			}
		}})
	}
	return costs
}
