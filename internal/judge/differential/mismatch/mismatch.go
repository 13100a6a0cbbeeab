// Package mismatch finds where two outcomes of a history part, and names the kind of difference.
package mismatch

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A Difference is one thing that a caller sees differently.
type Difference struct {
	Kind  result.DifferenceKind
	Check gotest.Check
	worker.Place
	Old, New   string
	IsGoSyntax bool
}

// Overruns is how a call ends that took its process past the limits.
const Overruns = "hangs, or needs far more time or memory"

// FirstStep returns the index of the first step whose sums differ, or -1. It needs no detailed outcomes.
func FirstStep(old, new *workers.Outcome) int {
	for i := range min(len(old.Sums), len(new.Sums)) {
		if old.Sums[i] != new.Sums[i] {
			bothPanic := old.End == worker.Panicked && new.End == worker.Panicked && len(old.Sums) == i+1 && len(new.Sums) == i+1
			if bothPanic && (old.IsFault || new.IsFault) {
				return -1
			}
			return i
		}
	}
	if old.End != new.End || len(old.Sums) != len(new.Sums) {
		return min(len(old.Sums), len(new.Sums))
	}
	return -1
}

// IsOldPanic reports whether two outcomes agree up to a call in which only the old version panics.
func IsOldPanic(old, new *workers.Outcome) bool {
	return old.End == worker.Panicked && !new.IsFatal() && FirstStep(old, new) == len(old.Sums)-1
}

// Observed returns the first difference between two detailed outcomes that blurs do not hide, or nil.
func Observed(h value.History, old, new *workers.Outcome, blurs Blurs) *Difference {
	if new.IsFatal() {
		return death(h, old, new)
	}
	for after := range min(len(old.Sums), len(new.Sums)) {
		var found *Difference
		for _, pair := range pairs(old, new, after) {
			isAlike := blurs.hide(h, pair)
			switch {
			case pair.Subject == worker.Ending && pair.old != pair.new:
				if kind := endingKind(pair, old, h[after].Recovers); !isAlike && kind != "" {
					return pair.difference(kind)
				}
				return nil // the versions have gone different ways
			case !isAlike && (found == nil || kindOf(pair) == result.KindError && found.Kind != result.KindError):
				found = pair.difference(kindOf(pair))
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

var fatalLine = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)

// death blames the last step, as a process that is gone cannot tell. In a history that has been shrunk, that is right.
func death(h value.History, old, new *workers.Outcome) *Difference {
	d := &Difference{Kind: result.KindHang, Place: worker.Place{After: len(h) - 1}, Old: worker.Returns, New: Overruns}
	if old.End != worker.Finished {
		return nil
	} else if new.End == worker.Crashed {
		d.Kind, d.New = result.KindPanic, strings.TrimSuffix("ends the program: "+fatalLine.FindString(new.Output), ": ")
	}
	return d
}

// A pair is what both versions show at one place.
type pair struct {
	worker.Place
	old, new   string
	isGoSyntax bool
}

const notThatError = "errors.Is: false, ==: false"

// pairs returns the observations of one step. Only a sentinel can be missing on one side, unless the step ended differently.
func pairs(old, new *workers.Outcome, after int) (all []pair) {
	for side, outcome := range []*workers.Outcome{old, new} {
		for _, o := range outcome.Observations {
			if o.After != after {
				continue
			}
			i := slices.IndexFunc(all, func(p pair) bool { return p.Place == o.Place })
			if i < 0 {
				i, all = len(all), append(all, pair{Place: o.Place, isGoSyntax: o.IsGoSyntax})
				if o.Subject == worker.Sentinel {
					all[i].old, all[i].new = notThatError, notThatError
				}
			}
			if side == 0 {
				all[i].old = o.Text
			} else {
				all[i].new = o.Text
			}
		}
	}
	return all
}

func (p pair) difference(kind result.DifferenceKind) *Difference {
	return &Difference{Kind: kind, Place: p.Place, Old: p.old, New: p.new, IsGoSyntax: p.isGoSyntax}
}

// endingKind returns "" for two ways to fail that no caller would tell apart.
func endingKind(p pair, old *workers.Outcome, recovers bool) result.DifferenceKind {
	oldPanics, newPanics := strings.HasPrefix(p.old, worker.Panics), strings.HasPrefix(p.new, worker.Panics)
	switch {
	case p.old == "" || p.new == "": // one lacked an argument, which an earlier difference explains
		return ""
	case oldPanics && newPanics && (p.old == worker.Faults || p.new == worker.Faults):
		return ""
	case oldPanics && newPanics:
		return result.KindErrorText
	case oldPanics && p.After < len(old.Sums)-1 && !recovers: // it was a stub that panicked
		return result.KindCalls
	case oldPanics:
		return result.KindOldPanic
	case newPanics:
		return result.KindPanic
	}
	return result.KindHang
}

var (
	isError    = regexp.MustCompile(`^error\b`)
	isResponse = regexp.MustCompile(`^\d{3} map\[`)
	written    = regexp.MustCompile(`(; )?wrote "(?:[^"\\]|\\.)*"(; )?`)
)

func kindOf(p pair) result.DifferenceKind {
	switch p.Subject {
	case worker.Result, worker.Rounds:
		if isError.MatchString(p.old) || isError.MatchString(p.new) {
			return result.KindError
		}
		return result.KindResult
	case worker.Sentinel:
		return result.KindError
	case worker.StubCalls:
		if written.ReplaceAllString(p.old, "") != written.ReplaceAllString(p.new, "") {
			return result.KindCalls
		}
	case worker.Argument, worker.Final:
		if !isResponse.MatchString(p.old) {
			return result.KindState
		}
	}
	return result.KindOutput
}

// Harm returns the difference that a mark of the new version's stands for.
func Harm(m worker.Mark) *Difference {
	d := &Difference{Kind: result.KindAliasing, Place: worker.Place{After: m.After, Subject: worker.Final, ID: m.ID, Slot: m.Slot}, Old: m.Before, New: m.Now}
	switch m.Harm {
	case worker.WroteSpare:
		d.Check = gotest.Spare
	case worker.ChangedHanded:
		d.Check, d.Old = gotest.Handed, "stays as it was"
	case worker.Consumed:
		d.Kind, d.Subject = result.KindState, worker.Argument
	case worker.ReadAhead:
		d.Kind, d.Check, d.Old, d.New = result.KindState, gotest.Unread, "true", "false"
	}
	return d
}

// Leak returns what more the new version has left behind than the old, or nil.
func Leak(h value.History, old, new *workers.Outcome) *Difference {
	d := &Difference{Kind: result.KindLeak, Place: worker.Place{After: len(h)}}
	switch {
	case old.End != worker.Finished || new.End != worker.Finished:
		return nil
	case new.Goroutines > max(old.Goroutines, 0):
		d.Check, d.Old, d.New = gotest.Goroutines, fmt.Sprint(old.Goroutines), fmt.Sprint(new.Goroutines)
	case new.OpenFiles > max(old.OpenFiles, 0):
		d.Check, d.Old, d.New = gotest.OpenFiles, strconv.Itoa(old.OpenFiles), strconv.Itoa(new.OpenFiles)
	default:
		return nil
	}
	return d
}
