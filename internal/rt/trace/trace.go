//go:build go1.22

// Package trace is what the user's code calls once it is instrumented for the
// differential check. It records which sites ran and what was compared there,
// switches on one mutant at a time, and forces switches between goroutines.
//
// A worker has one processor, so nothing here is locked. Elsewhere, as in the
// user's tests, nothing is recorded. No function is generic, since the user's
// module may be too old to call one.
package trace

import (
	"math/bits"
	"runtime"
	"syscall"
)

// MostSites is how many can be told apart.
const MostSites = 1 << 16

// A Feature is something that a case did: a site, and how often it ran or how near its operands were.
type Feature uint32

// Site returns where the feature was seen.
func (f Feature) Site() int { return int(f >> 8) }

// Operands are the two sides of a comparison.
type Operands struct {
	Site   int
	IsText bool
	A, B   int64
	X, Y   string
}

// Settings say how to trace one case.
type Settings struct {
	Mutant   Mutant
	Operands bool   // whether to keep them
	Schedule uint64 // if not 0, it seeds the forced switches
	Budget   int    // how many sites may run
}

// A Record is what one case did.
type Record struct {
	Features []Feature
	Operands []Operands
	Cost     int // how many sites ran
}

var (
	recording bool
	settings  Settings
	record    Record
	counts    [MostSites]uint32
	distances [MostSites]uint32 // a set of classes
	touched   []uint16
	overrun   func()

	// Ran is set whenever an edited function starts.
	Ran bool
)

// Start begins a case. If it exceeds its budget, onOverrun is called, and must not return.
func Start(s Settings, onOverrun func()) {
	settings, mutant, record, overrun, recording = s, s.Mutant, Record{}, onOverrun, true
}

// Stop ends a case.
func Stop() Record {
	recording = false
	for _, site := range touched {
		record.Features = append(record.Features, Feature(site)<<8|Feature(min(bits.Len32(counts[site]), 12)))
		for set := distances[site]; set != 0; set &= set - 1 {
			record.Features = append(record.Features, Feature(site)<<8|Feature(32+bits.TrailingZeros32(set)))
		}
		counts[site], distances[site] = 0, 0
	}
	touched = touched[:0]
	return record
}

var released []any

// Release returns x, which is about to go into a sync.Pool.
func Release(x any) any {
	const most = 64
	if recording && len(released) < most {
		released = append(released, x)
	}
	return x
}

// TakeReleased returns what has gone into pools since the last time.
func TakeReleased() []any {
	taken := released
	released = nil
	return taken
}

// Cost returns how many sites have run since Start.
func Cost() int { return record.Cost }

// Hit notes that a site runs.
func Hit(site int) {
	if recording {
		hit(uint16(site))
	} else if starting {
		atStartUp[uint16(site)] = true
	}
}

var (
	_, starting = syscall.Getenv(WorkerVariable)
	atStartUp   [MostSites]bool
)

// EndStartUp returns the sites that have run as a worker's packages started.
func EndStartUp() (sites []int) {
	starting = false
	for site := range atStartUp {
		if atStartUp[site] {
			sites = append(sites, site)
		}
	}
	return sites
}

func hit(site uint16) {
	if counts[site]++; counts[site] == 1 {
		touched = append(touched, site)
	}
	if record.Cost++; record.Cost > settings.Budget {
		overrun()
	}
	yield()
}

// Spend counts work that is not the user's code as so many sites, and may let another goroutine run.
func Spend(sites int) {
	if recording {
		if record.Cost += sites; record.Cost > settings.Budget {
			overrun()
		}
		yield()
	}
}

// yield may let another goroutine run.
func yield() {
	if s := settings.Schedule; s != 0 {
		s = s*6364136223846793005 + 1442695040888963407
		settings.Schedule = s | 1
		// Long runs of one goroutine find other faults than strict turns do.
		if s>>62 == 0 || s>>61 == 2 && record.Cost&64 == 0 {
			runtime.Gosched()
		}
	}
}

// Enter starts an edited function, and reports whether it is to return at once.
func Enter(site int) bool {
	if !Ran {
		Ran = true
	}
	return Skip(site)
}

// If returns a condition. It has two sites: site for false, and the next for true.
func If(site int, outcome bool) bool {
	if mutant.Site == site {
		outcome = mutant.outcome(outcome)
	}
	if outcome {
		site++
	}
	Hit(site)
	return outcome
}

// An Op is the set of orders in which a comparison holds.
type Op uint8

// The orders. Near may be added, to make the distance of the operands a feature.
const (
	Less Op = 1 << iota
	Equal
	Greater
	Near
)

// These let instrumented code convert operands where it has given the usual names another meaning.
type (
	I = int64
	U = uint64
	S = string
)

// Ints is If for a comparison of signed integers.
func Ints(site int, op Op, a, b int64) bool {
	return compared(site, op, a < b, a == b, a, b)
}

// Uints is If for a comparison of unsigned integers.
func Uints(site int, op Op, a, b uint64) bool {
	return compared(site, op, a < b, a == b, int64(a), int64(b))
}

// Strings is If for a comparison of strings.
func Strings(site int, op Op, x, y string) bool {
	Texts(site, x, y)
	return If(site, holds(site, op, x < y, x == y))
}

// Texts notes the operands of a condition such as strings.HasPrefix(x, y), and returns them.
func Texts(site int, x, y string) (string, string) {
	const longest = 256
	if recording && keepsOperands(site) && len(x) <= longest && len(y) <= longest {
		record.Operands = append(record.Operands, Operands{Site: site, IsText: true, X: string([]byte(x)), Y: string([]byte(y))})
	}
	return x, y
}

func compared(site int, op Op, less, equal bool, a, b int64) bool {
	if recording && keepsOperands(site) {
		record.Operands = append(record.Operands, Operands{Site: site, A: a, B: b})
	}
	outcome := holds(site, op, less, equal)
	if recording && op&Near != 0 {
		class := min(bits.Len64(uint64(a-b)), 15)
		if less {
			class = 16 + min(bits.Len64(uint64(b-a)), 15)
		}
		at := site
		if outcome {
			at++
		}
		distances[uint16(at)] |= 1 << class
	}
	return If(site, outcome)
}

// keepsOperands takes the first few at each site, and ever fewer after that.
func keepsOperands(site int) bool {
	const most = 512
	n := counts[uint16(site)] + counts[uint16(site+1)]
	return settings.Operands && len(record.Operands) < most && (n < 4 || n&(n-1) == 0)
}

func holds(site int, op Op, less, equal bool) bool {
	if mutant.Site == site && mutant.Change == Boundary {
		op ^= Equal
	}
	switch {
	case less:
		return op&Less != 0
	case equal:
		return op&Equal != 0
	}
	return op&Greater != 0
}

// Procs stands for runtime.GOMAXPROCS(0), so that code takes its parallel paths in a worker too.
func Procs(real int) int {
	if _, isWorker := syscall.Getenv(WorkerVariable); isWorker {
		return 4
	}
	return real
}

// WorkerVariable is set in a worker's environment.
const WorkerVariable = "HOTLINE_WORKER"
