// Package gotest writes a history as Go statements, and as a test that fails if one thing about it changes.
// The test needs nothing of hotline's: it gets a copy of what it uses of package world.
package gotest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A Claim is what a test holds to be true of a history.
type Claim struct {
	History value.History
	Check   Check
	// Place is what to look at, for the checks that look at one thing.
	Place worker.Place
	// Want is what the old code shows there, as a worker describes it.
	Want       string
	IsGoSyntax bool
	// Panicking holds the steps that a stub's panic ends, by index.
	Panicking []int
}

// A Check is a way to look at a history.
type Check uint8

// The checks.
const (
	Observed   Check = iota // the place, as its subject says
	Spare                   // the memory past the end of the slice in the place's slot
	Handed                  // whether what the place's stub was handed has changed since
	Unread                  // whether the place's stub has input left
	Goroutines              // how many are left
	OpenFiles
	Growth // whether the heap grows with the rounds of the last step
	Serial // whether the threads act as if they took turns
	Race   // what the race detector says
)

// A Listing is a claim as source code.
type Listing struct {
	// Input is the history, and What the thing about it that the test looks at.
	Input, What string
	// Want is what the test should expect. It is a guess, as the test's own types print otherwise than a worker's.
	Want string

	writer *writer
	body   string
}

// Write returns the listing of a claim, for a test in a package.
func Write(a *api.API, claim Claim, home Home) *Listing {
	w := newWriter(a, claim, home)
	if claim.Check == Serial || claim.Check == Race {
		l := w.concurrent()
		claim.Check = Race // which takes no notes
		l.Input = newWriter(a, claim, home).concurrent().Input
		return l
	}
	w.steps(claim.History)
	l := &Listing{Want: claim.Want, writer: w}
	before, got := w.look(l)
	l.Input = w.readable(w.lines)
	l.body = strings.Join(slices.Concat(before, w.settled(), []string{
		fmt.Sprintf("if got, want := %s, %s; got != want {", got, wantMark),
		fmt.Sprintf("t.Errorf(%q, got, want)", strings.ReplaceAll(l.What, "%", "%%")+":\n got %q\nwant %q"), "}",
	}), "\n")
	return l
}

const wantMark = "⟪want⟫"

var failure = regexp.MustCompile(`(?m)^\s+got (".*")$`)

// Got returns what a test that has failed saw, from its output.
func Got(output string) (string, bool) {
	match := failure.FindStringSubmatch(output)
	if match == nil {
		return "", false
	}
	got, err := strconv.Unquote(match[1])
	return got, err == nil
}

// look describes the claim's place. It returns the statements that come before the history, and an expression for what the test sees.
func (w *writer) look(l *Listing) (before []string, got string) {
	at := w.Place
	variable, stub := w.names[slot{at.ID, at.Slot}], w.stubs[at.ID]
	switch w.Check {
	case Spare:
		l.What = "the memory past the end of " + variable
		return nil, fmt.Sprintf("%s(%[2]s[len(%[2]s):cap(%[2]s)])", w.world("Describe"), variable)
	case Handed:
		l.What, l.Want = "what "+stub+" was handed, after the call", ""
		return nil, stub + ".Changed()"
	case Unread:
		l.What, l.Want = "whether "+stub+" has input left for its next reader", "true"
		return nil, "⟦fmt⟧.Sprint(" + stub + ".Unread() > 0)"
	case Goroutines:
		l.What = "the goroutines that are left"
		w.after = []string{w.world("Pause") + "(⟦time⟧.Minute)", w.world("Settle") + "()"}
		return []string{"goroutines := ⟦runtime⟧.NumGoroutine()"}, "⟦fmt⟧.Sprint(⟦runtime⟧.NumGoroutine() - goroutines)"
	case OpenFiles:
		l.What = "the files that are left open"
		return []string{"files := " + w.world("OpenFiles") + "()"}, "⟦fmt⟧.Sprint(" + w.world("OpenFiles") + "() - files)"
	case Growth:
		l.What, l.Want = "whether memory grows with each distinct input", "false"
		w.after = []string{"grown := " + w.world("LiveHeap") + "() - heap"}
		for _, name := range w.outer {
			w.after = append(w.after, "⟦runtime⟧.KeepAlive("+name+")")
		}
		return []string{w.world("Forgetful") + " = true", "heap := " + w.world("LiveHeap") + "()"}, fmt.Sprintf("⟦fmt⟧.Sprint(grown > %d)", 6*w.History[len(w.History)-1].Times)
	}
	return w.observe(l, variable, stub)
}

