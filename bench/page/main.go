// Page times how long Chromium takes to open the page of a profile with 100,000 stacks:
//
//	go run ./bench/page
//
// Run it from the repository's root, with chromium on PATH.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/bench/internal/harness"
)

func main() { harness.Main(measure) }

// drawn is the milliseconds from the start of the navigation until a frame with the graph in it has been painted.
const drawn = `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(document.querySelector('#flame .frame') ? performance.now() : Infinity))))`

func measure(dir string) error {
	const rounds = 7
	file, page := filepath.Join(dir, "cpu.pprof"), filepath.Join(dir, "page.html")
	if err := writeProfile(file); err != nil {
		return err
	}
	if _, err := harness.Output("hotline", "diagnose", file, "--html", page); err != nil {
		return err
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1280, 900))...)
	defer release()
	ctx, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	times := make([]float64, rounds)
	for i := range times {
		err := chromedp.Do(ctx, chromedp.Navigate(fmt.Sprintf("file://%s?%d", page, i)))
		if err == nil {
			times[i], err = chromedp.Run(ctx, chromedp.Evaluate[float64](drawn, chromedp.EvalAwaitPromise))
		}
		if err != nil {
			return err
		}
	}
	info, err := os.Stat(page)
	if err == nil {
		fmt.Printf("%.1f MB, drawn in %s ms\n", float64(info.Size())/1e6, harness.Spread("%.0f", rounds, func(i int) float64 { return times[i] }))
	}
	return err
}

// writeProfile makes stacks of 10 to 30 frames, which branch more often the deeper they go.
func writeProfile(path string) error {
	const stacks, deepest, perDepth = 100_000, 30, 500
	random := rand.New(rand.NewPCG(1, 2))
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}, Period: 1e7}
	for id := uint64(1); id <= deepest*perDepth; id++ {
		fn := &profile.Function{ID: id, Name: fmt.Sprintf("example.com/app/part%d.(*Type).Method%d", id%40, id), Filename: fmt.Sprintf("/app/part%d/file.go", id%40)}
		p.Function, p.Location = append(p.Function, fn), append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: fn, Line: int64(id)}}})
	}
	for range stacks {
		count := 1 + int64(random.ExpFloat64()*3)
		s := &profile.Sample{Value: []int64{count, count * p.Period}}
		for depth := 9 + random.IntN(deepest-9); depth >= 0; depth-- {
			s.Location = append(s.Location, p.Location[depth*perDepth+random.IntN(min(perDepth, 1+depth*depth/4))])
		}
		p.Sample = append(p.Sample, s)
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(p.Write(out), out.Close())
}
