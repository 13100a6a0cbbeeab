package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/replies"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

const (
	mostRoutes, mostFields = 500, 1000
	// The old build is asked again only about a difference: a few times for each field of a route, and so often in all.
	asksPerField, asksInARow, mostAsks = 12, 2, 2000
)

// A Judge compares answers route by route. It is safe for concurrent use.
type Judge struct {
	ignore []string

	mu     sync.Mutex
	counts result.Mirror
	tree   replies.Routes
	routes map[string]*route
	asks   int
}

type route struct {
	mu sync.Mutex
	replies.Comparer
	// failures are the requests that only the old build answered.
	failures  replies.Comparer
	asked     map[string]int // by field
	hasLearnt bool
	compared  int64
}

// NewJudge returns a judge with nothing counted.
func NewJudge(o Options) *Judge { return &Judge{ignore: o.Ignore, routes: map[string]*route{}} }

// Count changes the counts.
func (j *Judge) Count(change func(*result.Mirror)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.counts)
}

// Warn adds a note to the result.
func (j *Judge) Warn(note string) {
	j.Count(func(r *result.Mirror) {
		if !slices.Contains(r.Warnings, note) {
			r.Warnings = append(r.Warnings, note)
		}
	})
}

func (j *Judge) routeOf(request traffic.Request) *route {
	j.mu.Lock()
	defer j.mu.Unlock()
	name := j.tree.Of(request, len(j.routes) >= mostRoutes)
	if j.routes[name] == nil && len(j.routes) >= 2*mostRoutes { // there may be any number of methods
		name = "*"
	}
	if j.routes[name] == nil {
		j.routes[name] = &route{Comparer: replies.Comparer{Ignore: j.ignore, MaxFields: mostFields}, asked: map[string]int{}}
	}
	return j.routes[name]
}

// Learn takes two answers of the old build to one request, and masks what differs. It reports whether their statuses agree.
func (j *Judge) Learn(request traffic.Request, first, second Answer) bool {
	if first.Failure != "" || second.Failure != "" || first.Status != second.Status {
		return false // one bad moment must not mask the status for good
	}
	if first.TooLarge || second.TooLarge || first.Cut || second.Cut {
		return true
	}
	r, a, b := j.routeOf(request), first.reply(), second.reply()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Learn(a, b)
	r.hasLearnt = true
	return true
}

// Compare books two builds' answers to a request. again, if set, asks the old build once more.
// That comes after the new build's answer, so that a field that shows the clock differs there too.
func (j *Judge) Compare(request traffic.Request, old, new Answer, again func() Answer) {
	r, subject := j.routeOf(request), describe(request)
	switch {
	case old.Failure != "":
		j.Warn("The old build gave no answer to some requests: " + old.Failure + ".")
		j.Count(func(m *result.Mirror) { m.Unanswered++ })
		return
	case new.Failure != "":
		r.mu.Lock()
		r.failures.Compare(subject, replies.Reply{Values: map[string]string{"status": fmt.Sprint(old.Status)}}, new.reply())
		r.mu.Unlock()
		j.Count(func(m *result.Mirror) { m.Unanswered++ })
		return
	case (old.TooLarge || new.TooLarge) && old.Status == new.Status:
		j.Count(func(m *result.Mirror) { m.TooLarge++ })
		return
	}
	before, after := old.reply(), new.reply()
	for n := 0; n < asksInARow && again != nil && !request.MayWrite() && j.wantsAnother(r, before, after); n++ {
		if second := again(); !j.Learn(request, old, second) && second.Status == new.Status {
			j.Warn("The old build's status varied for the same request, so some requests were not compared.")
			j.Count(func(m *result.Mirror) { m.Unanswered++ })
			return
		}
	}
	r.mu.Lock()
	r.Comparer.Compare(subject, before, after)
	r.compared++
	r.mu.Unlock()
	j.Count(func(m *result.Mirror) {
		if m.Compared++; old.Status >= 400 && new.Status >= 400 {
			m.Refused++
		}
	})
}

// wantsAnother reports whether two replies differ in a field that may yet turn out to be noise.
func (j *Judge) wantsAnother(r *route, old, new replies.Reply) (wants bool) {
	r.mu.Lock()
	for _, field := range r.Unmasked(old, new) {
		if n, known := r.asked[field]; n < asksPerField && (known || len(r.asked) < mostFields) {
			r.asked[field], wants = n+1, true
		}
	}
	r.mu.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if wants = wants && j.asks < mostAsks; wants {
		j.asks++
	}
	return wants
}

