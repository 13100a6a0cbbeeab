package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// A tab is a page in headless Chromium. Any error in its console, and any request that it makes, fails the test.
type tab struct {
	*testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("HOTLINE_NEEDS_CHROMIUM") != "" {
		t.Fatal("Chromium is not on PATH")
	}
	t.Skip("Chromium is not on PATH, so the pages are not tried in a browser")
	return ""
}

func openTab(t *testing.T) *tab {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.NoSandbox, chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	})
	limited, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	allocator, release := chromedp.NewExecAllocator(limited, options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err == nil {
				t.Errorf("in the console: %s", message)
			}
		}
	})
	pages := 0
	watching.Go(func() {
		for event, err := range requests {
			switch {
			case err != nil || strings.HasPrefix(event.Request.URL, "data:"):
			case strings.HasSuffix(event.Request.URL, "/page.html"):
				pages++
			default:
				t.Errorf("a page asked for %s", event.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		release()
		cancel()
		if watching.Wait(); pages == 0 {
			t.Error("no request was seen, not even for a page")
		}
	})
	return &tab{t, ctx}
}

// load returns the page's size.
func (b *tab) load(r result.Report, book *flame.Book) int {
	b.Helper()
	page, err := Page(report.Layout(r, report.Page, report.Options{}), "hotline "+markup, book)
	path := filepath.Join(b.TempDir(), "page.html")
	if err == nil {
		err = os.WriteFile(path, page, 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + path))
	return len(page)
}

// A page sees a new width in one frame, and draws itself again in the next.
const awaitRedraw = `(async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); return "" })()`

// do returns once the page has settled, or a redraw could replace an element in the middle of a click.
func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](awaitRedraw, chromedp.EvalAwaitPromise)); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T string | [2]float64](b *tab, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b *tab) value(expression string) string {
	b.Helper()
	return evaluate[string](b, "String("+expression+")")
}

// text returns that of all that a selector matches, between bars.
func (b *tab) text(selector string) string {
	b.Helper()
	return b.value(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent).join('|')", selector))
}

func (b *tab) want(selector, part string) {
	b.Helper()
	if got := b.text(selector); !strings.Contains(got, part) {
		b.Errorf("%s is %.300q, without %q", selector, got, part)
	}
}

// click presses the mouse on the first element of a kind whose text has a part.
func (b *tab) click(selector, part string) {
	b.Helper()
	at := evaluate[[2]float64](b, fmt.Sprintf(`{
		const element = [...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q));
		element.scrollIntoView({block: 'center'});
		const box = element.getBoundingClientRect();
		[box.left + box.width / 2, box.top + box.height / 2]
	}`, selector, part))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// await returns the value of a promise.
func (b *tab) await(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b *tab) allowClipboardAndDownloads(dir string) {
	b.Helper()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	if err == nil {
		_, err = chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted"})
	}
	if err != nil {
		b.Fatal(err)
	}
}
