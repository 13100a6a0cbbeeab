package differential

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// A trial runs one function's cases on both sides.
type trial struct {
	old, new side
	// blurs holds, by path, what must be left out for the old code to agree
	// with itself. driver.Blurs means all of it.
	blurs map[string]driver.Blur
	// compared holds the cases that ran to their end on both sides.
	compared      []driver.Case
	tried, inputs int // cases; those that could be set up
	unrepeated    int // mismatches that could not be had again
	// recurred tells that the new code answered one case differently twice, which is too seldom to show
	// and too often to dismiss. Once is no sign: a pause at the wrong moment does that to code that reads the clock.
	recurred bool
}

// A mismatch is where two outcomes of a case part.
type mismatch struct {
	step int
	path string // cutPath, if it is in how the case ended
}

const (
	cutPath = "the call"
	// firstBudget is for the old code's first run; cases that it has no time for are dropped.
	firstBudget = 2 * time.Second
	rerunBudget = 30 * time.Second
)

func (t *trial) differences(a, b driver.Outcome) []mismatch {
	if fatal(a) || fatal(b) || (a.Cut == driver.SetupFailed) != (b.Cut == driver.SetupFailed) {
		if a.Cut != b.Cut && t.blurs[cutPath] < driver.Blurs {
			return []mismatch{{path: cutPath}}
		}
		return nil
	}
	var found []mismatch
	for _, pair := range [][2]driver.Outcome{{a, b}, {b, a}} {
		for _, o := range pair[0].Observations {
			m, blur := mismatch{o.Step, o.Path}, t.blurs[o.Path]
			other := m.in(pair[1])
			switch {
			case blur == driver.Blurs || slices.Contains(found, m):
			case other == nil && (strings.Contains(o.Path, driver.Optional) || a.Cut != b.Cut):
			case other == nil || other.Digests[blur] != o.Digests[blur]:
				found = append(found, m)
			}
		}
	}
	return found
}

// fatal reports whether a case took its process with it.
func fatal(o driver.Outcome) bool {
	return o.Cut == crashed || o.Cut == driver.TooSlow || o.Cut == driver.TooLarge
}

func (m mismatch) in(o driver.Outcome) *driver.Observation {
	if i := slices.IndexFunc(o.Observations, func(o driver.Observation) bool { return o.Step == m.step && o.Path == m.path }); i >= 0 {
		return &o.Observations[i]
	}
	return nil
}

// learn blurs what differs between two runs of the old code.
func (t *trial) learn(first, second []driver.Outcome) {
	// A blur that serves one case may not serve an earlier one, so go round again.
	for again := true; again; {
		again = false
		for i := range min(len(first), len(second)) {
			if mismatches := t.differences(first[i], second[i]); len(mismatches) > 0 {
				t.blurs[mismatches[0].path]++
				again = true
			}
		}
	}
}

// screen returns the cases that the old code survives, and their outcomes if
// they all came from one process.
func (t *trial) screen(ctx context.Context, cases []driver.Case) ([]driver.Case, []driver.Outcome, error) {
	const mostRestarts = 12
	var survivors []driver.Case
	deadline := time.Now().Add(firstBudget)
	for restart := 0; ; restart++ {
		outcomes, err := t.old.run(ctx, cases, max(time.Until(deadline), firstBudget/10), false)
		if err != nil {
			return nil, nil, err
		}
		if len(outcomes) == 0 || !fatal(outcomes[len(outcomes)-1]) {
			if survivors = append(survivors, cases[:len(outcomes)]...); restart > 0 {
				outcomes = nil
			}
			return survivors, outcomes, nil
		}
		survivors, cases = append(survivors, cases[:len(outcomes)-1]...), cases[len(outcomes):]
		if restart == mostRestarts || time.Now().After(deadline) {
			return survivors, nil, nil
		}
	}
}

