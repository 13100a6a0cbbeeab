package result

import (
	"fmt"
	"slices"
	"strings"
)

// A Counterexample is an input on which the old and the new code differ.
type Counterexample struct {
	Kind DifferenceKind `json:"kind"`
	// Allowed means that the user accepts differences of this kind, so it does not fail the check.
	Allowed  bool   `json:"allowed,omitempty"`
	Package  string `json:"package"`
	Function string `json:"function"`
	Input    string `json:"input"` // Go statements
	What     string `json:"what"`  // which of their effects differs
	Old      string `json:"old"`
	New      string `json:"new"`
	// Test is a test file that passes on the old code and fails on the new. It is empty if none was confirmed.
	Test string `json:"test"`
	// TestFile is the path of a copy of Test, if one was saved.
	TestFile string `json:"test_file,omitempty"`
}

// HelpersComment starts the part of a test that is the same in many.
const HelpersComment = "\n// The rest stands for the caller's world, and is the same in all such tests.\n"

// Counterexamples returns all that a check found, the gravest first.
func (c Check) Counterexamples() []Counterexample {
	if c.Counterexample == nil {
		return c.OtherCounterexamples
	}
	return append([]Counterexample{*c.Counterexample}, c.OtherCounterexamples...)
}

// A DifferenceKind says in what way the new code behaves differently.
type DifferenceKind string

// The kinds of difference, the gravest first.
const (
	KindPanic     DifferenceKind = "panic" // the new code panics or crashes
	KindHang      DifferenceKind = "hang"
	KindResult    DifferenceKind = "result"
	KindError     DifferenceKind = "error"  // whether there is one, or which
	KindCalls     DifferenceKind = "calls"  // on a caller's interface or callback
	KindOutput    DifferenceKind = "output" // bytes written, responses, files, standard output
	KindState     DifferenceKind = "state"  // arguments or exported variables after a call
	KindAliasing  DifferenceKind = "aliasing"
	KindRace      DifferenceKind = "race"
	KindAtomicity DifferenceKind = "atomicity"
	KindLeak      DifferenceKind = "leak" // goroutines, open files
	KindGrowth    DifferenceKind = "growth"
	KindOldPanic  DifferenceKind = "old-panic"
	KindNilEmpty  DifferenceKind = "nil-empty"
	KindErrorText DifferenceKind = "error-text"
)

var kindsByGravity = []DifferenceKind{
	KindPanic, KindHang, KindResult, KindError, KindCalls, KindOutput, KindState, KindAliasing,
	KindRace, KindAtomicity, KindLeak, KindGrowth, KindOldPanic, KindNilEmpty, KindErrorText,
}

// Gravity is lower for a graver kind. An unknown kind is the gravest, at -1.
func (k DifferenceKind) Gravity() int { return slices.Index(kindsByGravity, k) }

// AllowableKinds returns the kinds that a user can accept.
func AllowableKinds() []DifferenceKind {
	return []DifferenceKind{KindErrorText, KindOldPanic, KindNilEmpty, KindGrowth}
}

// CanBeAllowed reports whether a user can accept differences of this kind.
func (k DifferenceKind) CanBeAllowed() bool { return slices.Contains(AllowableKinds(), k) }

// ParseAllowedKind reads one of AllowableKinds.
func ParseAllowedKind(name string) (DifferenceKind, error) {
	kind := DifferenceKind(strings.ToLower(strings.TrimSpace(name)))
	if !kind.CanBeAllowed() {
		return "", fmt.Errorf("%q cannot be allowed; the kinds that can are %s", name, JoinKinds(AllowableKinds(), ", "))
	}
	return kind, nil
}

// JoinKinds lists kinds with a separator between them.
func JoinKinds(kinds []DifferenceKind, separator string) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, string(kind))
	}
	return strings.Join(names, separator)
}