// describe returns how to show a request, if it turns out to differ.
func describe(request traffic.Request) replies.Subject {
	return func(example *result.DifferenceExample) {
		masked := traffic.Masked(request)
		example.Request, example.Curl = masked.Method+" "+masked.URL.RequestURI(), traffic.Curl(masked)
		all := []traffic.Request{request}
		example.Old, example.New = traffic.Scrub(example.Old, all), traffic.Scrub(example.New, all)
	}
}

// Status is a line on the run so far.
func (j *Judge) Status() string {
	r := j.Result()
	return fmt.Sprintf("%s requests, %s compared, %s dropped; %s", result.Grouped(r.Requests), result.Grouped(r.Compared), result.Grouped(r.Dropped), result.Count(len(r.Differences), "difference"))
}

// Result returns the counts, the differences and the verdict so far.
func (j *Judge) Result() *result.Mirror {
	j.mu.Lock()
	m, routes := j.counts, maps.Clone(j.routes)
	m.Warnings = slices.Clone(m.Warnings)
	j.mu.Unlock()
	m.Schema, m.Command = result.Schema, "mirror"
	m.Requests = m.Compared + m.Dropped + m.HeldBack + m.NotCopied + m.TooLarge + m.Unanswered

	names := slices.Sorted(maps.Keys(routes))
	var anywhere replies.Comparer
	for _, name := range names {
		r := routes[name]
		r.mu.Lock()
		defer r.mu.Unlock()
		anywhere.Mask(r.Noise())
	}
	var blind int64
	var failures []result.Difference
	for _, name := range names {
		r := routes[name]
		noise := r.Noise()
		for _, d := range r.Differences() {
			// Where the old build could not be asked again, as with writes, other routes must tell what varies.
			if !r.hasLearnt && d.Field != "body" && anywhere.IsBlind(d.Field) && !anywhere.IsBlind("body") {
				noise = append(noise, d.Field)
				continue
			}
			d.Route, d.Unconfirmed = name, !r.hasLearnt
			m.Differences = append(m.Differences, d)
		}
		for _, d := range r.failures.Differences() {
			d.Route = name
			failures = append(failures, d)
		}
		m.Noise = mask(mask(m.Noise, noise, name, false), r.Ignored(), name, true)
		if r.IsBlind("body") {
			blind += r.compared
		}
	}
	// A build that answers nothing is not known to differ: it may not be there.
	if m.Compared > 0 {
		m.Differences = append(m.Differences, failures...)
	}
	slices.SortStableFunc(m.Differences, func(a, b result.Difference) int { return cmp.Compare(b.Count, a.Count) })
	m.Verdict, m.Reason = verdictOn(&m, blind, failures)
	return &m
}

func mask(all []result.Masked, fields []string, route string, ignored bool) []result.Masked {
	const mostListed = 200
	for _, field := range fields {
		if i := slices.IndexFunc(all, func(m result.Masked) bool { return m.Field == field && m.Ignored == ignored }); i >= 0 {
			all[i].Routes = append(all[i].Routes, route)
		} else if len(all) < mostListed {
			all = append(all, result.Masked{Field: field, Routes: []string{route}, Ignored: ignored})
		}
	}
	return all
}

func verdictOn(m *result.Mirror, blind int64, failures []result.Difference) (result.MirrorVerdict, string) {
	compared := result.Grouped(m.Compared)
	switch {
	case len(m.Differences) > 0:
		return result.MirrorDiffers, fmt.Sprintf("%s in %s responses that were compared", result.Count(len(m.Differences), "difference"), compared)
	case m.Requests == 0:
		return result.MirrorCannotTell, "no request came"
	case m.Compared == 0 && len(failures) > 0:
		return result.MirrorCannotTell, "the new build gave no answer: " + strings.TrimPrefix(failures[0].Example.New, "none: ")
	case m.Compared == 0 && m.HeldBack > 0:
		return result.MirrorCannotTell, "nothing was compared, as requests that may write are held back; --writes sends them"
	case m.Compared == 0 && m.Dropped > 0:
		return result.MirrorCannotTell, "the new build gave no answer in time"
	case m.Compared == 0:
		return result.MirrorCannotTell, "nothing could be compared"
	case 2*m.Refused > m.Compared:
		return result.MirrorCannotTell, fmt.Sprintf("both builds refused %s of %s requests; if they want credentials, which a recording masks, give them with -H", result.Grouped(m.Refused), compared)
	case 2*blind > m.Compared:
		return result.MirrorCannotTell, "most bodies vary so much by themselves, or are so far ignored, that they could not be compared"
	}
	return result.MirrorSame, "no difference in " + compared + " responses"
}
