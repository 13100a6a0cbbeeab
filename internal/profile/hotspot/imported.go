package hotspot

import (
	"iter"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
)

// An Imported is a profile that was made elsewhere. Its samples may be too many
// to hold, so they come from Samples, and Profile has none.
type Imported struct {
	*profile.Profile
	Stacks  int
	Samples iter.Seq[*profile.Sample]
	// CountsAnyLive has even a small live heap charged to its lines.
	CountsAnyLive bool
}

// Whole returns a profile that is in memory as an Imported.
func Whole(p *profile.Profile) Imported {
	return Imported{Profile: p, Stacks: len(p.Sample), Samples: slices.Values(p.Sample)}
}

// A Kind is what a profile measures.
type Kind string

// The kinds of profile. Block and mutex profiles have the same form.
const (
	CPU        Kind = "cpu"
	Heap       Kind = "heap"
	Waits      Kind = "wait"
	Goroutines Kind = "goroutine"
)

// KindOf returns "" for a profile of anything else.
func KindOf(p *profile.Profile) Kind {
	has := func(name string) bool { return valueIndex(p, name) >= 0 }
	switch {
	case has("cpu") || has("samples") && len(p.SampleType) == 1:
		return CPU
	case has("alloc_space") || has("alloc_objects") || has("inuse_space"):
		return Heap
	case has("delay"):
		return Waits
	case has("goroutine") || has("goroutines") || has("goroutineleak"):
		return Goroutines
	}
	return ""
}

func valueIndex(p *profile.Profile, name string) int {
	return slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == name })
}

// An amounts holds a profile's own units in the fields of a share.
type amounts = result.Share

// reader returns the function that reads the amounts of a sample of p.
func reader(p *profile.Profile) func(*profile.Sample) amounts {
	value := func(names ...string) func(*profile.Sample) float64 {
		for _, name := range names {
			if i := valueIndex(p, name); i >= 0 {
				return func(s *profile.Sample) float64 { return max(0, float64(s.Value[i])) }
			}
		}
		return func(*profile.Sample) float64 { return 0 }
	}
	cpu, bytes, objects, live, wait := value("cpu", "samples"), value("alloc_space"), value("alloc_objects"), value("inuse_space"), value("delay")
	goroutines := value("goroutine", "goroutines", "goroutineleak")
	return func(s *profile.Sample) amounts {
		return amounts{CPU: cpu(s), Bytes: bytes(s), Allocs: objects(s), Live: live(s), Wait: wait(s), Goroutines: goroutines(s)}
	}
}

// WaitsForLock looks at the few innermost frames, where the sync package is.
func WaitsForLock(s *profile.Sample) bool {
	return slices.ContainsFunc(s.Location[:min(3, len(s.Location))], func(l *profile.Location) bool {
		return slices.ContainsFunc(l.Line, func(line profile.Line) bool {
			return line.Function != nil && Frame{Function: line.Function.Name}.Is("sync.(*Mutex).", "sync.(*RWMutex).")
		})
	})
}

// An importer charges profiles that were made elsewhere, as one workload.
type importer struct {
	accountant
	total     amounts
	onlyLocks bool
	owing     map[*profile.Location]owing
	gc        float64
}

// An owing is who owes the samples that get no further in than a location.
type owing struct {
	debtor
	position
}

// ChargeImported attributes profiles of any kinds. It reports whether the waiting
// that it counts is for locks; if there is none of that, it counts all.
func ChargeImported(profiles []Imported, code Code, workload int) (ledger *Ledger, onlyLocks bool) {
	im := &importer{
		accountant: accountant{code: code, workload: workload, spots: map[position]*Spot{}, harness: map[Frame]float64{}},
		owing:      make(map[*profile.Location]owing),
	}
	im.entrances = entrancesIn(code, func(yield func(*profile.Sample) bool) {
		for _, p := range profiles {
			for s := range p.Samples {
				if !yield(s) {
					return
				}
			}
		}
	})
	im.addUp(profiles)
	for _, p := range profiles {
		im.charge(p)
	}
	im.handOutTransport()
	im.handOutGC()
	im.Costs = im.costs(profiles)
	slices.SortFunc(im.Spots, compareSpots)
	return &im.Ledger, im.onlyLocks
}

func (im *importer) addUp(profiles []Imported) {
	// A live heap this small is start-up's, and a few samples of it at that.
	const leastLive = 4 << 20
	var onLocks, samples float64
	for _, p := range profiles {
		read, counts := reader(p.Profile), valueIndex(p.Profile, "samples")
		for s := range p.Samples {
			a := read(s)
			if im.total = im.total.Plus(a); a.Wait > 0 && WaitsForLock(s) {
				onLocks += a.Wait
			}
			if counts >= 0 {
				samples += float64(s.Value[counts])
			} else {
				samples += a.CPU / float64(samplingPeriod(p.Profile))
			}
		}
	}
	im.CPUSamples = int(samples)
	if im.onlyLocks = onLocks > 0; im.onlyLocks {
		im.total.Wait = onLocks
	}
	if im.total.Wait > 0 {
		im.total.Wait += im.total.CPU
	}
	if im.total.Live < leastLive && im.total.Bytes > 0 && !profiles[0].CountsAnyLive {
		im.total.Live = 0
	}
}

// samplingPeriod takes Go's usual rate where a CPU profile does not tell. Pyroscope puts a second in place of any period.
func samplingPeriod(p *profile.Profile) time.Duration {
	if period := time.Duration(p.Period); period > 0 && period < time.Second {
		return period
	}
	return 10 * time.Millisecond
}

