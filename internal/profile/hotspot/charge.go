package hotspot

import (
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
)

type position struct {
	file string
	line int
}

// An entry is a profile's sample, classified.
type entry struct {
	stack  Stack
	debtor debtor
	index  int // of the owing line in stack
	// events is how often it was sampled, or how many objects were allocated.
	events float64
	amount float64 // nanoseconds or bytes
	size   int     // of the objects
	isDeep bool    // the profiler dropped the outer frames, and with them all of the user's
}

// account is what is compared between a run and its idle twin: the line, as
// the stacks beneath it are too various to meet twice.
func (e entry) account() (debtor, position) {
	if e.debtor == userLine || e.debtor == testLine {
		return e.debtor, position{e.stack[e.index].File, e.stack[e.index].Line}
	}
	return e.debtor, position{}
}

type accountant struct {
	Ledger
	code      Code
	workload  int
	spots     map[position]*Spot
	harness   map[Frame]float64
	entrances *entrances
	// transported is the work of HTTP clients' goroutines, until it is handed out.
	transported []Sample
}

// entries classifies a profile whose first two values are events and amount.
func (a *accountant) entries(p *profile.Profile) []entry {
	if p == nil {
		return nil
	}
	entries := make([]entry, 0, len(p.Sample))
	for _, s := range p.Sample {
		e := entry{events: float64(s.Value[0]), amount: float64(s.Value[1])}
		e.stack, e.isDeep = a.entrances.complete(StackOf(s, a.code))
		if sizes := s.NumLabel["bytes"]; len(sizes) > 0 {
			e.size = int(sizes[0])
		}
		e.debtor, e.index = classify(e.stack, a.code)
		entries = append(entries, e)
	}
	return entries
}

// timed returns the entries of a run without its set-up: neither what the
// source shows to be untimed, nor what the idle run had too.
func (a *accountant) timed(pair Pair) []entry {
	entries := slices.DeleteFunc(a.entries(pair.Run), func(e entry) bool { return e.debtor == nobody })
	if pair.Idle == nil {
		return entries
	}
	type key struct {
		debtor
		position
	}
	type totals struct{ runEvents, idleEvents, run, idle float64 }
	accounts := make(map[key]*totals)
	of := func(e entry) *totals {
		var k key
		k.debtor, k.position = e.account()
		if accounts[k] == nil {
			accounts[k] = new(totals)
		}
		return accounts[k]
	}
	for _, e := range entries {
		of(e).run += e.amount
		of(e).runEvents += e.events
	}
	for _, e := range a.entries(pair.Idle) {
		of(e).idle += e.amount
		of(e).idleEvents += e.events
	}
	for i, e := range entries {
		t := of(e)
		left := t.run - t.idle
		// Sampled set-up never cancels exactly: a remainder must stand out
		// from the sampling error, and from the same work's running slower.
		if noise := 2*math.Sqrt((t.run+t.idle)*float64(pair.Run.Period)) + t.idle/2; !pair.Exact && t.idle > 0 && left < noise {
			left = 0
		}
		entries[i].amount *= max(0, left) / max(t.run, 1)
		if pair.Exact {
			entries[i].events *= max(0, t.runEvents-t.idleEvents) / max(t.runEvents, 1)
		} else {
			entries[i].events *= max(0, left) / max(t.run, 1)
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.amount == 0 })
}

func sum(entries []entry) (events, amount float64) {
	for _, e := range entries {
		events += e.events
		amount += e.amount
	}
	return events, amount
}

// chargeCPU returns the share of CPU that is left for chargeHeap to hand out.
func (a *accountant) chargeCPU(rec *Recording) (gc float64) {
	entries := a.timed(rec.CPU)
	// Without an idle run to subtract, GC is split as the garbage is.
	if timedGarbage := a.timedGarbage(rec); rec.CPU.Idle == nil || timedGarbage == 0 {
		for i, e := range entries {
			if e.debtor == collector {
				entries[i].amount *= timedGarbage
			}
		}
	}
	samples, total := sum(entries)
	a.CPUSamples = int(samples)
	for _, e := range entries {
		switch {
		case total == 0:
		case e.debtor == collector:
			gc += e.amount / total
		default:
			a.book(e, result.Share{CPU: e.amount / total})
		}
	}
	return gc
}

// timedGarbage returns the share of the CPU run's allocation that was timed.
func (a *accountant) timedGarbage(rec *Recording) float64 {
	if rec.BytesPerOp == 0 {
		return 0
	}
	_, all := sum(a.entries(rec.SampledHeap))
	_, timed := sum(a.timed(Pair{Run: rec.SampledHeap}))
	if all == 0 {
		return 1
	}
	return timed / all
}

