package differential

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/judge/differential/driver"
)

const shrinkBudget = 8 * time.Second

// shrink returns the simplest sequence that it finds to differ in its last case.
func (t *trial) shrink(ctx context.Context, cases []driver.Case) ([]driver.Case, error) {
	deadline := time.Now().Add(shrinkBudget)
	// differs runs cases in one process a side, and returns the first from
	// index from on that differs.
	differs := func(cases []driver.Case, from int) (int, error) {
		old := t.old
		old.limits = oldLimits
		before, err := old.run(ctx, cases, time.Until(deadline), false)
		if err != nil {
			return -1, err
		}
		after, err := t.new.run(ctx, cases[:len(before)], time.Until(deadline), false)
		for i := from; i < len(after); i++ {
			if !fatal(before[i]) && before[i].Cut != driver.SetupFailed && len(t.differences(before[i], after[i])) > 0 {
				return i, err
			}
		}
		return -1, err
	}
	// First drop as much as possible of what came before.
	for chunk := len(cases) / 2; chunk > 0 && time.Now().Before(deadline); chunk /= 2 {
		for start := 0; start+chunk < len(cases) && time.Now().Before(deadline); {
			shorter := slices.Delete(slices.Clone(cases), start, start+chunk)
			if i, err := differs(shorter, len(shorter)-1); err != nil {
				return nil, err
			} else if i >= 0 {
				cases = shorter
			} else {
				start += chunk
			}
		}
	}
	for skip := 0; len(cases) == 1 && time.Now().Before(deadline); {
		const batch = 300
		var candidates []driver.Case
		for candidate := range simplerCases(cases[0]) {
			if candidates = append(candidates, candidate); len(candidates) == skip+batch {
				break
			}
		}
		if candidates = candidates[min(skip, len(candidates)):]; len(candidates) == 0 {
			break
		}
		i, err := differs(candidates, 0)
		if skip += len(candidates); i > 0 && err == nil { // did it owe that to those before it?
			var alone int
			if alone, err = differs(candidates[i:i+1], 0); alone < 0 {
				skip, i = skip-len(candidates)+i+1, -1
			}
		}
		if err != nil {
			return nil, err
		}
		if i >= 0 {
			cases, skip = candidates[i:i+1], 0
		}
	}
	return cases, nil
}

// simplerCases yields variations that are each smaller than c. One that lacks a
// variable fails to be set up, on both sides alike.
func simplerCases(c driver.Case) iter.Seq[driver.Case] {
	return func(yield func(driver.Case) bool) {
		for i := range slices.Backward(c.Steps) {
			if !yield(driver.Case{Steps: slices.Delete(slices.Clone(c.Steps), i, i+1)}) {
				return
			}
		}
		for i, step := range c.Steps {
			for j, arg := range step.Args {
				for value := range simplerValues(arg.Value) {
					if value.Kind == driver.Zero && (arg.Name == "recv" || step.Setup && j == 0 && step.Function[0] == '(') {
						continue
					}
					steps := slices.Clone(c.Steps)
					steps[i].Args = slices.Clone(step.Args)
					steps[i].Args[j].Value = value
					if !yield(driver.Case{Steps: steps}) {
						return
					}
				}
			}
		}
	}
}

func simplerValues(v driver.Value) iter.Seq[driver.Value] {
	return func(yield func(driver.Value) bool) {
		with := func(change func(*driver.Value)) bool {
			simpler := v
			simpler.Items, simpler.Names = slices.Clone(v.Items), slices.Clone(v.Names)
			change(&simpler)
			return yield(simpler)
		}
		if v.Kind != driver.Zero && v.Kind != driver.Supplied && !yield(driver.Value{Type: v.Type, Shape: v.Shape}) {
			return
		}
		if n := int64(v.Bits); v.Kind == driver.Number && (n > 1 || n < -1 && v.Shape == driver.SignedShape) && v.Shape != driver.FloatShape {
			for _, smaller := range []int64{1, n / 2, n - int64(cmp.Compare(n, 0))} {
				if !with(func(s *driver.Value) { s.Bits = uint64(smaller) }) {
					return
				}
			}
		}
		for from, to := range chunks(len(v.Text)) {
			for to < len(v.Text) && !utf8.RuneStart(v.Text[to]) {
				to++
			}
			if (utf8.RuneStart(v.Text[from]) || !utf8.ValidString(v.Text)) && !with(func(s *driver.Value) { s.Text = v.Text[:from] + v.Text[to:] }) {
				return
			}
		}
		first, each := 0, map[driver.Kind]int{driver.List: 1, driver.Struct: 1, driver.Map: 2}[v.Kind]
		if v.Name == driver.Request {
			first, each = 3, 2 // its headers
		}
		if each > 0 {
			for from, to := range chunks((len(v.Items) - first) / each) {
				if !with(func(s *driver.Value) {
					if s.Items = slices.Delete(s.Items, first+from*each, first+to*each); v.Kind == driver.Struct {
						s.Names = slices.Delete(s.Names, from, to)
					}
				}) {
					return
				}
			}
		}
		for i, part := range v.Items {
			if v.Name == driver.Callback || v.Name == driver.Request && i == 0 {
				continue
			}
			for simpler := range simplerValues(part) {
				if !with(func(s *driver.Value) { s.Items[i] = simpler }) {
					return
				}
			}
		}
	}
}

// chunks yields the ranges to try removing from n items, largest first.
func chunks(n int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for size := n; size > 0 && n/size <= 128; size /= 2 {
			for from := 0; from < n; from += size {
				if !yield(from, min(n, from+size)) {
					return
				}
			}
		}
	}
}
