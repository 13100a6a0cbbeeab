package report_test

import (
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/result"
)

const ms = time.Millisecond

// samples are a fixed result of each kind, with most fields set.
func samples() map[string]result.Report {
	return map[string]result.Report{
		"diagnose": new(diagnosis()), "service": service(), "fix": fix(), "compare": comparison(),
		"verified": verification(verified()), "differs": verification(differs()), "unverified": verification(unverified()),
		"record": recording(), "load": load(), "capacity": capacity(), "watch": watch(), "mirror": mirror(),
	}
}

func header(command string) result.Header {
	return result.Header{Command: command, GoVersion: "go1.26", Warnings: []string{"The machine was busy.\nclose other programs"}}
}

func at(line int) result.Position { return result.Position{File: "shop.go", Line: line} }

const diff = "diff --git a/shop.go b/shop.go\n--- a/shop.go\n+++ b/shop.go\n@@ -2 +2 @@\n-slow()\n+fast()\n"

func findings() []result.Finding {
	return []result.Finding{{
		Position: at(2), Function: "Valid", Source: "re := regexp.MustCompile(`^a+$`)", Cause: "rebuilt-per-call", Benchmark: "BenchmarkShop",
		Summary: "The pattern is compiled on every call. It never changes.", Remedy: "Compile it once.", Fixable: true, Diff: diff,
		Share: result.Share{CPU: 0.75, GC: 0.1, Bytes: 0.9, Allocs: 0.8}, MaxSaving: 0.75, AlsoIn: []string{"BenchmarkCart"},
		Related: []result.Related{{Position: at(1), Role: result.RoleEdit, Source: "var re"}, {Position: at(3), Role: result.RoleCost, Source: "re.Match(b)"}},
	}, {
		Position: at(9), Function: "Pad", Cause: "hot-line", Benchmark: "BenchmarkCart", Summary: "It calls pad.Left.", Remedy: "Call it less.",
		Module: "example.com/pad@v1.0.0", Declined: "the file is generated", Share: result.Share{CPU: 0.1, Wait: 0.2}, MaxSaving: 0.1,
	}, {
		Position: at(12), Function: "Sum", Cause: "hot-line", Benchmark: "BenchmarkCart", Summary: "It is hot.", Remedy: "Do less.", Share: result.Share{CPU: 0.05},
	}}
}

func diagnosis() result.Diagnosis {
	return result.Diagnosis{
		Header: header("diagnose"), Findings: findings(),
		Functions: []result.Function{
			{Function: "Valid", Measure: "cpu", Self: 0.7, Total: 0.7, Callers: []result.Caller{{Function: "(*Shop).Order", Share: 0.8}, {Function: "Import", Share: 0.2}}},
			{Function: "Pad", Measure: "cpu", Self: 0.1, Total: 0.1, Callers: []result.Caller{{Function: "(*Shop).Order", Share: 1}}},
			{Function: "Import", Measure: "cpu", Self: 0.01, Total: 0.15},
			{Function: "(*Shop).Order", Measure: "cpu", Total: 0.66},
		},
		Benchmarks: []result.Benchmark{
			{Name: "BenchmarkShop", Kind: result.KindBenchmark, NsPerOp: 1500, BytesPerOp: 2048, AllocsPerOp: 30, Own: result.Share{CPU: 0.9}, Harness: result.Share{CPU: 0.1}},
			{Name: "BenchmarkCart/with_a_name_that_is_far_too_long", Kind: result.KindBenchmark, NsPerOp: 2e6, Own: result.Share{CPU: 1}},
		},
		LeftOut:    []result.LeftOut{{Name: "BenchmarkOld", Reason: "it fails"}, {Name: "BenchmarkOlder", Reason: "it fails"}},
		Suggestion: &result.Suggestion{Function: "Valid", File: "shop_test.go", Code: "func BenchmarkValid(b *testing.B) {\n}\n"},
	}
}

