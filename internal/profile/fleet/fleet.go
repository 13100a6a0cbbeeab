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
	"unicode"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/profile/live"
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
	noted  map[string][]string // the instances that each note is true of
}

func newFleet(size int) *Fleet {
	return &Fleet{Instances: make([]result.Instance, size), shares: make([]map[string]float64, size), noted: map[string][]string{}}
}

// ParseURLs reads URLs with space or commas between them, and comments. It returns none for text that does not start with one.
func ParseURLs(text []byte, isURL func(string) bool, parse func(string) (*url.URL, error)) (urls []*url.URL, err error) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',`, r) }
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		for word := range strings.FieldsFuncSeq(line, isSeparator) {
			if word[0] == '#' {
				break
			} else if urls == nil && !isURL(word) {
				return nil, nil
			}
			u, err := parse(word)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			urls = append(urls, u)
		}
	}
	return urls, nil
}

// Run profiles each instance. It fails only if none gives a profile. If ctx ends, it returns those that are done.
func (s Scrape) Run(ctx context.Context) (*Fleet, error) {
	seen := make(map[string]bool) // one that is named twice would find its own profiler busy
	urls := slices.DeleteFunc(slices.Clone(s.URLs), func(u *url.URL) bool {
		defer func() { seen[live.IndexOf(u)] = true }()
		return seen[live.IndexOf(u)]
	})
	if len(urls) > MaxInstances {
		return nil, fmt.Errorf("%d instances are more than the limit of %d\nname a sample of them instead", len(urls), MaxInstances)
	}
	f := newFleet(len(urls))
	var group errgroup.Group
	group.SetLimit(s.Parallel)
	s.Progress.Step(fmt.Sprintf("profiling %s for %v each, %d at a time", result.Count(len(urls), "instance"), s.Window, min(s.Parallel, len(urls))))
	shown := traffic.RedactAll(urls)
	for i, u := range urls {
		group.Go(func() error {
			c, err := s.capture(ctx, u)
			if err != nil && ctx.Err() != nil {
				err = errors.New("hotline was interrupted")
			}
			s.Progress.Update(f.add(i, shown[i], c, err), len(urls), "")
			return nil
		})
	}
	if _ = group.Wait(); len(f.Profiles()) == 0 {
		return nil, cmp.Or(context.Cause(ctx), errors.New("no instance gave a profile:"+listed(f.down())))
	}
	f.markUnlike()
	f.Notes = f.remarks()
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
func (f *Fleet) add(i int, shownURL string, c live.Capture, err error) int {
	instance := result.Instance{URL: shownURL}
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
		if err == nil {
			f.noted[note] = append(f.noted[note], instance.URL)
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

const mostListed = 10

func listed(lines []string) string {
	if len(lines) > mostListed {
		lines = append(lines[:mostListed:mostListed], fmt.Sprintf("and %d more", len(lines)-mostListed))
	}
	return "\n" + strings.Join(lines, "\n")
}

func (f *Fleet) down() (lines []string) {
	for _, in := range f.Instances {
		if in.Error != "" {
			lines = append(lines, in.URL+": "+in.Error)
		}
	}
	return lines
}

// remarks says which instances are unlike the rest, down, of another build, or without some profile.
func (f *Fleet) remarks() (notes []string) {
	builds := make(map[string][]string)
	for _, in := range f.Instances {
		if in.Error == "" && in.Build != "" {
			builds[in.Build] = append(builds[in.Build], in.URL)
		}
		if in.Unlike != "" && len(notes) < mostListed {
			notes = append(notes, fmt.Sprintf("%s is unlike the rest: %s.", in.URL, in.Unlike))
		}
	}
	down := f.down()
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
	for _, note := range slices.Sorted(maps.Keys(f.noted)) {
		if urls := f.noted[note]; len(urls) < len(f.Instances)-len(down) {
			note = fmt.Sprintf("For %s, such as %s: %s", result.Count(len(urls), "instance"), slices.Min(urls), note)
		}
		notes = append(notes, note)
	}
	return notes
}