// search returns a confirmed counterexample, or nil.
func (t *trial) search(ctx context.Context, cases []driver.Case) (*counterexample, error) {
	cases, before, err := t.screen(ctx, cases)
	if err != nil {
		return nil, err
	}
	t.old.limits, t.tried = t.new.limits, len(cases)
	if before == nil {
		if before, err = t.old.run(ctx, cases, rerunBudget, false); err != nil {
			return nil, err
		}
	}
	// The new code runs between the two runs of the old, so that a clock that
	// ticks for it ticks for them.
	after, err := t.new.run(ctx, cases, rerunBudget, false)
	if err != nil {
		return nil, err
	}
	again, err := t.old.run(ctx, cases, rerunBudget, false)
	if err != nil {
		return nil, err
	}
	t.learn(before, again)
	for i := range min(len(before), len(after), len(again)) {
		if mismatches := t.differences(before[i], after[i]); len(mismatches) > 0 {
			found, err := t.pursue(ctx, cases[:i+1], mismatches[0])
			if found != nil || err != nil {
				return found, err
			}
		}
		if before[i].Cut != driver.SetupFailed {
			t.inputs++
		}
		if before[i].Cut == "" {
			t.compared = append(t.compared, cases[i])
		}
	}
	return nil, nil
}

// pursue tries to reproduce a mismatch in the last of cases: alone, or else
// after the others. One that comes and goes in the old code too is blurred.
func (t *trial) pursue(ctx context.Context, cases []driver.Case, first mismatch) (*counterexample, error) {
	blur := t.blurs[first.path]
	for _, sequence := range [][]driver.Case{cases[len(cases)-1:], cases} {
		m, ok, err := t.confirm(ctx, sequence)
		if err != nil {
			return nil, err
		}
		if ok {
			return t.explain(ctx, sequence, m)
		}
		if t.blurs[first.path] > blur {
			return nil, nil
		}
	}
	// It was seen once and never again, on either side.
	if t.unrepeated++; t.unrepeated > mostUnrepeated && blur < driver.Blurs {
		t.blurs[first.path]++
	}
	return nil, nil
}

const mostUnrepeated = 2

// confirm reruns cases in new processes. The last must give one answer in the
// old code every time, and another in the new at least twice.
func (t *trial) confirm(ctx context.Context, cases []driver.Case) (mismatch, bool, error) {
	rounds := 12
	if len(cases) > 50 {
		rounds = 4
	}
	last := func(s side) ([]driver.Outcome, error) {
		outcomes, err := s.run(ctx, cases, rerunBudget, false)
		return outcomes[max(0, len(outcomes)-1):], err
	}
	reference, err := last(t.old)
	if err != nil || len(reference) == 0 {
		return mismatch{}, false, err
	}
	var others []driver.Outcome
	for range rounds {
		if len(others) < 2 {
			after, err := last(t.new)
			if err != nil {
				return mismatch{}, false, err
			}
			if len(after) == 1 && len(t.differences(reference[0], after[0])) > 0 {
				others = append(others, after[0])
			}
		}
		again, err := last(t.old)
		if err != nil {
			return mismatch{}, false, err
		}
		t.learn(reference, again)
	}
	if len(others) == 0 || len(t.differences(reference[0], others[0])) == 0 {
		return mismatch{}, false, nil
	}
	if len(others) == 1 {
		t.recurred = true
		return mismatch{}, false, nil
	}
	return t.differences(reference[0], others[0])[0], true, nil
}

// varying describes what had to be blurred.
func (t *trial) varying() []string {
	words := map[driver.Blur]string{driver.AnyOrder: "order of ", driver.AnyNumbers: "numbers in ", driver.AnyOrderOrNumbers: "order and numbers in "}
	var notes []string
	for _, path := range slices.Sorted(maps.Keys(t.blurs)) {
		// The second call's variables only repeat the first's.
		variable := variableOf(path)
		if _, repeats := t.blurs[strings.TrimSuffix(variable, secondCall)+path[len(variable):]]; !repeats || !strings.HasSuffix(variable, secondCall) {
			notes = append(notes, words[t.blurs[path]]+path)
		}
	}
	return notes
}

// blind reports whether the function's main answer is not compared at all.
func (t *trial) blind() bool {
	return slices.ContainsFunc([]string{"got", "w", "w body", driver.PanicPath, cutPath}, func(path string) bool { return t.blurs[path] == driver.Blurs })
}
