package mirror

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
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
	names   replies.Routes
	routes  map[string]*route
	unlike  int64 // see doubts
	asks    int
	sampled int // bytes
}

// newJudge returns a judge with nothing counted.
func newJudge(o Options) *Judge {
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
	name := j.names.Of(request, len(j.routes) >= mostRoutes)
	if j.routes[name] == nil && len(j.routes) >= 2*mostRoutes { // there may be any number of methods
		name = "*"
	}
	if j.routes[name] == nil {
		j.routes[name] = &route{Comparer: replies.Comparer{Ignore: j.ignore, MaxFields: mostFields}, fields: map[replies.Aspect]*evidence{}}
	}
	return j.routes[name]
}

// An Again gives the old build's nth further answer to a request, if there is one to be had.
type Again func(n int) (Answer, bool)

// NotePartial books why only a part of a file is used, and what would settle it. The first cause counts.
func (j *Judge) NotePartial(why string) {
	j.Count(func(r *result.Mirror) { r.Partial = cmp.Or(r.Partial, why) })
}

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
	j.compareFrom(request, old, new, old, again)
}

// CompareByReads is Compare where the old build's further answers are from runs that were sent no writes. The
// writes may be why they are unlike the first, so only what varies among themselves is masked.
func (j *Judge) CompareByReads(request traffic.Request, old, new Answer, again Again) {
	if first, ok := again(0); ok && first.Failure == "" && first.Status == old.Status {
		j.compareFrom(request, old, new, first, func(n int) (Answer, bool) { return again(n + 1) })
	} else {
		j.Compare(request, old, new, nil)
	}
}

// compareFrom holds the old build's further answers against reference.
func (j *Judge) compareFrom(request traffic.Request, old, new, reference Answer, again Again) {
	r, subject := j.routeOf(request), describe(request)
	var isTooLarge, isUnlike bool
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
		isTooLarge, isUnlike = true, old.Digest != new.Digest || old.Cut || new.Cut
		old, new, reference = old.head(), new.head(), reference.head()
	}
	before, after, id := old.reply(), new.reply(), idOf(request)
	varying, open := r.unmasked(id, before, after)
	if own := askAgain(reference, open, again); own != nil {
		var unseen replies.Comparer
		unseen.Learn(before, reference.reply())
		varying = append(varying, r.learn(id, open, own, &unseen)...)
	}
	if slices.Contains(varying, status) {
		j.Warn("The old build's status varied for the same request, so some requests were not compared.")
		j.Count(func(m *result.Mirror) { m.Unanswered++ })
		return
	}
	isRefused, isCut := old.refuses(request) && new.refuses(request), old.Cut && new.Cut
	r.mu.Lock()
	r.CompareExcept(subject, before, after, varying)
	r.compared++
	isUnequal := !isRefused && !isCut && !bytes.Equal(before.Texts["body"], after.Texts["body"])
	if isUnequal {
		r.unequal++
	}
	wantsSample := isUnequal && len(r.sample.Texts["body"]) == 0
	r.mu.Unlock()
	j.Count(func(m *result.Mirror) {
		switch {
		case isTooLarge:
			if m.TooLarge++; isUnlike {
				j.unlike++
			}
		case isCut:
			m.Unanswered++
		case isRefused:
			m.Compared, m.Refused = m.Compared+1, m.Refused+1
		default:
			m.Compared++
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

// askAgain returns what varies among the old build's answers, or nil if it gave no other than first.
func askAgain(first Answer, open []replies.Aspect, again Again) (own *replies.Comparer) {
	isOpen := func(a replies.Aspect) bool { return own == nil || !own.IsBlind(a) }
	firstReply, most := sync.OnceValue(first.reply), asksInARow
	if slices.ContainsFunc(open, replies.Aspect.IsOrder) || slices.ContainsFunc(open, replies.Aspect.IsShape) {
		most = asksAboutRare
	}
	for n := 0; n < most && again != nil && slices.ContainsFunc(open, isOpen); n++ {
		second, ok := again(n)
		if !ok {
			break
		}
		if second.Failure == "" && !second.Cut && (second.Status == first.Status || open[0] == status) {
			own = cmp.Or(own, new(replies.Comparer))
			own.Learn(firstReply(), second.reply())
		}
	}
	return own
}

// describe returns how to show a request, if it turns out to differ.
func describe(request traffic.Request) replies.Subject {
	return func(example *result.DifferenceExample) {
		masked := traffic.Masked(request)
		example.Request, example.Curl = masked.Method+" "+masked.URL.RequestURI(), traffic.Curl(masked)
		all := traffic.ListOf(request).All()
		example.Old, example.New = traffic.Scrub(example.Old, all), traffic.Scrub(example.New, all)
	}
}
