package differential

import (
	"math/rand/v2"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// An entry is a history that did something which none before it had.
type entry struct {
	history  value.History
	operands []trace.Operands
	weight   int  // how slow it is to run and to change
	varies   bool // the old version leaves something in it to chance
	private  bool // it calls private functions
}

// A pool holds the entries that new histories are made from.
type pool struct {
	sides [2]feedback // old, new
	all   []*entry
	// changed are those that ran changed code, and favoured those that did something new there.
	changed, favoured []*entry
	// cores are the least that still reaches some edited site.
	cores   []*entry
	hasCore map[goal]bool
	// reaching holds, for each site of the new version's changed functions, the entries that were compared and ran it.
	reaching map[int][]*entry
	// frontier holds those of edited conditions that have gone only one way.
	frontier []int
	sites    []int // the keys of reaching, in the order of their first entry
}

// feedback is what has been seen in one version.
type feedback struct {
	*version
	// isFocus is true for the sites of edited functions or, if the change edits none, of those that use what it alters.
	isNear, isFocus []bool
	// seen holds the set of each site's features: in histories that ran to their end, and in others.
	seen [2][]uint64
	// lightest is the least weight with which each site has run.
	lightest []int
}

func newPool(s *scope) *pool {
	p := &pool{reaching: map[int][]*entry{}, hasCore: map[goal]bool{}}
	for side, v := range []*version{s.old, s.new} {
		f := feedback{version: v, seen: [2][]uint64{make([]uint64, len(v.Sites)), make([]uint64, len(v.Sites))}, lightest: make([]int, len(v.Sites))}
		for _, site := range v.Sites {
			f.isNear, f.isFocus = append(f.isNear, v.near.Has(site.Decl)), append(f.isFocus, slices.Contains(s.focus, site.Decl))
		}
		p.sides[side] = f
	}
	return p
}

// light is the greatest weight of a history that takes little longer than the shortest.
const light = 2500

// weightOf estimates the work of running a history, without that of the code itself.
func weightOf(h value.History) (weight int) {
	for i, step := range h {
		weight += (h[i:i+1].Size() + 30) * max(step.Times, 1)
	}
	return weight
}

// note reports whether an outcome has a new feature, and whether that is in a changed function. To reach a site with far less weight is new too.
func (f *feedback) note(o *workers.Outcome, weight int) (isNew, isInChange bool) {
	seen := f.seen[btoi(o.End != worker.Finished)]
	for _, feature := range o.Features {
		site, bit := feature.Site(), uint64(1)<<(feature&63)
		isLighter := f.lightest[site] == 0 || o.End == worker.Finished && 2*weight+200 < f.lightest[site]
		if isLighter {
			f.lightest[site] = weight
		}
		if f.isNear[site] && (isLighter || (seen[site]|f.seen[0][site])&bit == 0) {
			seen[site] |= bit
			isNew, isInChange = true, isInChange || f.isFocus[site]
		}
	}
	return isNew, isInChange
}

// add keeps an entry if it has done something new, and reports whether that was in changed code.
func (p *pool) add(e *entry, a workers.Answer) (isKept, isInChange bool) {
	e.weight = weightOf(e.history) + (a.Old.Cost+a.New.Cost)/4
	for side, outcome := range []*workers.Outcome{a.Old, a.New} {
		isNew, isThere := p.sides[side].note(outcome, e.weight)
		isKept, isInChange = isKept || isNew, isInChange || isThere
	}
	if !isKept {
		return false, false
	}
	p.all = append(p.all, e)
	if isInChange {
		p.favoured = append(p.favoured, e)
	}
	for _, feature := range a.New.Features {
		site, entries := feature.Site(), p.reaching[feature.Site()]
		if !p.sides[1].isFocus[site] || !isCompared(a) || len(entries) > 0 && entries[len(entries)-1] == e {
			continue
		}
		if len(entries) == 0 {
			p.sites = append(p.sites, site)
		}
		if p.reaching[site] = append(entries, e); len(p.changed) == 0 || p.changed[len(p.changed)-1] != e {
			p.changed = append(p.changed, e)
		}
	}
	p.findFrontier()
	return true, isInChange
}

func (p *pool) findFrontier() {
	p.frontier = slices.DeleteFunc(slices.Clone(p.sites), func(n int) bool {
		site := p.sides[1].Sites[n]
		other := map[sites.Kind]int{sites.IfFalse: n + 1, sites.IfTrue: n - 1}[site.Kind]
		return !site.IsEdited || other == 0 || len(p.reaching[other]) > 0
	})
}

// isCompared reports whether an answer is one that a caller could rely on. A line that only ran on the way to a fault has not been compared.
func isCompared(a workers.Answer) bool {
	return a.Old.End == worker.Finished || a.Old.End == worker.Panicked && !a.Old.IsFault
}

// pick prefers entries that reach what few others do. The pool must not be empty.
func (p *pool) pick(random *rand.Rand) *entry {
	if len(p.cores) > 0 && random.IntN(2) == 0 {
		return pick(random, p.cores)
	}
	if len(p.frontier) > 0 && random.IntN(2) == 0 {
		entries := p.reaching[pick(random, p.frontier)]
		return slices.MinFunc([]*entry{pick(random, entries), pick(random, entries), pick(random, entries)}, func(a, b *entry) int { return a.weight - b.weight })
	}
	entries := p.all
	switch n := random.IntN(10); {
	case n < 3 && len(p.sites) > 0:
		entries = p.reaching[pick(random, p.sites)]
		for range 3 {
			if other := p.reaching[pick(random, p.sites)]; len(other) < len(entries) {
				entries = other
			}
		}
	case n < 6 && len(p.favoured) > 0:
		entries = p.favoured
	case n < 9 && len(p.changed) > 0:
		entries = p.changed
	}
	return pick(random, entries)
}

// pickLight is pick, but tries again for a light entry.
func (p *pool) pickLight(random *rand.Rand) *entry {
	e := p.pick(random)
	for tries := 0; tries < 8 && e.weight > light; tries++ {
		if other := p.pick(random); other.weight < e.weight {
			e = other
		}
	}
	return e
}

// usefulOperands keeps those of changed code, and of conditions that have gone only one way.
func (p *pool) usefulOperands(a workers.Answer) (useful []trace.Operands) {
	for side, outcome := range []*workers.Outcome{a.Old, a.New} {
		f := &p.sides[side]
		for _, o := range outcome.Operands {
			isOpen := f.seen[0][o.Site] == 0 || f.seen[0][o.Site+1] == 0
			if f.isNear[o.Site] && (isOpen || f.isFocus[o.Site]) {
				useful = append(useful, slices.Repeat([]trace.Operands{o}, 1+2*btoi(isOpen))...)
			}
		}
	}
	return useful
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// spread returns at most n items, evenly spaced.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	some := make([]T, n)
	for i := range some {
		some[i] = items[i*len(items)/n]
	}
	return some
}
