package brief

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// A Check has a detail unless it is plain from its status, or from the reason.
type Check struct {
	Name   result.CheckName `json:"name"`
	Status result.Status    `json:"status"`
	Detail string           `json:"detail,omitempty"`
	Output string           `json:"output,omitempty"`
}

// A Counterexample has its test if that fits. TestFile always has it whole.
type Counterexample struct {
	Kind     result.DifferenceKind `json:"kind"`
	Allowed  bool                  `json:"allowed,omitempty"`
	Function string                `json:"function"`
	What     string                `json:"what"`
	Input    string                `json:"input"`
	Old      string                `json:"old"`
	New      string                `json:"new"`
	Test     string                `json:"test,omitempty"`
	TestFile string                `json:"test_file,omitempty"`
}

// A Row is one unit of one benchmark.
type Row struct {
	Benchmark string            `json:"benchmark"`
	Unit      string            `json:"unit"`
	Old       float64           `json:"old"`
	New       float64           `json:"new"`
	Ratio     float64           `json:"ratio"`
	Low       float64           `json:"low"`
	High      float64           `json:"high"`
	Verdict   result.RowVerdict `json:"verdict"`

	whole result.Row
}

func (b *builder) judgement(j result.Judgement) {
	b.Verdict, b.Reason = j.Verdict, b.clip(j.Reason, 800)
	var found []result.Counterexample
	for _, c := range j.Checks {
		check := Check{Name: c.Name, Status: c.Status}
		isPlain := c.Status == result.Passed && (c.Name == result.CheckBuild || c.Name == result.CheckVet || j.Verdict != result.Verified) ||
			c.Status == result.Skipped && j.Verdict != result.Verified && j.Verdict != result.Unverified
		if !isPlain && !strings.Contains(j.Reason, c.Detail) {
			check.Detail = b.clip(c.Detail, 400)
		}
		if c.Status == result.Failed && !strings.Contains(b.Reason, strings.TrimSpace(c.Output)) {
			check.Output = b.clip(c.Output, 2500)
		}
		b.Checks, found = append(b.Checks, check), append(found, c.Counterexamples()...)
	}
	if len(found) > 0 {
		b.counterexample(found[max(0, slices.IndexFunc(found, func(c result.Counterexample) bool { return !c.Allowed }))])
		if len(found) > 1 {
			b.LeftOut = append(b.LeftOut, result.Count(len(found)-1, "other difference"))
		}
	}
	b.NotChecked = b.sentences(slices.DeleteFunc(slices.Clone(j.Evidence.NotChecked), func(gap string) bool { return strings.Contains(b.Reason, gap) }), "unchecked part")
	b.rows(j.Rows)
}

func (b *builder) counterexample(c result.Counterexample) {
	b.Counterexample = &Counterexample{
		Kind: c.Kind, Allowed: c.Allowed, Function: c.Function, What: b.clip(c.What, 300),
		Input: b.clip(c.Input, 1500), Old: b.clip(c.Old, 500), New: b.clip(c.New, 500), TestFile: c.TestFile,
	}
	test := c.Test
	if start, _, hasHelpers := strings.Cut(test, result.HelpersComment); hasHelpers && len(test) > b.most(3500) {
		test = start + "\n// This needs some helpers. The test's file has them.\n"
	}
	if len(test) <= b.most(3500) && !c.Allowed {
		b.Counterexample.Test = test
	}
}

// rows puts losses first, and then gains, the largest first. It leaves out memory that is unchanged, and CPU that only repeats the time.
func (b *builder) rows(all []result.Row) {
	all = slices.DeleteFunc(slices.Clone(all), func(r result.Row) bool {
		return r.IsMemory() && r.Verdict == result.Same || r.Unit == result.UnitCPU && r.Verdict != result.Worse
	})
	order := []result.RowVerdict{result.Worse, result.Better, result.Unsure, result.Same}
	distance := func(r result.Row) float64 {
		if r.IsTime() {
			return 1000 + math.Abs(math.Log(r.Ratio))
		}
		return min(math.Abs(math.Log(r.Ratio)), 100)
	}
	slices.SortStableFunc(all, func(x, y result.Row) int {
		return cmp.Or(slices.Index(order, x.Verdict)-slices.Index(order, y.Verdict), cmp.Compare(distance(y), distance(x)))
	})
	b.Rows = []Row{}
	for _, r := range some(b, all, 18, "row") {
		b.Rows = append(b.Rows, Row{
			Benchmark: b.clip(r.Benchmark, 120), Unit: r.Unit, Old: rounded(r.Old), New: rounded(r.New),
			Ratio: rounded(r.Ratio), Low: rounded(r.Low), High: rounded(r.High), Verdict: r.Verdict, whole: r,
		})
	}
}

func nextAfterVerify(v *result.Verification) string {
	switch {
	case v.Verdict == result.Verified && v.Base == "":
		return "Apply the patch. To go on, commit it and diagnose again."
	case v.Verdict == result.Verified:
		return "Keep the change. To go on, commit it and diagnose again, so that the next verify judges only the next change."
	case v.Verdict == result.Broken:
		return "Mend what the failed check shows, and verify again."
	case v.Verdict == result.Differs:
		return "Make the new code do what the old code does, even on odd inputs, and verify again. Do not change the tests."
	case v.Verdict != result.Unverified:
		return "Undo the change. Diagnose shows where the time goes."
	case v.Incomplete:
		return "Verify again with a larger budget."
	case len(v.Evidence.NotChecked) > 0:
		return "This is no pass. Settle each part that was not checked: add a test that reaches it, or take it out of the change. Then verify again."
	case len(v.Rows) == 0:
		return "This is no pass. Add a benchmark that runs the changed code, and verify again."
	}
	return "This is no pass. Verify again with fewer benchmarks or a longer time, or look for a larger gain."
}

func (b *builder) comparison(c *result.Comparison) {
	b.rows(c.Rows)
	var gaps []string
	for _, gap := range c.Gaps {
		gaps = append(gaps, gap.Sentence())
	}
	b.Incomplete, b.NotChecked = c.Incomplete, b.sentences(gaps, "gap")
	if c.Gate != nil {
		b.Reason = "The gate is " + string(c.Gate.Status) + ": " + b.clip(c.Gate.Reason, 800)
	}
	b.Next = "Only speed was compared. Before you keep a change, verify it."
}
