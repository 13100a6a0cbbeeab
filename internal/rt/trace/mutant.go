//go:build go1.22

package trace

import (
	"syscall"
)

// A Mutant is a deliberate fault. All are compiled in, and at most one is on. No site is 0.
type Mutant struct {
	Site   int
	Change Change
}

// A Change is what a mutant does at its site.
type Change uint8

// The changes.
const (
	Spoil    Change = iota // skip the statement, alter the value, or negate the condition
	Boundary               // turn < into <=, and the like
	ForceFalse
	ForceTrue
)

// MutantVariable switches a mutant on in a process that is no worker. It holds Mutant.Number.
const MutantVariable = "HOTLINE_MUTANT"

// Number encodes a mutant.
func (m Mutant) Number() int { return m.Site<<2 | int(m.Change) }

var mutant = mutantInEnvironment()

// mutantInEnvironment does without strconv, so that strconv itself can be instrumented.
func mutantInEnvironment() Mutant {
	text, _ := syscall.Getenv(MutantVariable)
	n := 0
	for _, digit := range text {
		n = 10*n + int(digit-'0')
	}
	return Mutant{n >> 2, Change(n & 3)}
}

func (m Mutant) outcome(real bool) bool {
	switch m.Change {
	case Spoil:
		return !real
	case Boundary:
		return real
	}
	return m.Change == ForceTrue
}

// Skip reports whether the mutant at a site is on.
func Skip(site int) bool {
	Hit(site)
	return mutant.Site == site
}

func spoil[T any](site int, real, spoiled T) T {
	if Skip(site) {
		return spoiled
	}
	return real
}

// Int returns v, or another value if the mutant at site is on. So do the functions that follow.
func Int(site, v int) int                 { return spoil(site, v, v+1) }
func Int32(site int, v int32) int32       { return spoil(site, v, v+1) }
func Int64(site int, v int64) int64       { return spoil(site, v, v+1) }
func Uint8(site int, v uint8) uint8       { return spoil(site, v, v+1) }
func Uint32(site int, v uint32) uint32    { return spoil(site, v, v+1) }
func Uint64(site int, v uint64) uint64    { return spoil(site, v, v+1) }
func Float64(site int, v float64) float64 { return spoil(site, v, v+1) }
func String(site int, v string) string    { return spoil(site, v, v[min(1, len(v)):]) }
func Bytes(site int, v []byte) []byte     { return spoil(site, v, v[:max(0, len(v)-1)]) }
