package mismatch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// Blurs say, for the places of one history, what to leave out so that the old version agrees with itself.
// They outlast the removal of other steps.
type Blurs map[worker.Place]Blur

// A Blur is a way to look at less of a text.
type Blur uint8

// The blurs, from the least to the greatest.
const (
	Exact Blur = iota
	AnyOrder
	AnyNumbers // in any order, too
	FirstWord  // such as "nil" or "error"
	Anything
)

var (
	word      = regexp.MustCompile(`(?s)\\.|[\pL\pN]+|.`)
	number    = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)
	firstWord = regexp.MustCompile(`^\pL*`)
)

func (b Blur) apply(text string) string {
	switch b {
	case Exact:
		return text
	case AnyOrder:
		return strings.Join(slices.Sorted(slices.Values(word.FindAllString(text, -1))), "")
	case AnyNumbers:
		return AnyOrder.apply(number.ReplaceAllString(text, "0"))
	case FirstWord:
		return firstWord.FindString(text)
	}
	return ""
}

// StepID returns the ID of the step that a place comes after, or 0 for the end.
func StepID(h value.History, at worker.Place) int {
	if at.After >= 0 && at.After < len(h) {
		return h[at.After].ID
	}
	return 0
}

// keyOf gives what only grows, such as a stub's calls, one key for all steps.
func keyOf(h value.History, at worker.Place) worker.Place {
	if at.After = StepID(h, at); at.Subject == worker.StubCalls || at.Subject == worker.Folder {
		at.After = 0
	}
	return at
}

func (b Blurs) hide(h value.History, p pair) bool {
	blur := b[keyOf(h, p.Place)]
	return p.old == p.new || blur.apply(p.old) == blur.apply(p.new)
}

// Learn blurs what differs between two detailed outcomes of the old version.
func (b Blurs) Learn(h value.History, one, other *workers.Outcome) {
	for after := range min(len(one.Sums), len(other.Sums)) {
		if one.Sums[after] == other.Sums[after] {
			continue
		}
		for _, p := range pairs(one, other, after) {
			for !b.hide(h, p) {
				b[keyOf(h, p.Place)]++
			}
		}
	}
}
