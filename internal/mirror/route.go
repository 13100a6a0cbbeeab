package mirror

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/hotline/hotline/internal/replies"
	"github.com/hotline/hotline/internal/traffic"
)

const (
	// Where the builds differ in a field, the old one is asked again, until it differs from itself there
	// or has repeated itself asksInARow times. That is done for so many requests of a route.
	asksInARow, requestsPerField, requestsForStatus = 6, 24, 200
	// A small map comes out in the same order seven times in eight.
	asksAboutOrder = 40
	// A field that has varied for so many requests, and never stood still, is not asked about again.
	plainlyNoise = 6
)

// A route is what is known of the answers to one kind of request. Its methods lock it.
type route struct {
	mu sync.Mutex
	replies.Comparer
	// failures are the requests that only the old build answered.
	failures replies.Comparer
	fields   map[string]*evidence
	compared int64
	sample   replies.Reply // one of the old build's, to tell how much of it is masked
}

// evidence says whether a field varies by itself.
type evidence struct {
	variedFor      map[uint64]bool // by request
	varied, stable int
}

// isNoise is a sign test: if the field were as unsteady in one build as in the other, either would be the odd one out as often.
func (e *evidence) isNoise() bool {
	const significance = 0.02
	n, chance := float64(e.varied+e.stable), 0.0
	for k, ways := 0.0, 1.0; k <= float64(e.varied); k++ {
		chance, ways = chance+ways/math.Exp2(n), ways*(n-k)/(k+1)
	}
	return e.varied > 0 && chance > significance
}

var seed = maphash.MakeSeed()

func idOf(request traffic.Request) uint64 {
	return maphash.String(seed, request.URL.RequestURI()) ^ maphash.Bytes(seed, request.Body)
}

// doubts returns the fields in which two replies differ: those that are known to vary for this request, and those to ask about.
func (r *route) doubts(request uint64, old, new replies.Reply) (varying, open []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, field := range r.Unmasked(old, new) {
		if r.fields[field] == nil && len(r.fields) < mostFields {
			r.fields[field] = &evidence{variedFor: map[uint64]bool{}}
		}
		switch e := r.fields[field]; {
		case e == nil:
		case e.variedFor[request]:
			varying = append(varying, field)
		case e.varied+e.stable < requestsPerField, field == "status" && e.varied+e.stable < requestsForStatus:
			open = append(open, field)
		}
	}
	return varying, open
}

// learn books what further answers of the old build have shown of the open fields, and returns those that vary.
func (r *route) learn(request uint64, open []string, own *replies.Comparer) (varying []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Mask(slices.DeleteFunc(own.Noise(), func(field string) bool { return !replies.IsOrder(field) }))
	for _, field := range open {
		e := r.fields[field]
		if !own.IsBlind(field) {
			e.stable++
			continue
		}
		if varying = append(varying, field); !e.variedFor[request] {
			e.varied++
		}
		if field == "status" { // one bad moment must not mask it for good
			continue
		}
		if e.variedFor[request] = true; e.varied >= plainlyNoise && e.stable == 0 || e.varied+e.stable >= requestsPerField && e.isNoise() {
			r.Mask([]string{field})
		}
	}
	return varying
}

// noise returns a comparer that masks all that is taken to vary. The caller holds the lock.
func (r *route) noise() *replies.Comparer {
	masks := &replies.Comparer{Ignore: r.Ignore}
	masks.Mask(r.Noise())
	masks.Mask(slices.DeleteFunc(slices.Collect(maps.Keys(r.fields)), func(field string) bool { return !r.fields[field].isNoise() }))
	return masks
}

// isConfirmed reports whether the old build has been seen to stand still in a field. The caller holds the lock.
func (r *route) isConfirmed(field string) bool {
	return r.fields[field] != nil && r.fields[field].stable > 0
}
