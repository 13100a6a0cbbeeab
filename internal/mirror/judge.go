package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/hotline/hotline/internal/replies"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

const (
	mostRoutes, mostFields = 500, 1000
	mostAsks               = 5000 // of the old build again, in all
	sampleRoom             = 32 << 20
)

// A Judge compares answers route by route. It is safe for concurrent use.
type Judge struct {
	ignore  []string
	maxBody int64

	mu      sync.Mutex
	counts  result.Mirror
	tree    replies.Routes
	routes  map[string]*route
	asks    int
	sampled int // bytes
}

// NewJudge returns a judge with nothing counted.
func NewJudge(o Options) *Judge {
	return &Judge{ignore: o.Ignore, maxBody: o.MaxBody, routes: map[string]*route{}}
}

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
		j.routes[name] = &route{Comparer: replies.Comparer{Ignore: j.ignore, MaxFields: mostFields}, fields: map[string]*evidence{}}
	}
	return j.routes[name]
}

// An Again gives the old build's nth further answer to a request, if there is one to be had.
type Again func(n int) (Answer, bool)

// mayAsk keeps the further requests to a running build within bounds.
func (j *Judge) mayAsk() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.asks++
	return j.asks <= mostAsks
}

// Compare books two builds' answers to a request. again may be nil. It is called after
// the new build has answered, so that a field that shows the clock differs there too.
func (j *Judge) Compare(request traffic.Request, old, new Answer, again Again) {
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
	// A body that is far under the limit is known to differ from one that is over it.
	case (old.TooLarge || new.TooLarge) && old.Status == new.Status && (old.TooLarge == new.TooLarge || 2*int64(len(old.Body)+len(new.Body)) > j.maxBody):
		j.Count(func(m *result.Mirror) { m.TooLarge++ })
		return
	}
	before, after, id := old.reply(), new.reply(), idOf(request)
	varying, open := r.doubts(id, before, after)
	if own := askAgain(old, before, open, again); own != nil {
		varying = append(varying, r.learn(id, open, own)...)
	}
	if slices.Contains(varying, "status") {
		j.Warn("The old build's status varied for the same request, so some requests were not compared.")
		j.Count(func(m *result.Mirror) { m.Unanswered++ })
		return
	}
	r.mu.Lock()
	r.CompareExcept(subject, before, after, varying)
	r.compared++
	wantsSample := r.sample.Texts == nil && old.Status < 300
	r.mu.Unlock()
	j.Count(func(m *result.Mirror) {
		if m.Compared++; old.isRefusal() && new.isRefusal() {
			m.Refused++
		}
		if wantsSample = wantsSample && j.sampled < sampleRoom; wantsSample {
			j.sampled += len(before.Texts["body"])
		}
	})
	if wantsSample {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sample = before
	}
}

// askAgain returns what varies among the old build's answers, or nil if it gave no other.
func askAgain(old Answer, first replies.Reply, open []string, again Again) (own *replies.Comparer) {
	isOpen := func(field string) bool { return own == nil || !own.IsBlind(field) }
	most := asksInARow
	if slices.ContainsFunc(open, replies.IsOrder) {
		most = asksAboutOrder
	}
	for n := 0; n < most && again != nil && slices.ContainsFunc(open, isOpen); n++ {
		second, ok := again(n)
		if !ok {
			break
		}
		if second.Failure == "" && !second.Cut && (second.Status == old.Status || open[0] == "status") {
			own = cmp.Or(own, new(replies.Comparer))
			own.Learn(first, second.reply())
		}
	}
	return own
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