func service() *result.Diagnosis {
	return &result.Diagnosis{
		Header: header("diagnose"), Load: load(),
		Routes: []result.Route{
			{Route: "GET /items/{id}", Requests: 600, Share: result.CPUShare{CPU: 0.6}, CPUPerRequest: time.Millisecond, Lines: []result.RouteLine{{Line: result.Line{Position: at(12), Function: "price"}, Share: result.CPUShare{CPU: 0.5}}}},
			{Route: "/shop.Cart/Add", Requests: 400, Share: result.CPUShare{CPU: 0.2}, CPUPerRequest: time.Millisecond / 2},
		},
		Benchmarks: []result.Benchmark{{Name: "shop", Kind: result.KindService, NsPerOp: 9e4, BytesPerOp: 5e3, AllocsPerOp: 40, PeakMemory: 3e7, Own: result.Share{CPU: 0.6}}},
		Profiles:   []result.Profile{{File: "cpu.pprof", Kind: "cpu", Stacks: 120, Duration: 5e9}},
		Instances:  []result.Instance{{URL: "http://a:6060", CPU: new(0.5)}, {URL: "http://b:6060", Goroutines: new(2000.0), Unlike: "it has 2,000 goroutines"}},
		Traces: []result.Trace{{
			Workload: "shop", Duration: time.Second, Cores: []float64{0.9, 0.4},
			GC:           result.TraceGC{Count: 12, PerSecond: 12, CPU: 0.2, Assists: 0.05, Trough: 1e6, Peak: 4e6, Pauses: result.Quantiles{Total: ms}},
			GoStatements: []result.GoStatement{{Position: at(30), Own: true, Started: 2000, Ended: 2000, Median: 900}, {Function: "http.Serve", Started: 1}},
			Heap:         []result.HeapPoint{{Low: 1e6, High: 4e6}, {At: time.Second, Low: 1e6, High: 4e6, Collections: 12}},
		}},
	}
}

func row(benchmark, unit string, before, after float64, verdict result.RowVerdict) result.Row {
	ratio := after / before
	return result.Row{Benchmark: benchmark, Unit: unit, Old: before, New: after, Ratio: ratio, Low: ratio * 0.9, High: ratio * 1.1, Verdict: verdict}
}

func gains() []result.Row {
	return []result.Row{
		row("BenchmarkShop", result.UnitTime, 1500, 400, result.Better), row("BenchmarkShop", result.UnitCPU, 1600, 400, result.Better),
		row("BenchmarkShop", result.UnitBytes, 2048, 2048, result.Same),
	}
}

func coverage(status result.Status, ran bool) result.Check {
	return result.Check{Name: result.CheckCoverage, Status: status, Detail: "of 2 changed statements", Statements: []result.Statement{
		{Position: at(2), Source: "fast()", Ran: true}, {Position: at(3), Source: "return err", Ran: ran},
	}}
}

func trifle(allowed bool) result.Counterexample {
	return result.Counterexample{
		Kind: result.KindErrorText, Allowed: allowed, Function: "Parse", What: "the error's text", Input: `_, err := Parse("")`, Old: `"empty"`, New: `"no input"`,
	}
}

func functions(reason string) []result.FunctionEvidence {
	return []result.FunctionEvidence{
		{Function: "Parse", Compared: true, Cases: 12400, Branches: result.BranchCount{Reached: 6, Total: 6}, Mutants: result.MutantCount{Caught: 9, Total: 10}},
		{Function: "(*Cart).Save", Reason: reason},
	}
}

func verified() result.Judgement {
	checks := []result.Check{
		{Name: result.CheckRace, Status: result.Skipped, Detail: "it needs cgo"},
		{Name: result.CheckDifferential, Status: result.Passed, Detail: "only allowed differences", Counterexample: new(trifle(true))},
		coverage(result.Passed, true),
	}
	evidence := result.Evidence{Functions: functions("only its tests ran it")}
	return result.Judgement{Verdict: result.Verified, Reason: "3.75x faster in BenchmarkShop", Rows: gains(), Checks: checks, Evidence: evidence}
}

