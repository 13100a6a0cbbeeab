package web

// These cases of TestPages check that a page says what the result does.

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
)

func (b *tab) wantValue(expression, want string) {
	b.Helper()
	if got := b.value(expression); got != want {
		b.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func tryPatch(b *tab) {
	const before, after = "\ufeffpackage p\r\n// é \x1b slow", "\ufeffpackage p\r\n// é \x1b fast \u202e" + markup
	dir := b.TempDir()
	patch := edit.Patch(dir, []edit.Change{{Path: filepath.Join(dir, "p.go"), Before: []byte(before), After: []byte(after)}})
	b.load(&result.Fix{GitPatch: patch}, nil)
	if got := b.value("document.querySelector('#patch pre').innerText"); !strings.Contains(got, "--- a/p.go\n") || !strings.Contains(got, "+++ b/p.go\n") {
		b.Errorf("the page shows %q", got)
	}
	b.allowClipboardAndDownloads(dir)
	b.click("#patch button", "Copy")
	copied := b.await("navigator.clipboard.readText()")
	b.click("#patch a", "Download fix.patch")
	var saved []byte
	for start := time.Now(); len(saved) == 0 && time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		saved, _ = os.ReadFile(filepath.Join(dir, "fix.patch")) // which appears once it is whole
	}
	for how, text := range map[string]string{"copied": copied, "downloaded": string(saved)} {
		if err := os.WriteFile(filepath.Join(dir, "p.go"), []byte(before), 0o600); err != nil {
			b.Fatal(err)
		}
		apply := exec.Command("git", "apply", "--whitespace=nowarn")
		apply.Dir, apply.Stdin = dir, strings.NewReader(text)
		out, err := apply.CombinedOutput()
		if got, _ := os.ReadFile(filepath.Join(dir, "p.go")); text != patch || err != nil || string(got) != after {
			b.Errorf("the %s patch %q gives %q: %v %s", how, text, got, err, out)
		}
	}
}

func loadOf(moments ...result.Moment) *result.Load {
	l := &result.Load{Service: new(result.Latencies), ByStatus: []result.LoadGroup{{Name: "200"}}, ByTarget: []result.LoadGroup{{}}}
	for i, m := range moments {
		m.At, m.Length = time.Duration(i)*time.Second, time.Second
		l.ByDue, l.Requests, l.Succeeded = append(l.ByDue, m), l.Requests+m.Requests, l.Succeeded+m.Requests-m.Failed
	}
	return l
}

func tryLoad(b *tab) {
	quick := result.Moment{Requests: 10, P50: time.Millisecond, P99: time.Millisecond, Max: time.Millisecond}
	hung := result.Moment{Requests: 20, Failed: 20, P50: 30 * time.Second, P99: 30 * time.Second, Max: 30 * time.Second, Failures: map[string]int64{"timeout": 15, "503": 5}}
	l := loadOf(quick, quick, hung, result.Moment{}, quick, quick, hung)
	l.Timeline = []result.Moment{quick, {At: 37 * time.Second, Requests: 20, P50: time.Hour}}
	b.load(l, nil)
	b.want(".answer.bad h1", "50.00% failed")
	b.want("figure:last-child .legend > span", "succeeded |timeout |status 503 ")
	b.wantValue("document.querySelector('figure > svg path').getAttribute('d').match(/M/g).length", "2")
	b.do(chromedp.Focus(chromedp.CSS("figure > svg")), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight+kb.ArrowRight))
	b.want("figure .legend", "p50 30 sp99 30 smax 30 sat 2.5 s")
	b.do(chromedp.KeyEvent(kb.End))
	b.want("figure .legend", "at 6.5 s")

	const colour = "getComputedStyle(document.querySelector('figure:last-child > svg path')).stroke"
	ofSuccess := b.value(colour)
	if b.load(loadOf(hung, hung), nil); b.value(colour) == ofSuccess {
		b.Error("where all requests fail, they have the colour of success")
	}
	hung.Failures = map[string]int64{"timeout": 20}
	b.load(loadOf(hung, hung), nil)
	b.want("figure:last-child .legend", "timeout")
}

