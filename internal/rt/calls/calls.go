//go:build go1.22

// Package calls is compiled into the user's code to learn what a function is given, and what it answers.
// It keeps its counts in package probe.
package calls

import (
	"sync"
	"sync/atomic"

	"github.com/hotline/hotline/internal/rt/probe"
)

// The counts of a function take so many places in a row.
const (
	Made     = iota
	Failed   // the last result was an error or false
	Distinct // arguments, up to MostDistinct
	Varying  // the answer was not what the same arguments had given before
	Places
)

// MostDistinct bounds the memory and the time that counting takes.
const MostDistinct = 1 << 14

var (
	mu      sync.Mutex
	answers = make(map[int]map[uint64]uint64) // for a place, by arguments
	isFull  [probe.Most]atomic.Bool
)

// Arguments returns a digest of those of a call. Pointers and maps are alike only if they are the same one.
func Arguments(place int, arguments ...any) uint64 {
	if isFull[place].Load() {
		return 0
	}
	return digest(arguments, false)
}

// Answered counts a call as it returns. It gets pointers to the results, which are alike if their contents are.
func Answered(place int, arguments uint64, results ...any) {
	probe.Count(place + Made)
	if hasFailed(results) {
		probe.Count(place + Failed)
	}
	if isFull[place].Load() {
		return
	}
	answer := digest(results, true)
	mu.Lock()
	defer mu.Unlock()
	if answers[place] == nil {
		answers[place] = make(map[uint64]uint64)
	}
	if earlier, ok := answers[place][arguments]; !ok {
		answers[place][arguments] = answer
		probe.Count(place + Distinct)
		isFull[place].Store(len(answers[place]) >= MostDistinct)
	} else if earlier != answer {
		probe.Count(place + Varying)
	}
}

func hasFailed(results []any) bool {
	if len(results) > 0 {
		switch last := results[len(results)-1].(type) {
		case *error:
			return *last != nil
		case *bool:
			return !*last
		}
	}
	return false
}
