package mismatch

import (
	"hash/maphash"
	"strings"
	"unicode"
	"unicode/utf8"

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

var seed = maphash.MakeSeed()

// digest is the same for texts that differ only in what the blur leaves out.
func (b Blur) digest(text string) (sum uint64) {
	switch b {
	case Exact:
		return maphash.String(seed, text)
	case FirstWord:
		return maphash.String(seed, strings.TrimSuffix(text, strings.TrimLeftFunc(text, unicode.IsLetter)))
	case Anything:
		return 0
	}
	for text != "" {
		var word string
		word, text = nextWord(text)
		if b == AnyOrder || strings.Trim(word, "0123456789-+.e") != "" {
			sum += maphash.String(seed, word)
		}
	}
	return sum
}

// nextWord cuts off some digits, some letters, an escape or one other byte.
func nextWord(text string) (word, rest string) {
	end := 1
	switch class := classOf(text[0]); {
	case text[0] == '\\':
		end = min(2, len(text))
	case class != 0:
		for end < len(text) && classOf(text[end]) == class {
			end++
		}
	}
	return text[:end], text[end:]
}

func classOf(c byte) byte {
	if '0' <= c && c <= '9' {
		return '0'
	} else if c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) {
		return 'a'
	}
	return 0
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
	return p.old == p.new || blur.digest(p.old) == blur.digest(p.new)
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

// Habits hold, for each function, the greatest blurs that its calls have needed in any history.
type Habits map[habit]Blur

type habit struct {
	function string
	subject  worker.Subject
	slot     int
}

func habitOf(h value.History, key worker.Place) habit {
	for _, step := range h {
		if step.ID == key.After {
			return habit{step.Func, key.Subject, key.Slot}
		}
	}
	return habit{"", key.Subject, key.Slot}
}

// Add takes in the blurs of one history.
func (habits Habits) Add(h value.History, blurs Blurs) {
	for key, blur := range blurs {
		habits[habitOf(h, key)] = max(habits[habitOf(h, key)], blur)
	}
}

// Blurs returns those that a history, with a detailed outcome, is likely to need.
func (habits Habits) Blurs(h value.History, outcome *workers.Outcome) Blurs {
	blurs := make(Blurs)
	for _, o := range outcome.Observations {
		blurs[keyOf(h, o.Place)] = habits[habitOf(h, keyOf(h, o.Place))]
	}
	return blurs
}
