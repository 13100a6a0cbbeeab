package web

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// markup would run, load something or end the data's script, if it were not kept as text.
const markup = `<img id=intruder src=x onerror=alert(1)></script><!--`

var (
	handle  = hotspot.Frame{Function: "example.com/shop.handle", File: "shop.go", Line: 2, Owner: hotspot.User}
	compile = hotspot.Frame{Function: "regexp.MustCompile", File: "regexp.go", Line: 9}
	render  = hotspot.Frame{Function: "example.com/shop.render", File: "shop.go", Line: 3, Owner: hotspot.User}
	hostile = hotspot.Frame{Function: "dep." + markup, File: "dep.go", Line: 1, Owner: hotspot.Dependency}
)

func ledgerOf(stacks []hotspot.Stack, amounts ...float64) *hotspot.Ledger {
	return &hotspot.Ledger{Costs: []hotspot.Cost{{Measure: hotspot.MeasureCPU, Stacks: func(yield func(hotspot.Stack, float64) bool) {
		for i, stack := range stacks {
			if !yield(stack, amounts[i%len(amounts)]) {
				return
			}
		}
	}}}}
}

func shopBook(sides ...[]float64) *flame.Book {
	book := flame.NewBook()
	for side, amounts := range sides {
		book.Add(flame.Workload{
			BenchmarkName: result.BenchmarkName{Benchmark: "BenchmarkShop"}, Side: flame.Side(side), Each: "an operation", PerOp: result.Share{CPU: amounts[0] + amounts[1]},
			Source: func(f hotspot.Frame) (string, []byte) {
				if f.Owner != hotspot.User {
					return "", nil
				}
				return f.File, []byte("package shop\r\nfunc handle() { compile() }\r\nfunc render() { // " + markup + "\r\n")
			},
		}, ledgerOf([]hotspot.Stack{{handle, compile}, {render, hostile}}, amounts...))
	}
	return book
}

func shopDiagnosis() result.Diagnosis {
	return result.Diagnosis{Header: result.Header{Command: "diagnose", Warnings: []string{markup}}, Findings: []result.Finding{{
		Position: result.Position{File: "shop.go", Line: 2}, Function: markup, Source: markup, Cause: "rebuilt-per-call", Summary: "It is compiled on every call.",
		Share: result.Share{CPU: 0.75}, Benchmark: "BenchmarkShop", Diff: "diff --git a/shop.go b/shop.go\n@@ -1 +1 @@\n-slow\n+fast " + markup + "\n",
	}}}
}

func TestPages(t *testing.T) {
	shared := openTab(t)
	for _, c := range []struct {
		name string
		try  func(*tab)
	}{
		{"flame", tryFlame}, {"keyboard", tryKeyboard}, {"change", tryChange}, {"every kind", tryEveryKind}, {"large", tryLarge},
		{"patch", tryPatch}, {"load", tryLoad}, {"mirror", tryMirror}, {"watch", tryWatch}, {"moved line", tryMovedLine}, {"narrow", tryNarrow},
	} {
		t.Run(c.name, func(t *testing.T) { c.try(&tab{t, shared.ctx}) })
	}
}

func tryFlame(b *tab) {
	b.load(new(shopDiagnosis()), shopBook([]float64{750, 250}))
	b.want(".answer li", "shop.go:2 It is compiled on every call.")
	b.want("#flame .yours", "shop.handle")
	b.want("#flame .dependency", markup)

	b.click("#flame .frame", "shop.render")
	if frames := b.text("#flame .frame"); frames != "all|shop.render|dep."+markup {
		b.Errorf("zoomed in, the frames are %q", frames)
	}
	b.want("#source .current", "250 ns25.0%3func render() { // "+markup)
	b.click("#reset", "")
	b.want("#flame .frame", "shop.handle")

	b.do(chromedp.SendKeys(chromedp.ID("search"), "must.*le$"))
	if b.want("#matches", "75.0%"); b.text("#flame .matched") != "regexp.MustCompile" {
		b.Errorf("the search marks %q", b.text("#flame .matched"))
	}
	b.do(chromedp.SendKeys(chromedp.ID("search"), "("))
	b.want("#matches", "No match")

	b.click("#finding-1 button", "Show in source")
	b.want("#source .current", "75.0%2func handle()")
	b.want("#source .remark a[href='#finding-1']", "rebuilt-per-call")
	b.want("#finding-1 details .added", "+fast "+markup)
	b.want("#finding-1 details", "Traps")
}

func tryKeyboard(b *tab) {
	b.load(new(shopDiagnosis()), shopBook([]float64{750, 250}))
	b.do(chromedp.Focus(chromedp.ID("flame")), chromedp.KeyEvent(kb.ArrowDown+kb.ArrowRight+kb.Enter))
	b.want("#frame", "example.com/shop.render250 ns an operation · 25.0%")
	b.want("#source .current", "func render()")
	b.do(chromedp.KeyEvent(kb.Escape + "/"))
	b.want("#flame .frame", "shop.handle")
	if focused := b.value("document.activeElement.id"); focused != "search" {
		b.Errorf("after the slash, the focus is on %q", focused)
	}
}