func differences() []result.Difference {
	return []result.Difference{
		{Field: "body.price", Route: "GET /items", Count: 7, Example: result.DifferenceExample{Old: "5", New: "6\n", Curl: "curl localhost/items"}},
		{Field: "body.at", Unconfirmed: true, Count: 1, Example: result.DifferenceExample{Request: "POST /buy", Old: "1", New: "2"}},
	}
}

func differs() result.Judgement {
	return result.Judgement{Verdict: result.Differs, Reason: "Valid differs in result 1", Checks: []result.Check{
		{Name: result.CheckBuild, Status: result.Passed},
		{Name: result.CheckTests, Status: result.Failed, Detail: "TestValid fails", Output: "--- FAIL: TestValid\n    got false\n"},
		{Name: result.CheckResponses, Status: result.Failed, Detail: "the responses differ", Differences: differences()},
		{Name: result.CheckDifferential, Status: result.Failed, Detail: "Valid differs", Counterexample: &result.Counterexample{
			Kind: result.KindResult, Function: "Valid", What: "result 1",
			Input: "got := Valid(nil)", Old: "true", New: "false", Test: "func TestValidIsUnchanged(t *testing.T) {\n}\n",
		}, OtherCounterexamples: []result.Counterexample{trifle(false)}},
	}}
}

func unverified() result.Judgement {
	gaps := []string{"no check ran the changed lines of Valid; add a test", "shop_windows.go is not built here; verify it on Windows"}
	check := coverage(result.Failed, false)
	check.Detail, check.NotChecked = gaps[0], gaps[:1]
	return result.Judgement{
		Verdict: result.Unverified, Reason: gaps[0] + ". Also, " + gaps[1], Evidence: result.Evidence{NotChecked: gaps, Functions: functions("no Cart could be built")},
		Rows: gains(), Checks: []result.Check{check},
	}
}

func verification(j result.Judgement) *result.Verification {
	return &result.Verification{Header: header("verify"), Base: "0123456789abcdef", Files: []string{"shop.go"}, Diff: diff, Judgement: j}
}

func fix() *result.Fix {
	change := func(line int, cause string, j result.Judgement) result.Change {
		return result.Change{Position: at(line), Function: "Valid", Cause: cause, Description: "compile it once", Kept: j.Verdict == result.Verified, Judgement: j, Diff: diff}
	}
	f := &result.Fix{
		Diagnosis: diagnosis(), Rows: gains(), Patch: diff, GitPatch: diff, GitPatchDir: "/shop",
		Changes: []result.Change{change(2, "rebuilt-per-call", verified()), change(9, "hot-line", differs()), change(20, "slice-growth", verified()), change(30, "map-growth", unverified())},
		Settings: []result.Setting{{
			Name: "GOGC=400", How: "Set it in the environment.", Verdict: result.Verified, CPUSaved: 0.2, MemorySpent: 3e7,
			Rows: []result.Row{row("shop", result.UnitCPU, 100, 80, result.Better), row("shop", result.UnitPeak, 1e7, 3e7, result.Worse)},
		}, {Name: "PGO", Verdict: result.Broken, Reason: "it does not build"}},
	}
	f.Command, f.Suggestion = "fix", nil
	return f
}

func moved() []result.MovedLine {
	name := result.BenchmarkName{Benchmark: "BenchmarkCart"}
	return []result.MovedLine{
		{BenchmarkName: name, Position: at(12), Function: "Sum", Source: "out += w", Edited: true, Unit: result.UnitTime, Old: 100, New: 900},
		{BenchmarkName: name, Position: at(14), Function: "Sum", Source: "b.WriteString(w)", Removed: true, Unit: result.UnitTime, Old: 80},
	}
}

