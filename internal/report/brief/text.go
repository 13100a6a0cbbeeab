package brief

import (
	"fmt"
	"strings"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// Text returns the brief in plain lines, with the answer first.
func (b *Brief) Text() string {
	var w writer
	if b.Verdict != "" {
		w.line("%s: %s", b.Verdict, b.Reason)
	} else if b.Reason != "" {
		w.line("%s", b.Reason)
	}
	if b.Incomplete {
		w.line("The result is incomplete.")
	}
	w.checks(b.Checks)
	w.counterexample(b.Counterexample)
	w.list("Not checked", b.NotChecked)
	w.rows(b.Rows)
	w.profile(b)
	w.list("Notes", b.Warnings)
	if b.Next != "" {
		w.line("\nNext: %s", b.Next)
	}
	if b.Result != "" && len(b.LeftOut) > 0 {
		w.line("The whole result, with %s more, is in %s", strings.Join(b.LeftOut, ", "), b.Result)
	} else if b.Result != "" {
		w.line("The whole result is in %s", b.Result)
	}
	return report.Printable(strings.TrimLeft(w.String(), "\n"))
}

type writer struct{ strings.Builder }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) list(title string, items []string) {
	if len(items) > 0 {
		w.line("\n%s:\n- %s", title, strings.Join(items, "\n- "))
	}
}

func (w *writer) checks(all []Check) {
	var statuses []string
	for _, c := range all {
		statuses = append(statuses, fmt.Sprint(c.Name, " ", c.Status))
	}
	if len(all) > 0 {
		w.line("\nChecks: %s.", strings.Join(statuses, ", "))
	}
	for _, c := range all {
		if c.Detail+c.Output != "" {
			w.line("%s: %s", c.Name, strings.TrimSpace(c.Detail+"\n"+c.Output))
		}
	}
}

func (w *writer) counterexample(c *Counterexample) {
	if c == nil {
		return
	}
	w.line("\n%s differs in %s (%s):\n%s\nold: %s\nnew: %s", c.Function, c.What, c.Kind, strings.TrimSpace(c.Input), c.Old, c.New)
	if c.Allowed {
		w.line("That kind of difference was allowed.")
		return
	}
	if c.Test != "" {
		w.line("\nThis test passes on the old code, and fails on the new:\n%s", strings.TrimSpace(c.Test))
	}
	if c.TestFile != "" {
		w.line("\nThe test's file is %s", c.TestFile)
	}
}

func (w *writer) rows(all []Row) {
	if len(all) > 0 {
		w.line("\nMeasured:")
	}
	for _, r := range all {
		movement := r.whole.Movement()
		if r.whole.IsTime() && r.Verdict == result.Better && !strings.Contains(movement, "faster") {
			movement += fmt.Sprintf(", or %.2fx faster", 1/r.whole.Ratio)
		}
		w.line("%s %s: %s -> %s, %s, %s", r.Benchmark, r.whole.Measure(), result.Quantity(r.Old, r.Unit), result.Quantity(r.New, r.Unit), r.Verdict, movement)
	}
}

func (w *writer) profile(b *Brief) {
	for _, x := range b.Benchmarks {
		w.line("%s: %s, %s, %s allocations", x.Name, result.Quantity(x.NsPerOp, result.UnitTime), result.Quantity(x.BytesPerOp, result.UnitBytes), result.Quantity(x.AllocsPerOp, result.UnitAllocs))
	}
	if len(b.Functions) > 0 {
		w.line("\nCPU by function. \"Own\" includes library calls. \"In all\" adds your functions below it, and is the most that it could save.")
	}
	if len(b.Functions) > 0 && len(b.Benchmarks) > 1 {
		w.line("These shares are the mean of the benchmarks. Those of a finding are of the one that it names.")
	}
	for _, fn := range b.Functions {
		w.function(fn)
	}
	if len(b.Findings) > 0 {
		w.line("\nFindings:")
	} else if b.Findings != nil {
		w.line("\nNo line of yours has a cost worth reporting.")
	}
	for i, f := range b.Findings {
		cost := fmt.Sprintf("%s CPU, %s bytes", percent(f.Share.CPU), percent(f.Share.Bytes))
		if f.Benchmark != "" {
			cost += " in " + f.Benchmark
		}
		w.line("%d. %s:%d %s, %s (%s; saves %s at most)", i+1, f.File, f.Line, f.Function, f.Cause, cost, percent(f.MaxSaving))
		if f.Fixable {
			f.Remedy += " \"hotline fix\" can rewrite it."
		}
		w.line("   %s", strings.TrimSpace(f.Summary+" "+f.Remedy))
	}
	if s := b.Suggestion; s != nil {
		w.line("\nA benchmark to start from, for %s:\n%s", s.File, s.Code)
	}
}

func (w *writer) function(fn Function) {
	text := fmt.Sprintf("%s, %s:%d: %s own, %s in all", fn.Function, fn.File, fn.Line, percent(fn.Self), percent(fn.Total))
	if fn.Calls != nil {
		text += fmt.Sprintf("; %s calls/op in %s", result.Quantity(fn.Calls.PerOp, ""), fn.Calls.Benchmark)
	}
	for i, caller := range fn.Callers {
		text += fmt.Sprint([]string{"; from ", ", "}[min(i, 1)], caller.Function, " ", percent(caller.Share))
	}
	if fn.Source != "" {
		text = "\n" + text + "\n" + fn.Source
	}
	w.line("%s", strings.TrimSuffix(text, "\n"))
}
