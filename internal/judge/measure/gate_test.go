package measure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
)

// thrice returns three runs of a benchmark.
func thrice(name, figures string) string {
	return strings.Repeat("Benchmark"+name+"-2   \t 1000\t "+figures+"\n", 3)
}

// passing returns what go test prints for a package.
func passing(pkg string, results ...string) string {
	return "goos: linux\ngoarch: amd64\npkg: " + pkg + "\ncpu: Example\n" + strings.Join(results, "") + "PASS\nok  \t" + pkg + "\t1.2s\n"
}

func events(actions ...string) (text string) {
	for _, action := range actions {
		text += fmt.Sprintf(`{"Action":%q,"Package":"example.com/a"}`+"\n", action)
	}
	return text
}

func gateOf(t *testing.T, old, new string) *result.Comparison {
	t.Helper()
	c := &result.Comparison{}
	if err := CompareSaved(readText(t, old), readText(t, new), 0.02, c); err != nil {
		t.Fatal(err)
	}
	c.Gate = Gate(c, 0.05)
	if _, err := json.Marshal(c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGateOnFiles(t *testing.T) {
	a, b := thrice("A", "100 ns/op"), thrice("B", "200 ns/op")
	whole := passing("example.com/a", a, b)
	head, _, _ := strings.Cut(whole, "PASS")
	with := func(figures string) string { return thrice("A", "100 ns/op "+figures) }
	const failed, passed = result.GateFailed, result.GatePassed
	for _, c := range []struct {
		name, old, new string
		gap            result.GapKind
		status         result.GateStatus // unsure, if empty
	}{
		{"the same", whole, whole, "", passed},
		{"only the lines of results", a + b, a + b, "", passed},
		{"the lines of results against whole output", whole, a + b, "", passed},
		{"no PASS on either side", head, head, "", passed},
		{"an added benchmark", passing("example.com/a", a), whole, "", passed},
		{"logs that look like failures", whole, passing("example.com/a", a, "panic: recovered\nstatus FAIL\n    a_test.go:3: --- FAIL\n", b), "", passed},
		{"whole events", whole, events("start") + asEvents(whole) + events("pass"), "", passed},

		{"a panic", whole, head + "panic: boom\n\ngoroutine 1 [running]:\nexit status 2\nFAIL\texample.com/a\t1.1s\nFAIL\n", result.GapFailed, ""},
		{"a panic of a bare binary", a + b, a + b + "panic: boom\n", result.GapFailed, ""},
		{"a panic before another run", whole, head + "fatal error: out of memory\n" + whole, result.GapFailed, ""},
		{"a kill", whole, head + "signal: killed\nFAIL\texample.com/a\t41.1s\n", result.GapFailed, ""},
		{"another package that did not build", whole, "FAIL\texample.com/b [build failed]\n" + whole, result.GapFailed, ""},
		{"the same in a CI log", whole, "12:00:01 FAIL\texample.com/b [setup failed]\n" + whole, result.GapFailed, ""},
		{"a build that failed, in events", whole, events("build-fail") + asEvents(whole), result.GapFailed, ""},
		{"a failure in the old run", whole + "--- FAIL: BenchmarkC\n", whole, result.GapFailed, ""},
		{"no end", whole, head, result.GapCutOff, ""},
		{"no last event", whole, events("start") + asEvents(whole), result.GapCutOff, ""},
		{"half a line", a + b, a + b + "BenchmarkC-2   \t", result.GapCutOff, ""},
		{"fewer runs of the last", a + b, a + b[:2*len(b)/3], result.GapCutOff, ""},
		{"a skip", whole, passing("example.com/a", a, "--- SKIP: BenchmarkB\n"), result.GapSkipped, ""},
		{"a skip without -v", whole, passing("example.com/a", a), result.GapMissing, ""},
		{"a lost package", whole + passing("example.com/b", a), whole, result.GapMissing, ""},
		{"a lost unit", with("8 B/op"), a, result.GapMissing, ""},
		{"an added unit", a, with("8 B/op"), "", passed},

		{"NaN", with("0.5 hits"), with("NaN hits"), result.GapNotANumber, ""},
		{"Inf in one run", with("0.5 hits"), with("0.5 hits") + "BenchmarkA-2 1 100 ns/op +Inf hits\n", result.GapNotANumber, ""},
		{"a time that is NaN", a, thrice("A", "NaN ns/op"), result.GapNotANumber, ""},
		{"a loss beside a NaN", with("NaN hits"), thrice("A", "200 ns/op NaN hits"), result.GapNotANumber, failed},

		{"a smaller input", with("1000.00 MB/s"), thrice("A", "10 ns/op 1000.00 MB/s"), result.GapOtherInput, ""},
		{"the same input, faster", with("1000.00 MB/s"), thrice("A", "30 ns/op 3333.33 MB/s"), "", passed},
		{"a throughput of few digits", thrice("A", "70000 ns/op 0.01 MB/s"), thrice("A", "60000 ns/op 0.02 MB/s"), "", passed},
		{"another processor", whole, strings.ReplaceAll(whole, "Example", "Faster"), result.GapOtherMachine, ""},
		{"more cores", a, strings.ReplaceAll(a, "-2", "-8"), result.GapOtherMachine, ""},

		{"a rate that is better lower", "Unit errors/s better=lower\n" + with("1 errors/s"), with("2 errors/s"), "", failed},
		{"a later key", "Unit qps better=higher\nUnit qps assume=nothing\n" + with("2 qps"), with("1 qps"), "", failed},
		{"a declaration after the results, in a CI log", with("1 qps"), with("2 qps") + "12:00:01 Unit qps assume=nothing better=higher\n", "", passed},
		{"a declaration of the tidied unit", "Unit B/s better=lower\n" + thrice("A", "1 MB/s"), thrice("A", "2 MB/s"), "", failed},
		{"a log that looks like one", "    a_test.go:3: Unit waits better=higher\n" + with("1 waits"), with("2 waits"), "", failed},
		{"declarations that disagree", "Unit qps better=higher\n" + with("1 qps"), "Unit qps better=lower\n" + with("2 qps"), result.GapUnclearUnit, ""},
		{"less of a unit that says no direction", with("2 qps"), with("1 qps"), result.GapUnclearUnit, ""},
		{"less of a cost", with("2 p99-ms 2 reads/op"), with("1 p99-ms 1 reads/op"), "", passed},
		{"a direction that is none", "Unit qps better=more\n" + with("2 qps"), with("1 qps"), result.GapUnclearUnit, ""},
		{"one run of an exact unit", "Unit size assume=exact\nBenchmarkA 1 100 size\n", "BenchmarkA 1 110 size\n", "", failed},
	} {
		got := gateOf(t, c.old, c.new)
		var gap result.GapKind
		if len(got.Gaps) > 0 {
			gap = got.Gaps[0].Kind
		}
		if gap != c.gap || got.Gate.Status != cmp.Or(c.status, result.GateUnsure) {
			t.Errorf("%s: %s (%s), with gaps %+v", c.name, got.Gate.Status, got.Gate.Reason, got.Gaps)
		}
	}
}

func TestOutputThatIsCutAnywhereDoesNotPass(t *testing.T) {
	plain := passing("example.com/a", thrice("A", "100 ns/op 8 B/op"), thrice("B", "200 ns/op")) + passing("example.com/b", thrice("A", "300 ns/op 16 B/op"))
	path := filepath.Join(t.TempDir(), "results")
	for _, whole := range []string{plain, asEvents(plain)} {
		old := readText(t, whole)
		for length := range strings.LastIndex(whole, "PASS") {
			if err := os.WriteFile(path, []byte(whole[:length]), 0o666); err != nil {
				t.Fatal(err)
			}
			var c result.Comparison
			if cut, err := ReadSaved(path, path); err == nil && CompareSaved(old, cut, 0.02, &c) == nil && Gate(&c, 0.05).Status == result.GatePassed {
				t.Fatalf("this passes:\n%s", whole[:length])
			}
		}
	}
}

func TestTheSameInputIsNeverTakenForAnother(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		size := float64(rapid.IntRange(1, 1<<30).Draw(r, "bytes"))
		run := func() string {
			ns := math.Pow(10, rapid.Float64Range(-1, 10).Draw(r, "magnitude"))
			return thrice("A", fmt.Sprintf("%.4g ns/op %.2f MB/s", ns, size/ns*1e3)) // as the testing package rounds them
		}
		if c := gateOf(t, run(), run()); len(c.Gaps) > 0 {
			r.Fatal(c.Gaps)
		}
	})
}

func TestAPassNeedsEveryRowAndNoGap(t *testing.T) {
	ratio := rapid.SampledFrom([]float64{0, 0.5, 1, 1.04, 2, result.Unbounded, math.NaN()})
	row := rapid.Custom(func(t *rapid.T) result.Row {
		bounds := rapid.SliceOfN(ratio, 3, 3).Draw(t, "bounds")
		slices.Sort(bounds)
		return result.Row{Low: bounds[0], Ratio: bounds[1], High: bounds[2], HigherIsBetter: rapid.Bool().Draw(t, "higher")}
	})
	property.Check(t, func(t *rapid.T) {
		c := &result.Comparison{Rows: rapid.SliceOfN(row, 0, 3).Draw(t, "rows"), Gaps: make([]result.Gap, rapid.IntRange(0, 1).Draw(t, "gaps"))}
		want := len(c.Rows) > 0 && len(c.Gaps) == 0
		for _, r := range c.Rows {
			want = want && (r.HigherIsBetter && r.Low >= 1 || !r.HigherIsBetter && r.High <= 1.05)
		}
		if g := Gate(c, 0.05); (g.Status == result.GatePassed) != want || g.Reason == "" {
			t.Fatalf("%+v", g)
		}
	})
}