func (a *accountant) chargeHeap(rec *Recording, gc float64) {
	if rec.BytesPerOp == 0 {
		return
	}
	entries := a.timed(rec.Heap)
	// The profile misses most pointer-free objects under 16 bytes, which share
	// a block. The benchmark's own count has them, and they stay unattributed.
	seenObjects, seenBytes := sum(entries)
	objects := max(seenObjects, rec.AllocsPerOp*float64(rec.Heap.Iterations), 1)
	bytes := max(seenBytes, rec.BytesPerOp*float64(rec.Heap.Iterations), 1)
	share := func(o, b float64) result.Share {
		return result.Share{CPU: gc * b / bytes, GC: gc * b / bytes, Bytes: b / bytes, Allocs: o / objects}
	}
	for _, e := range entries {
		a.book(e, share(e.events, e.amount))
	}
	a.Unattributed = a.Unattributed.Plus(share(objects-seenObjects, bytes-seenBytes))
}

// chargeWaits books the waiting that costs something, as a share of all the
// time that goroutines spent running or so waiting. Most of a block profile is
// harmless: an idle worker, or a goroutine that waits for busy ones.
func (a *accountant) chargeWaits(rec *Recording) {
	const mostlyIdle = 0.5
	entries := slices.DeleteFunc(a.timed(rec.Block), func(e entry) bool {
		if e.debtor != userLine && e.debtor != testLine {
			return true
		}
		onLock := e.stack[e.index+1:].Has("sync.(*Mutex).Lock", "sync.(*RWMutex).")
		holdsUpBenchmark := rec.Busy+rec.Starved < mostlyIdle && e.stack.Has("testing.(*B).")
		return !onLock && !holdsUpBenchmark
	})
	_, waited := sum(entries)
	for _, e := range entries {
		a.book(e, result.Share{Wait: e.amount / (waited + float64(rec.BlockCPU))})
	}
}

func (a *accountant) book(e entry, share result.Share) {
	if e.isDeep && (e.debtor == userLine || e.debtor == testLine) {
		a.Deep.Placed += share.CPU
	} else if e.isDeep {
		a.Deep.Lost += share.CPU
	}
	switch e.debtor {
	case userLine:
		a.Own = a.Own.Plus(share)
		sample := Sample{Workload: a.workload, Share: share, Callees: e.stack[e.index+1:], ObjectSize: e.size}
		for _, caller := range slices.Backward(e.stack[:e.index]) {
			if caller.Owner == User {
				sample.Callers = append(sample.Callers, caller)
			}
		}
		spot := a.spot(e.stack[e.index])
		spot.Samples = append(spot.Samples, sample)
	case testLine:
		a.Harness = a.Harness.Plus(share)
		a.harness[e.stack[e.index]] += share.CPU
	case transport:
		a.transported = append(a.transported, Sample{Workload: a.workload, Share: share, Callees: e.stack, ObjectSize: e.size})
	default:
		a.Unattributed = a.Unattributed.Plus(share)
		if i := slices.IndexFunc(e.stack, func(f Frame) bool { return f.Owner == Dependency }); i >= 0 {
			a.orphans = append(a.orphans, Sample{Workload: a.workload, Share: share, Callees: e.stack[i:], ObjectSize: e.size})
		}
	}
}

// handOutTransport gives that work to the line that does most of the requesting,
// if one does. Stacks do not say which request a goroutine serves.
func (a *accountant) handOutTransport() {
	const most = 0.75
	var requester *Spot
	var heaviest, total float64
	for _, spot := range a.Spots {
		weight := 0.0
		for _, s := range spot.Samples {
			if s.Callees.Has("net/http.(*Transport).RoundTrip") {
				weight += s.Share.CPU + s.Share.Allocs
			}
		}
		if total += weight; weight > heaviest {
			requester, heaviest = spot, weight
		}
	}
	for _, s := range a.transported {
		if requester == nil || heaviest < most*total || s.Share.Wait+s.Share.Goroutines > 0 {
			a.Unattributed = a.Unattributed.Plus(s.Share)
		} else {
			a.Own, requester.Samples = a.Own.Plus(s.Share), append(requester.Samples, s)
		}
	}
}

func (a *accountant) spot(frame Frame) *Spot {
	at := position{frame.File, frame.Line}
	if a.spots[at] == nil {
		a.spots[at] = &Spot{File: frame.File, Line: frame.Line, Function: frame.Function}
		a.Spots = append(a.Spots, a.spots[at])
	}
	return a.spots[at]
}