func tryMirror(b *tab) {
	m := &result.Mirror{Verdict: result.MirrorDiffers, Unlisted: 7}
	for n := range 250 {
		m.Differences = append(m.Differences, result.Difference{Field: fmt.Sprint("body.", n)})
	}
	// The old build uses more CPU only because it is asked twice as often.
	for n := range int64(4) {
		at := time.Duration(n) * time.Second
		m.Old.Samples = append(m.Old.Samples, result.Vitals{At: at, CPU: 0.4, Requests: 200 * n})
		m.New.Samples = append(m.New.Samples, result.Vitals{At: at, CPU: 0.3, Requests: 100 * n})
	}
	m.Old.Requests = 600
	b.load(m, nil)
	b.want("#answers", "--json also has 50 rarer differences.")
	b.want("#answers", "7 more differences are left out")
	b.do(chromedp.Focus(chromedp.CSS("figure > svg")), chromedp.KeyEvent(kb.Home))
	b.want("figure figcaption", "CPU a request")
	b.want("figure .legend", "old 2 msnew 3 ms")
}

func tryWatch(b *tab) {
	holder := result.Finding{Function: "keep", Cause: "hot-line", LiveBytes: 12e6, Share: result.Share{Live: 12.0 / 13}}
	b.load(&result.Watch{Verdict: result.NoLeak, Samples: []result.Vitals{{}}, Findings: []result.Finding{holder, {Function: "waste", Cause: "hot-line", Share: result.Share{Bytes: 1}}}}, nil)
	b.want("#finding-1", "holds 12.0 MB, 92% of the live heap")
	b.wantValue("document.getElementById('finding-2').previousElementSibling.textContent", "What makes garbage but holds no memory:")
}

func tryMovedLine(b *tab) {
	const isInSight = "(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector('#source .current').getBoundingClientRect())"
	name := result.BenchmarkName{Benchmark: "BenchmarkShop"}
	b.do(chromedp.EmulateViewport(800, 400))
	defer b.do(chromedp.EmulateReset())
	b.load(&result.Comparison{Moved: []result.MovedLine{{BenchmarkName: name, Position: result.Position{File: "shop.go", Line: 3}, Unit: result.UnitTime, Old: 250, New: 500}}},
		shopBook([]float64{750, 250}, []float64{750, 500}))
	b.want("#cost p", "may show another cost for the line")
	b.click("#cost td button", "shop.go:3")
	b.want("#source h3", "shop.go after")
	b.want("#source .current", "500 ns40.0%3func render()")
	b.wantValue(isInSight, "true")
	b.click("#flame .frame", "shop.handle")
	b.want("#source .current", "func handle()")
	b.wantValue(isInSight, "true")
}

func tryNarrow(b *tab) {
	b.do(chromedp.EmulateViewport(400, 700))
	defer b.do(chromedp.EmulateReset())
	l := loadOf(result.Moment{Requests: 10})
	l.ByTarget = []result.LoadGroup{{Name: "GET /subscriptions/" + strings.Repeat("a", 60)}, {Name: "GET /"}}
	rows := []result.Row{{Benchmark: "BenchmarkShop", Unit: "connections/op", Old: 1000, New: 500, Ratio: 0.5, Low: 0.45, High: 0.55, Verdict: result.Better}}
	// A word that is broken lies on several lines.
	const brokenWords = `[...document.querySelectorAll('td, th')].flatMap(cell => [...cell.childNodes]).filter(node => node.data).flatMap(node =>
		[...node.data.matchAll(/[a-z]+/gi)].filter(word => {
			const range = new Range();
			range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
			return range.getClientRects().length > 1;
		}))`
	for _, r := range []result.Report{&result.Comparison{Rows: rows}, l} {
		b.load(r, nil)
		b.wantValue(brokenWords, "")
		b.wantValue("document.documentElement.scrollWidth <= innerWidth", "true")
	}
	b.want(".scroll:last-of-type td:first-child", "GET /subscriptions/")
	b.wantValue("[...document.querySelectorAll('.scroll')].map(box => (box.scrollWidth > box.clientWidth) === (box.tabIndex === 0)).every(Boolean)", "true")
	b.wantValue("document.querySelector('.scroll:last-of-type').tabIndex", "0")
}
