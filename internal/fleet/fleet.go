// Package fleet gets one profile of many processes: by scraping them, or from a server that does.
package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/live"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// MaxInstances bounds a fleet.
const MaxInstances = 10_000

// A Scrape says which processes to profile.
type Scrape struct {
	URLs     []*url.URL
	Header   traffic.Header
	TLS      *tls.Config
	Window   time.Duration
	Parallel int
	Progress *progress.Meter
}

// A Fleet is the merged profiles of the instances that answered, with a line on each instance.
type Fleet struct {
	live.Capture
	Instances []result.Instance

	mu     sync.Mutex
	shares []map[string]float64 // of each instance's CPU, by function
	done   int
}

func newFleet(size int) *Fleet {
	return &Fleet{Instances: make([]result.Instance, size), shares: make([]map[string]float64, size)}
}

// ReadURLs reads a file with a URL on each line. parse is given each without its comment.
func ReadURLs(path string, parse func(string) (*url.URL, error)) (urls []*url.URL, err error) {
	text, err := edit.ReadText(path, 8<<20)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(string(text)), "\n") {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		if line = strings.Trim(line, " \",'"); line == "" || line[0] == '#' {
			continue
		}
		u, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		urls = append(urls, u)
	}
	if len(urls) == 0 {
		return nil, fmt.Errorf("%s has no URLs\nwrite one a line, such as http://10.0.0.7:6060", path)
	}
	return urls, nil
}

// Run profiles each instance. It fails only if none gives a profile.
func (s Scrape) Run(ctx context.Context) (*Fleet, error) {
	seen := make(map[string]bool) // one that is named twice would find its own profiler busy
	urls := slices.DeleteFunc(slices.Clone(s.URLs), func(u *url.URL) bool {
		defer func() { seen[live.IndexOf(u)] = true }()
		return seen[live.IndexOf(u)]
	})
	if len(urls) > MaxInstances {
		return nil, fmt.Errorf("%d instances are more than the limit of %d\na sample of them tells as much", len(urls), MaxInstances)
	}
	f := newFleet(len(urls))
	var group errgroup.Group
	group.SetLimit(s.Parallel)
	s.Progress.Step(fmt.Sprintf("profiling %s for %v each, %d at a time", result.Count(len(urls), "instance"), s.Window, min(s.Parallel, len(urls))))
	for i, u := range urls {
		group.Go(func() error {
			c, err := s.capture(ctx, u)
			s.Progress.Update(f.add(i, u, c, err), len(urls), "")
			return nil
		})
	}
	if _ = group.Wait(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if len(f.Profiles()) == 0 {
		return nil, fmt.Errorf("none of the %d instances gave a profile\n%s: %s", len(urls), f.Instances[0].URL, f.Instances[0].Error)
	}
	f.markUnlike()
	f.Notes = append(f.remarks(), f.Notes...)
	return f, nil
}

func (s Scrape) capture(ctx context.Context, u *url.URL) (c live.Capture, err error) {
	const patience = 10 * time.Second // a host that is gone may not even refuse
	reaching, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer came in %v", patience))
	defer cancel()
	process, err := live.Dial(reaching, u, s.Header, s.TLS)
	if err != nil {
		return c, cmp.Or(errors.Unwrap(err), err)
	}
	defer process.Close()
	if err = c.Record(ctx, process, s.Window, s.Window); err == nil && len(c.Profiles()) == 0 {
		err = errors.New(strings.Join(c.Notes, " "))
	}
	return c, err
}

// add merges an instance's profiles at once, so that only a few are held at a time. It returns how many instances are done.
func (f *Fleet) add(i int, u *url.URL, c live.Capture, err error) int {
	instance := result.Instance{URL: traffic.Redact(u)}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		f.shares[i] = describe(&instance, c)
		err = errors.Join(merge(&f.CPU, c.CPU), merge(&f.Heap, c.Heap), merge(&f.Waits, c.Waits))
	}
	if err != nil {
		instance.Error = err.Error()
	}
	for _, note := range c.Notes {
		if !slices.Contains(f.Notes, note) && err == nil {
			f.Notes = append(f.Notes, note)
		}
	}
	f.Instances[i] = instance
	f.done++
	return f.done
}

func merge(sum **profile.Profile, part *profile.Profile) error {
	if *sum == nil || part == nil {
		*sum = cmp.Or(*sum, part)
		return nil
	}
	merged, err := profile.Merge([]*profile.Profile{*sum, part})
	if err == nil {
		*sum = merged
	}
	return err
}

// remarks says which instances are down, of another build, or unlike the rest.
func (f *Fleet) remarks() (notes []string) {
	const mostListed = 10
	var down []string
	builds := make(map[string][]string)
	for _, in := range f.Instances {
		switch {
		case in.Error != "":
			down = append(down, in.URL+": "+in.Error)
		case in.Build != "":
			builds[in.Build] = append(builds[in.Build], in.URL)
		}
		if in.Unlike != "" && len(notes) < mostListed {
			notes = append(notes, fmt.Sprintf("%s is unlike the rest: %s.", in.URL, in.Unlike))
		}
	}
	listed := func(lines []string) string {
		if len(lines) > mostListed {
			lines = append(lines[:mostListed:mostListed], fmt.Sprintf("and %d more, which --json lists", len(lines)-mostListed))
		}
		return "\n" + strings.Join(lines, "\n")
	}
	if len(down) > 0 {
		notes = append(notes, fmt.Sprintf("%d of the %d instances gave no profile, and are left out:", len(down), len(f.Instances))+listed(down))
	}
	var lines []string
	for _, id := range slices.SortedFunc(maps.Keys(builds), func(a, b string) int { return cmp.Or(len(builds[b])-len(builds[a]), cmp.Compare(a, b)) }) {
		lines = append(lines, fmt.Sprintf("%.12s: %s, such as %s", id, result.Count(len(builds[id]), "instance"), builds[id][0]))
	}
	if len(builds) > 1 {
		notes = append(notes, fmt.Sprintf("The instances run %d builds, so a line's cost may be split or misplaced. Name those of one build:", len(builds))+listed(lines))
	}
	return notes
}