func (w *writer) observe(l *Listing, variable, stub string) (before []string, got string) {
	switch w.Place.Subject {
	case worker.Ending:
		l.What = "how the call ends"
		return nil, "ending"
	case worker.Rounds: // which a history that is fully shrunk does not need
		l.What = "what one of the rounds returns"
		return nil, ""
	case worker.StubCalls:
		l.What = "the calls on " + stub
		return nil, stub + ".Calls()"
	case worker.Folder:
		l.What = "the files that it leaves"
		return nil, w.world("Files") + "()"
	case worker.Printed:
		l.What = "what it prints"
		return []string{"printed := " + w.world("Listen") + "()"}, "printed()"
	case worker.Sentinel:
		sentinel := w.api.Errors[slices.IndexFunc(w.api.Errors, func(s api.Sentinel) bool { return s.Name == w.Place.Name })]
		l.What = "whether " + variable + " is " + sentinel.Name
		return nil, fmt.Sprintf(`⟦fmt⟧.Sprintf("errors.Is: %%v, ==: %%v", ⟦errors⟧.Is(%s, %s), %[1]s == %[2]s)`, variable, sentinel.Source)
	case worker.Argument:
		if w.Place.Name == "Context" {
			l.What = "whether " + variable + " keeps its context"
			return nil, "⟦fmt⟧.Sprint(" + variable + ".Context() == ⟦context⟧.Background())"
		}
		fallthrough
	case worker.Result:
		l.What = cmp.Or(map[string]string{"got": "its result", "err": "its error"}[variable], variable+", after the call")
		if t := w.types[slot{w.Place.ID, w.Place.Slot}]; t != nil && t.Has("WriteHeader") {
			l.What = "its response"
		}
	case worker.Final:
		l.What = variable + ", after the later calls"
	}
	if message, ok := plainError(w.Want); ok && variable == "err" {
		l.Want = message
		return nil, "⟦fmt⟧.Sprint(err)"
	} else if w.IsGoSyntax {
		return nil, `⟦fmt⟧.Sprintf("%#v", ` + variable + ")"
	}
	return nil, w.world("Describe") + "(" + variable + ")"
}

// plainError returns the message in the description of an error that has nothing else to show.
func plainError(description string) (string, bool) {
	if description == "nil" {
		return "<nil>", true
	}
	message, err := strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(description, "error("), ")"))
	return message, err == nil
}

// concurrent writes a history with threads as a scenario that notes all that its calls return.
func (w *writer) concurrent() *Listing {
	w.steps(w.History)
	l := &Listing{Input: w.readable(w.lines), writer: w, What: "what the calls see when they run at once"}
	scenario := strings.Join(w.lines, "\n")
	if w.Check == Race {
		l.What = "whether the calls race"
		l.body = fmt.Sprintf("// Run this test with -race.\nfor range 100 {\ntogether := %s\n_ = together\n%s\n}", w.world("Together"), scenario)
		return l
	}
	l.body = fmt.Sprintf(`got := %s(func(together func(...[]func())) string {
var seen [%d]string
%s
return ⟦strings⟧.Join(seen[:], "; ")
})
if got != "" {
t.Errorf("no order of the calls gives this: %%s", got)
}`, w.world("Unserial"), w.notes, scenario)
	return l
}