func comparison() *result.Comparison {
	return &result.Comparison{
		Header: header("compare"), Base: "0123456789abcdef", Paired: true, Moved: moved(),
		Rows:  append(gains(), row("BenchmarkCart", result.UnitTime, 1000, 1800, result.Worse)),
		Added: []result.BenchmarkName{{Package: "example.com/shop", Benchmark: "BenchmarkNew"}},
		Gaps:  []result.Gap{{BenchmarkName: result.BenchmarkName{Benchmark: "BenchmarkOld"}, Detail: "is skipped", Remedy: "run it"}},
		Gate:  &result.Gate{Status: result.GateFailed, Reason: "worse by more than 5%: 1.80x slower in BenchmarkCart"},
	}
}

var (
	latencies = result.Latencies{Mean: 2 * ms, P50: ms, P90: 3 * ms, P99: 9 * ms, P999: 20 * ms, Max: 40 * ms}
	timeline  = []result.Moment{{Length: time.Second, Requests: 500, P50: ms, P99: 8 * ms}, {At: time.Second, Length: time.Second, Requests: 500, Failed: 10, P50: ms, P99: 9 * ms}}
	curve     = []result.Percentile{{Percent: 0, Latency: ms}, {Percent: 90, Latency: 3 * ms}}
	vitals    = []result.Vitals{{RSS: 2e7, Heap: 2e6, Live: 1e6, Goroutines: 5}, {At: time.Second, CPU: 0.5, RSS: 3e7, Heap: 5e6, Live: 3e6, Goroutines: 50, Collections: 4}}
)

func load() *result.Load {
	phase := result.Phase{Min: ms, Mean: 2 * ms, Deviation: ms, Median: ms, Max: 40 * ms}
	l := &result.Load{
		Header: header("load"), Requests: 1000, Succeeded: 980, Success: 0.98, Rate: 500, Throughput: 490, Duration: 2 * time.Second, Late: 3, Unsent: 2, Connections: 10,
		Latencies: latencies, Service: &latencies, Timeline: timeline, Curve: curve, BytesIn: result.ByteCount{Total: 5e4}, BytesOut: result.ByteCount{Total: 100},
		Plan:        result.LoadPlan{Connections: 10, RateFrom: 500, RateTo: 500, KeepAlive: true},
		StatusCodes: map[string]int64{"0": 10}, Failures: map[result.Failure]int64{result.Refused: 10}, Errors: []string{"connection refused"},
		Histogram:  []result.Bucket{{High: 2 * ms, Count: 900}, {High: 50 * ms, Count: 100}},
		ByStatus:   []result.LoadGroup{{Name: "200", Requests: 980, Succeeded: 980, Latencies: latencies}, {Name: "500", Requests: 10, Latencies: latencies}},
		Thresholds: []result.Threshold{{Name: "p99", Limit: 5e6, Value: 9e6, Status: result.GateUnsure}, {Name: "success", Limit: 0.9, Status: result.GatePassed}},
		AB:         &result.ABFigures{Server: "shop", DocumentLength: 50, KeptAlive: 990, Non2xx: 10, Received: 9e4, Sent: 4e4, Connect: phase, Total: phase},
	}
	l.Warnings = append(l.Warnings, "hotline fell behind.")
	for i := range 2 {
		l.ByTarget = append(l.ByTarget, result.LoadGroup{Name: fmt.Sprint("GET http://shop/", i), Requests: 500, Succeeded: 490, Latencies: latencies})
	}
	return l
}

func capacity() *result.Load {
	l := load()
	l.Capacity = &result.Capacity{
		Rate: 500, Low: 500, High: 520, Status: result.GatePassed, Limit: result.ByServer, Reason: "its limit is between 500 and 520; at 520 a second, the server fell behind",
		Steps: []result.Step{
			{Rate: 520, Duration: 2 * time.Second, Throughput: 505, Success: 1, Latencies: result.Latencies{P50: 4e7, P99: 9e7}, Status: result.GateFailed, Reason: "the server fell behind"},
			{Rate: 500, Duration: 6 * time.Second, Throughput: 500, Success: 1, Latencies: result.Latencies{P50: 2e6, P99: 5e6}, Status: result.GatePassed},
		},
	}
	return l
}