func (im *importer) shareOf(s *profile.Sample, a amounts) result.Share {
	part := func(amount, total float64) float64 {
		if total == 0 {
			return 0
		}
		return amount / total
	}
	if a.Wait > 0 && im.onlyLocks && !WaitsForLock(s) {
		a.Wait = 0
	}
	t := im.total
	return result.Share{
		CPU: part(a.CPU, t.CPU), Bytes: part(a.Bytes, t.Bytes), Allocs: part(a.Allocs, t.Allocs),
		Live: part(a.Live, t.Live), Wait: part(a.Wait, t.Wait), Goroutines: part(a.Goroutines, t.Goroutines),
	}
}

// charge books every sample, but keeps the stacks of only so many: in a larger
// profile, each line's light samples ride along with its next one. A line's
// total is exact, and how that divides among its callees is a sample.
func (im *importer) charge(p Imported) {
	const mostStacks = 20_000
	step := 0.0
	if p.Stacks > mostStacks {
		step = 1.0 / mostStacks
	}
	type held struct {
		share result.Share
		last  *profile.Sample
	}
	var order []*held
	pending, read, isHeap := make(map[position]*held), reader(p.Profile), KindOf(p.Profile) == Heap
	for s := range p.Samples {
		share := im.shareOf(s, read(s))
		switch o := im.owedBy(s); {
		case share == result.Share{}:
		case o.debtor == deep:
			im.bookSample(s, share, isHeap)
		case o.debtor == collector:
			im.gc += share.CPU
		case o.debtor == testLine:
			im.Harness = im.Harness.Plus(share)
		case o.debtor == unknown:
			im.Unattributed = im.Unattributed.Plus(share)
		default:
			h := pending[o.position]
			if h == nil {
				h = new(held)
				pending[o.position], order = h, append(order, h)
			}
			h.share, h.last = h.share.Plus(share), s
			if t := h.share; t.CPU+t.Bytes+t.Allocs+t.Live+t.Wait+t.Goroutines >= step {
				im.bookSample(s, h.share, isHeap)
				*h = held{}
			}
		}
	}
	for _, h := range order {
		if h.last != nil {
			im.bookSample(h.last, h.share, isHeap)
		}
	}
}

func (im *importer) owedBy(s *profile.Sample) owing {
	found, frames := owing{debtor: unknown}, 0
	for _, location := range s.Location {
		frames += len(location.Line)
		o, known := im.owing[location]
		if !known {
			o = im.classifyLocation(location)
			im.owing[location] = o
		}
		if o.debtor == userLine || o.debtor == testLine {
			return o
		} else if o.debtor != unknown && found.debtor != dependency {
			found = o
		}
	}
	if frames >= DeepestStack-profilersFrames {
		found.debtor = deep
	}
	return found
}

func (im *importer) classifyLocation(location *profile.Location) owing {
	stack := StackOf(&profile.Sample{Location: []*profile.Location{location}}, im.code)
	switch i := innermostOwn(stack); {
	case i >= 0 && stack[i].Owner == User:
		return owing{userLine, position{stack[i].File, stack[i].Line}}
	case i >= 0:
		return owing{debtor: testLine}
	case slices.ContainsFunc(stack, func(f Frame) bool { return f.Owner == Dependency }):
		inner := stack[len(stack)-1]
		return owing{dependency, position{inner.File, inner.Line}}
	case stack.Has(collecting...):
		return owing{debtor: collector}
	case stack.Has(transporting...):
		return owing{debtor: transport}
	}
	return owing{debtor: unknown}
}

func (im *importer) bookSample(s *profile.Sample, share result.Share, isHeap bool) {
	e := entry{debtor: userLine}
	e.stack, e.isDeep = im.entrances.complete(StackOf(s, im.code))
	if e.index = innermostOwn(e.stack); e.index < 0 {
		e.debtor, _ = classify(e.stack, im.code)
	} else if e.stack[e.index].Owner == UserTest {
		e.debtor = testLine
	}
	if sizes := s.NumLabel["bytes"]; len(sizes) > 0 {
		e.size = int(sizes[0])
	} else if isHeap {
		e.size = UnknownSize
	}
	im.book(e, share)
}

// handOutGC charges background collection to the lines that allocate: by their
// bytes or, with no heap profile, by their time in the allocator.
func (im *importer) handOutGC() {
	weight := func(s Sample) float64 {
		if im.total.Bytes == 0 && s.Callees.Has("runtime.mallocgc") {
			return s.Share.CPU
		}
		return s.Share.Bytes
	}
	whole := 1.0
	if im.total.Bytes == 0 {
		whole = 0
		for _, spot := range im.Spots {
			for _, s := range spot.Samples {
				whole += weight(s)
			}
		}
	}
	left := im.gc
	for _, spot := range im.Spots {
		for i, s := range spot.Samples {
			if w := weight(s); w > 0 {
				owed := result.Share{CPU: im.gc * w / whole, GC: im.gc * w / whole}
				spot.Samples[i].Share, im.Own, left = s.Share.Plus(owed), im.Own.Plus(owed), left-owed.CPU
			}
		}
	}
	for i, s := range im.orphans { // which stay unattributed, for now
		im.orphans[i].Share = s.Share.Plus(result.Share{CPU: im.gc * s.Share.Bytes, GC: im.gc * s.Share.Bytes})
	}
	im.Unattributed.CPU += max(0, left)
}