func tryChange(b *tab) {
	row := result.Row{Benchmark: "BenchmarkShop", Unit: result.UnitTime, Old: 1000, New: 500, Ratio: 0.5, Low: 0.45, High: 0.55, Verdict: result.Better}
	checks := []result.Check{{Name: result.CheckCoverage, Status: result.Passed, Statements: []result.Statement{{Source: "ran()", Ran: true}, {Source: "missed()"}}}}
	change := result.Change{Kept: true, Description: "hoist it", Judgement: result.Judgement{Verdict: result.Verified, Rows: []result.Row{row}, Checks: checks}}
	b.load(&result.Fix{Diagnosis: shopDiagnosis(), Changes: []result.Change{change, change}, Rows: []result.Row{row}}, shopBook([]float64{750, 250}, []float64{0, 500}))
	b.want("h1", "2.00x faster (1.82x to 2.22x)")
	b.want("#checks .removed", "missed()")
	b.want("#flame .less", "▼ shop.handle")
	b.want("#flame .more", "▲ shop.render")
	if b.click("#modes button", "After"); strings.Contains(b.text("#flame"), "handle") {
		b.Error("a frame that is gone shows after the change")
	}
}

func tryEveryKind(b *tab) {
	moments := []result.Moment{{Length: time.Second, Requests: 5, P50: time.Millisecond, P99: time.Second}, {At: time.Second, Length: time.Second, Requests: 5, Failed: 1, P50: time.Millisecond, P99: time.Second}}
	samples := []result.Vitals{{Live: 1e6, RSS: 2e6}, {At: time.Second, Live: 3e6, RSS: 4e6}}
	differences := []result.Difference{{Field: "body." + markup, Route: markup, Example: result.DifferenceExample{Old: markup, New: markup, Curl: markup}}}
	side := result.MirrorSide{Name: markup, Requests: 10, Timeline: moments, Samples: samples}
	rows := []result.Row{{Benchmark: markup, Unit: markup, New: 1, Ratio: result.Unbounded, Low: 0, High: result.Unbounded, Verdict: result.Worse}}
	check := result.Check{Status: result.Failed, Output: markup, Differences: differences, Counterexample: &result.Counterexample{Function: markup, What: markup, Input: markup, Old: markup, New: markup, Test: markup}}
	b.do(chromedp.EmulateViewport(380, 700))
	defer b.do(chromedp.EmulateReset())
	for _, c := range []struct {
		result.Report
		axis string
	}{
		{&result.Load{Requests: 10, Succeeded: 9, Timeline: moments, Errors: []string{markup}, ByStatus: []result.LoadGroup{{}}, ByTarget: []result.LoadGroup{{Name: markup}}}, "10 ms"},
		{&result.Watch{Samples: samples, Verdict: result.Leaks, Leaks: []result.Leak{{Line: result.Line{Source: markup}}}}, "2 MB"},
		{&result.Mirror{Verdict: result.MirrorDiffers, Differences: differences, Old: side, New: side}, "2 MB"},
		{&result.Verification{Judgement: result.Judgement{Verdict: result.Differs, Checks: []result.Check{check}, Rows: rows}}, ""},
		{&result.Comparison{Rows: rows}, ""},
		{&result.Diagnosis{Traces: []result.Trace{{Workload: markup, Cores: []float64{0.5}, Heap: []result.HeapPoint{{Low: 1e6, High: 2e6}, {At: time.Second, Low: 1e6, High: 4e6}}}}}, "2 MB"},
	} {
		b.load(c.Report, shopBook([]float64{750, 250}))
		b.want("main", markup)
		b.want("svg text", c.axis)
		if got := b.value("[document.getElementById('intruder'), document.documentElement.scrollWidth <= innerWidth]"); got != ",true" {
			b.Errorf("%T: the intruder, and whether it fits a narrow window: %s", c.Report, got)
		}
	}
	background := "getComputedStyle(document.body).backgroundColor"
	before := b.value(background)
	if b.click("#theme", ""); b.value(background) == before {
		b.Error("the theme does not change")
	}
}

func tryLarge(b *tab) {
	random := rand.New(rand.NewPCG(1, 2))
	stacks := make([]hotspot.Stack, 100_000)
	for i := range stacks {
		for depth := range 10 + random.IntN(20) {
			stacks[i] = append(stacks[i], hotspot.Frame{Function: fmt.Sprint("example.com/a/long/import/path.(*Type).Method", depth, "_", random.IntN(2+depth*depth*5))})
		}
	}
	book := flame.NewBook()
	book.Add(flame.Workload{}, ledgerOf(stacks, 1, 2, 30))
	if size := b.load(new(result.Diagnosis), book); size > 5e6 {
		b.Errorf("the page has %d bytes", size)
	}
	b.want("#thinned", "are left out")
	b.want("#flame", "Method0_")
}