func watch() *result.Watch {
	line := result.Line{Position: at(45), Function: "handle", Source: "go send(c)"}
	course := []result.Amount{{Amount: 5}, {At: time.Second, Amount: 50}}
	w := &result.Watch{
		Header: header("watch"), Target: "shop", Duration: time.Second, Verdict: result.Leaks, Reason: "goroutines grow", Samples: vitals, Load: load(), Findings: findings(),
		GC:     result.GCSummary{Count: 4, Forced: 2, CPU: 0.03, AllocationRate: 1e6, Live: 3e6, System: 3e7},
		Memory: &result.Memory{Heap: 5e6, Stacks: 1e6, Runtime: 2e6, Unreturned: 1e6, OutsideGo: 9e6, Resident: 18e6},
		Leaks: []result.Leak{
			{Kind: result.GoroutineLeak, Line: line, PerSecond: 45, Now: 50, Course: course, Stuck: &result.Line{Position: at(52), Function: "send", Source: "c <- 1"}, State: "chan send"},
			{Kind: result.HeapLeak, Line: line, PerSecond: 2e6, Now: 3e6, Course: course, HeldBy: []string{"goroutine in main.serve", "mux", "…", ".(*main.shop)", ".onSale", "closure main.audit.func1", ".lines", "[*]"}},
			{Kind: result.HeapLeak, Line: result.Line{Position: at(52)}, PerSecond: 5e5, Now: 1e6, HeldBy: []string{"goroutine in main.serve", "mux", "…", ".(*main.shop)", ".onSale", "closure main.audit.func1", ".lines", "[*]", ".text"}},
		},
	}
	w.Findings[0].LiveBytes, w.Findings[0].Share.Live = 2e6, 0.7
	return w
}

func mirror() *result.Mirror {
	side := result.MirrorSide{
		Name: "http://a", Requests: 100, Latencies: latencies, Timeline: timeline, Curve: curve, Samples: vitals, Slower: []result.SlowCount{{Than: 10 * ms, Count: 2}},
		Source: "its profiles", CPUPerRequest: ms, BytesPerRequest: 4e3, RSS: 3e7, GC: &result.GCSummary{Count: 4},
	}
	m := &result.Mirror{
		Header: header("mirror"), Verdict: result.MirrorDiffers, Reason: "8 of 90 responses differ", Requests: 100, Compared: 90, HeldBack: 10,
		Differences: differences(), Noise: []result.Masked{{Field: "body.id"}, {Field: "body.visit", Ignored: true}}, Old: side, New: side, Moved: moved(),
	}
	m.New.Name, m.New.Source, m.New.CPUPerRequest, m.New.Failed = "http://b", "", 0, 1
	return m
}

func recording() *result.Recording {
	return &result.Recording{
		Header: header("record"), Workload: "./shop",
		Recorded: []result.Recorded{{
			Position: at(12), Function: "(*Shop).Price", Share: 0.62, Calls: 800, CallsMade: 41_000, Benchmark: "BenchmarkRecordedShopPrice",
			Files: []string{"shopprice_recorded_test.go", "testdata/recorded/BenchmarkRecordedShopPrice.json"}, Source: "package shop\n", DataSize: 312_000, NsPerOp: 5200,
			Fidelity: 0.7, Differences: []result.ProfileDifference{{Where: "lookUp", Real: 0.4, Benchmark: 0.1}}, Notes: []string{"These could not be captured, and are left nil: s.hook is a closure."},
			Replaced: []result.Replaced{{Name: "<token>", Values: 2}}, Remaining: []string{"text", "URLs"},
		}},
		NotRecorded: []result.NotRecorded{{Position: at(3), Function: "serve", Share: 0.9, Reason: "it calls os.Open, which a benchmark would repeat"}},
	}
}
