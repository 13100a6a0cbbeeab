package mirror

import (
	"hash/maphash"
	"math"
	"sync"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
)

const (
	// Where the builds differ in a field, the old one is asked again, until it differs from itself there
	// or has repeated itself asksInARow times. That is done for so many requests of a route.
	asksInARow, requestsPerField, requestsForStatus = 6, 24, 200
	// A small map comes out in the same order seven times in eight, and a field may be missing as seldom.
	asksAboutRare = 40
	// A field's shape is not asked about again once it has stood still for so many requests, and never varied.
	plainlySteady = 8
	// A field that has varied for so many requests, and never stood still, is not asked about again.
	plainlyNoise = 6
)

// A route is what is known of the answers to one kind of request. Its methods lock it.
type route struct {
	mu sync.Mutex
	replies.Comparer
	// failures are the requests that only the old build answered.
	failures replies.Comparer
	fields   map[replies.Aspect]*evidence
	compared int64
	// unequal counts the successes whose bodies were not the same bytes, and sample is one of the old build's, to tell how much of them is masked.
	unequal int64
	sample  replies.Reply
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

var status = replies.ValueOf("status")

var seed = maphash.MakeSeed()

func idOf(request traffic.Request) uint64 {
	return maphash.String(seed, request.URL.RequestURI()) ^ maphash.Bytes(seed, request.Body)
}

// unmasked returns the aspects in which two replies differ: those that are known to vary for this request, and those to ask about.
func (r *route) unmasked(request uint64, old, new replies.Reply) (varying, open []replies.Aspect) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range r.Unmasked(old, new) {
		if r.fields[a] == nil && len(r.fields) < mostFields {
			r.fields[a] = &evidence{variedFor: map[uint64]bool{}}
		}
		switch e := r.fields[a]; {
		case e == nil:
		case e.variedFor[request]:
			varying = append(varying, a)
		case a.IsShape() && e.varied == 0 && e.stable >= plainlySteady:
		case e.varied+e.stable < requestsPerField, a == status && e.varied+e.stable < requestsForStatus:
			open = append(open, a)
		}
	}
	return varying, open
}

// learn books what further answers of the old build have shown of the open aspects, and returns those that vary.
// What is masked in unseen was not in those answers as it was in the first, so they cannot show that it stands still.
func (r *route) learn(request uint64, open []replies.Aspect, own, unseen *replies.Comparer) (varying []replies.Aspect) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range own.Masks() {
		if a.IsOrder() {
			r.Mask(a)
		}
	}
	for _, a := range open {
		e := r.fields[a]
		if !own.IsBlind(a) {
			if !unseen.IsBlind(replies.ValueOf(a.Field)) {
				e.stable++
			}
			continue
		}
		if varying = append(varying, a); !e.variedFor[request] {
			e.varied++
		}
		if a == status { // one bad moment must not mask it for good
			continue
		}
		if e.variedFor[request] = true; e.varied >= plainlyNoise && e.stable == 0 || e.varied+e.stable >= requestsPerField && e.isNoise() {
			r.Mask(a)
		}
	}
	return varying
}

// noise returns a comparer that masks all that is taken to vary. The caller holds the lock.
func (r *route) noise() *replies.Comparer {
	masks := &replies.Comparer{Ignore: r.Ignore}
	masks.Mask(r.Masks()...)
	for a, e := range r.fields {
		if e.isNoise() {
			masks.Mask(a)
		}
	}
	return masks
}

// isConfirmed reports whether the old build has been seen to stand still in an aspect. The caller holds the lock.
func (r *route) isConfirmed(a replies.Aspect) bool {
	return r.fields[a] != nil && r.fields[a].stable > 0
}

// blind counts the responses that were compared with too much masked. The caller holds the lock.
func (r *route) blind(masks *replies.Comparer) int64 {
	if r.sample.Texts == nil || replies.SeesTooLittle(masks.Sight(r.sample)) || r.IsFull() {
		return r.unequal
	}
	return 0
}
