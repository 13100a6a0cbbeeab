package brief

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func checkSize(t *testing.T, b *Brief) string {
	t.Helper()
	encoded, err := json.Marshal(b)
	if size := len(encoded) + len(b.Text()); err != nil || size > Limit {
		t.Errorf("%d bytes, %v", size, err)
	}
	return b.Text()
}

func TestAHugeVerificationKeepsWhatDecidesIt(t *testing.T) {
	long := strings.Repeat("é<\x01", 20_000)
	v := &result.Verification{Header: result.Header{RawData: "/run"}, Judgement: result.Judgement{Verdict: result.Differs, Reason: "F differs " + long}}
	found := result.Counterexample{Kind: result.KindResult, Function: "F", Input: "F(1)" + long, Old: long, New: long, Test: long, TestFile: "/run/test"}
	v.Checks = []result.Check{
		{Name: result.CheckTests, Status: result.Failed, Detail: long + "x", Output: long},
		{Name: result.CheckDifferential, Status: result.Failed, Counterexample: &result.Counterexample{Allowed: true}, OtherCounterexamples: []result.Counterexample{found}},
	}
	for i := range 500 {
		v.Rows = append(v.Rows, result.Row{Benchmark: fmt.Sprint("Benchmark", i), Unit: result.UnitTime, Old: 2, New: 1, Ratio: 0.5, Low: 0.4, High: 0.6, Verdict: result.Better})
		v.Warnings, v.Evidence.NotChecked = append(v.Warnings, long), append(v.Evidence.NotChecked, long+"y")
	}
	v.Rows[321].Verdict, v.Rows[321].High = result.Worse, result.Unbounded
	text := checkSize(t, Of(v))
	for _, want := range []string{"differs: F differs", "F(1)", "/run/test", "Measured:\nBenchmark321 ", " rows, ", "result.json"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestAHugeDiagnosisKeepsItsHottestLine(t *testing.T) {
	d := new(result.Diagnosis)
	for i := range 100 {
		fn := result.Function{Function: fmt.Sprint("f", i), Position: result.Position{File: "p.go", Line: 1000 * i}, Self: 0.3 / float64(i+1), Total: 0.5}
		for line := range 300 {
			fn.Lines = append(fn.Lines, result.CostedLine{Line: fn.Line + line, Source: strings.Repeat("x := y; ", 30), Total: 0.001})
		}
		d.Functions, d.Findings = append(d.Functions, fn), append(d.Findings, result.Finding{Summary: strings.Repeat("slow ", 500)})
	}
	d.Functions[0].Lines[250] = result.CostedLine{Line: 250, Source: "\thot()", Total: 0.25}
	if text := checkSize(t, Of(d)); !strings.Contains(text, "\n250 25%  hot()\n251 ") {
		t.Error(text)
	}
}

func TestUnverifiedIsNeverCalledAPass(t *testing.T) {
	v := &result.Verification{Judgement: result.Judgement{Verdict: result.Unverified, Evidence: result.Evidence{NotChecked: []string{"line 3 never ran"}}}}
	if text := Of(v).Text(); !strings.Contains(text, "- line 3 never ran") || !strings.Contains(text, "Next: This is no pass.") {
		t.Error(text)
	}
}
