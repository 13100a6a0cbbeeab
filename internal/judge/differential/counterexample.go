package differential

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/result"
)

// A counterexample is a sequence of cases, the last of which differs.
type counterexample struct {
	cases    []driver.Case
	at       mismatch
	old, new driver.Outcome
	varies   bool // the old answer does, from run to run
}

// explain shrinks a confirmed difference and gets both answers in full.
func (t *trial) explain(ctx context.Context, cases []driver.Case, at mismatch) (*counterexample, error) {
	shrunk, err := t.shrink(ctx, cases)
	if err != nil {
		return nil, err
	}
	shrunk = append(slices.Clone(shrunk[:len(shrunk)-1]), asFirstCall(shrunk[len(shrunk)-1]))
	blurs := maps.Clone(t.blurs)
	if m, ok, err := t.confirm(ctx, shrunk); err != nil {
		return nil, err
	} else if ok {
		cases, at = shrunk, m
	} else {
		t.blurs = blurs
	}
	found := &counterexample{cases: cases, at: at}
	const attempts = 20 // the new code may differ on only some runs
	for range attempts {
		before, err := t.old.run(ctx, cases, rerunBudget, true)
		if err != nil {
			return nil, err
		}
		after, err := t.new.run(ctx, cases, rerunBudget, true)
		if err != nil {
			return nil, err
		}
		if len(before) == 0 || len(after) == 0 {
			continue
		}
		found.old, found.new = before[len(before)-1], after[len(after)-1]
		if mismatches := t.differences(found.old, found.new); len(mismatches) > 0 {
			found.at = mismatches[0]
			break
		}
	}
	found.varies = t.blurs[found.at.path] > driver.Exact
	return found, nil
}

// leaves returns the first leaf in which the two answers differ.
func (c *counterexample) leaves() (expression, old, new string) {
	var before, after []driver.Leaf
	if o := c.at.in(c.old); o != nil {
		before = o.Leaves
	}
	if o := c.at.in(c.new); o != nil {
		after = o.Leaves
	}
	for i := range max(len(before), len(after)) {
		switch {
		case i >= len(before):
			return after[i].Expression, absent, after[i].Value
		case i >= len(after):
			return before[i].Expression, before[i].Value, absent
		case before[i].Value != after[i].Value && before[i].Expression != after[i].Expression:
			return before[i].Expression, before[i].Value, "false"
		case before[i].Value != after[i].Value:
			return before[i].Expression, before[i].Value, after[i].Value
		}
	}
	return "", "", ""
}

// absent is the value of what one side does not have, such as a header.
const absent = "[]string(nil)"

// describe returns the counterexample as results show it.
func (c *counterexample) describe(h *harness, function string) *result.Counterexample {
	last := c.cases[len(c.cases)-1]
	step := c.at.step
	if c.at.path == cutPath {
		step = len(last.Steps) - 1
	}
	expression, old, new := c.leaves()
	old, _, _ = strings.Cut(old, " // ")
	assertion := &assertion{expression: expression, want: old, varies: c.varies}
	described := &result.Counterexample{Function: function, Package: h.pkg.Listed.ImportPath, What: expression, Old: old, New: new}

	switch before, after := c.at.in(c.old), c.at.in(c.new); {
	case c.at.path == cutPath:
		words := map[string]string{"": "returns", driver.SetupFailed: "fails in the calls that lead up to it"}
		described.What, described.Old, described.New = cutPath, cmp.Or(words[c.old.Cut], c.old.Cut), cmp.Or(words[c.new.Cut], c.new.Cut)
		assertion = nil
	case c.at.path == driver.PanicPath:
		words := map[string]string{"": "returns", driver.RuntimeError: "panics with " + driver.RuntimeError}
		described.What, described.Old, described.New = cutPath, cmp.Or(words[old], old), cmp.Or(words[new], new)
		assertion.panics = true
	case before != nil && after != nil && before.Whole != after.Whole && !strings.Contains(before.Whole, "0x") && len(before.Whole)+len(after.Whole) < 400:
		described.What, described.Old, described.New = variableOf(c.at.path), before.Whole, after.Whole
	case strings.Contains(c.at.path, " "):
		described.What = c.at.path
	}
	if described.What == "got" {
		described.What = "its result"
	}
	if step == len(last.Steps) {
		described.What += ", once the caller has reused its bytes"
	} else if made := slices.IndexFunc(last.Steps, func(s driver.Step) bool { return slices.Contains(s.Results, variableOf(c.at.path)) }); made >= 0 && made < step {
		described.What += ", after the next call"
	}

	w := &testWriter{harness: h}
	described.Input, described.Test = w.write(function, c.cases, step, assertion)
	described.Old, described.New = clipValue(described.Old), clipValue(described.New)
	return described
}

func variableOf(path string) string { return path[:strings.IndexAny(path+" ", " .?")] }

func clipValue(text string) string {
	const longest = 2000
	if len(text) > longest {
		return fmt.Sprintf("%s... (%d bytes)", strings.ToValidUTF8(text[:longest], ""), len(text))
	}
	return text
}
