// Package leaks follows a process's CPU, memory and goroutines over time, in
// bounded memory, and tells what grows without end from what fills and levels off.
package leaks

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
)

// When there are this many samples or snapshots, every second one is dropped and they are taken half as often.
const maxSamples, maxSnapshots = 1024, 64

// maxStacks is how many of a profile's largest stacks a snapshot keeps.
const maxStacks = 2000

// A Record is what has been seen of a process.
type Record struct {
	Samples []result.Vitals
	// Heap, Goroutines and Dump are of the last snapshot. Any may be missing.
	Heap, Goroutines *profile.Profile
	Dump             []byte
	Notes            []string

	firstHeap    *profile.Profile
	first, last  live.Vitals
	snapshots    []snapshot
	wasRestarted bool       // its counts have gone back
	leaking      []*suspect // on the heap, once judged
	// Taking a snapshot allocates megabytes in the process, so those times do not count towards its rate.
	snapshotTime  time.Duration
	snapshotBytes int64
}

// A snapshot is what was alive at one time, by stack.
type snapshot struct {
	vitals           live.Vitals
	heap, goroutines map[stackID]int64
}

type stackID uint64

var seed = maphash.MakeSeed()

// idOf goes by addresses, which stay the same however the lines are later matched with source.
func idOf(s *profile.Sample) stackID {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, location := range s.Location {
		maphash.WriteComparable(&h, location.Address)
	}
	return stackID(h.Sum64())
}

// amounts returns a profile's last value, which is the bytes in use or the count of goroutines, by stack.
func amounts(p *profile.Profile) map[stackID]int64 {
	if p == nil {
		return nil
	}
	all := make(map[stackID]int64)
	for _, s := range p.Sample {
		if amount := s.Value[len(s.Value)-1]; amount > 0 {
			all[idOf(s)] += amount
		}
	}
	if len(all) <= maxStacks {
		return all
	}
	largest := make(map[stackID]int64, maxStacks)
	for _, id := range slices.SortedFunc(maps.Keys(all), func(a, b stackID) int { return cmp.Compare(all[b], all[a]) })[:maxStacks] {
		largest[id] = all[id]
	}
	return largest
}

// Follow watches p for d, or for ever if d is 0, and calls show with each sample. It
// returns when p exits or ctx ends, too. If it fails, r keeps what it has.
func (r *Record) Follow(ctx context.Context, p live.Process, d time.Duration, show func(*Record)) error {
	const quickest, slowest, enoughSnapshots = 250 * time.Millisecond, 625 * time.Millisecond, 24
	step := slowest
	if d > 0 {
		step = min(max(d/enoughSnapshots, quickest), slowest)
	}
	// What is under way when ctx ends is finished, so that the last snapshot is whole.
	asking, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()

	start, ticker := time.Now(), time.NewTicker(step)
	defer ticker.Stop()
	f := follower{Record: r, process: p, sampleGap: step, snapshotGap: step, longestRest: cmp.Or(d/16, time.Hour)}
	for isLast := false; ; {
		// Once main has returned, what it held is garbage.
		if err := f.look(asking, !isLast || len(r.snapshots) < 2 || d > 0 && time.Since(start) >= d); err != nil {
			return err
		}
		if show(r); isLast {
			break
		}
		select {
		case <-ticker.C:
			isLast = d > 0 && time.Since(start) >= d
		case <-p.Exiting():
			isLast = true
		case <-ctx.Done():
			isLast = true
		}
	}
	if r.goroutinesGrow() {
		var err error
		r.Dump, err = p.Stacks(asking)
		return r.excuse("dump of goroutines", err)
	}
	return nil
}

const restFactor = 4

type follower struct {
	*Record
	process                  live.Process
	sampleGap, snapshotGap   time.Duration
	lastSample, lastSnapshot live.Vitals
	// rest keeps the work of snapshots to a small share of a large process's time.
	rest, longestRest time.Duration
	unbooked          int64 // what the last snapshot allocated
}

func (f *follower) look(ctx context.Context, maySnapshot bool) error {
	const slack = 50 * time.Millisecond
	v, err := f.process.Vitals(ctx, false)
	if err != nil {
		return err
	}
	if f.unbooked > 0 {
		f.snapshotBytes, f.snapshotTime, f.unbooked = f.snapshotBytes+f.unbooked, f.snapshotTime+f.rest/restFactor, 0
	}
	if maySnapshot && v.At.Sub(f.lastSnapshot.At) > max(f.snapshotGap, min(f.rest, f.longestRest))-slack {
		if v.Live, err = f.snapshot(ctx, v); err != nil {
			return err
		}
	}
	if v.Live = cmp.Or(v.Live, f.last.Live); f.first.At.IsZero() {
		f.first = v
	}
	f.wasRestarted, f.last = f.wasRestarted || v.Allocated < f.last.Allocated && v.Collections < f.last.Collections, v
	if v.At.Sub(f.lastSample.At) > f.sampleGap-slack {
		f.Samples, f.lastSample = append(f.Samples, f.sample(f.lastSample, v)), v
	}
	if len(f.Samples) >= maxSamples {
		f.Samples, f.sampleGap = everySecond(f.Samples), 2*f.sampleGap
	}
	return nil
}

func (r *Record) sample(before, v live.Vitals) result.Vitals {
	s := result.Vitals{
		At: v.At.Sub(r.first.At), RSS: v.RSS, Heap: v.Heap, Live: v.Live, Goroutines: v.Goroutines,
		Collections: v.Collections - r.first.Collections, Allocated: v.Allocated - r.first.Allocated,
	}
	if !before.At.IsZero() {
		s.CPU = float64(cmp.Or(v.CPU-before.CPU, v.BusyTime-before.BusyTime)) / float64(v.At.Sub(before.At))
	}
	return s
}

// snapshot returns the live heap.
func (f *follower) snapshot(ctx context.Context, v live.Vitals) (int64, error) {
	start, at, allocated := time.Now(), v.At, v.Allocated
	// A heap profile is up to two collections old. One that collects often by itself is left to it.
	if v.Collections-f.lastSnapshot.Collections < 4 || v.Live == 0 || len(f.snapshots) == 0 {
		var err error
		if v, err = f.process.Vitals(ctx, true); err != nil {
			return 0, err
		}
	}
	v = f.process.Resident(ctx, v)
	heap, err := f.process.Profile(ctx, "heap")
	if err := f.excuse("heap profile", err); err != nil {
		return 0, err
	}
	goroutines, err := f.process.Profile(ctx, "goroutine")
	if err := f.excuse("goroutine profile", err); err != nil {
		return 0, err
	}
	after, err := f.process.Vitals(ctx, false)
	if err != nil {
		return 0, err
	}
	v.At, f.unbooked = at, after.Allocated-allocated
	f.Heap, f.Goroutines, f.firstHeap = heap, goroutines, cmp.Or(f.firstHeap, heap)
	f.lastSnapshot, f.rest = v, restFactor*time.Since(start)
	if f.snapshots = append(f.snapshots, snapshot{v, amounts(heap), amounts(goroutines)}); len(f.snapshots) >= maxSnapshots {
		f.snapshots, f.snapshotGap = everySecond(f.snapshots), 2*f.snapshotGap
	}
	return v.Live, nil
}

// everySecond keeps the last item.
func everySecond[T any](items []T) (kept []T) {
	for i := (len(items) + 1) % 2; i < len(items); i += 2 {
		kept = append(kept, items[i])
	}
	return kept
}

func (r *Record) excuse(what string, err error) error {
	refusal, ok := errors.AsType[*live.Refusal](err)
	if !ok {
		return err
	}
	if note := refusal.Excuse(what); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
	return nil
}

// Duration returns for how long the process has been watched.
func (r *Record) Duration() time.Duration { return r.last.At.Sub(r.first.At) }

// HeapInWindow returns what is alive now, with what was allocated while it was watched. It is nil without a heap profile.
func (r *Record) HeapInWindow() (*profile.Profile, error) {
	if r.Heap == nil {
		return nil, nil
	}
	return live.Since(r.firstHeap, r.Heap)
}

// GC sums up the collections so far.
func (r *Record) GC() result.GCSummary {
	s := live.GCBetween(r.first, r.last)
	s.AllocationRate = float64(r.last.Allocated-r.first.Allocated-r.snapshotBytes) / max((r.Duration()-r.snapshotTime).Seconds(), 1e-3)
	// The process's own bursts may fall within snapshots.
	s.AllocationRate = max(s.AllocationRate, float64(r.last.Live-r.first.Live)/max(r.Duration().Seconds(), 1e-3))
	return s
}

// DropFloating takes out of a profile from HeapInWindow what is alive only because it was
// allocated during the last collection. It scales the rest to the live heap, and returns the bytes that remain in use.
func (r *Record) DropFloating(heap *profile.Profile) (held float64) {
	const allocated, objects, inUse, small = 1, 2, 3, 8 << 20
	var sampled int64
	for _, s := range heap.Sample {
		if len(s.Value) > inUse {
			sampled += s.Value[inUse]
		}
	}
	factor := toExact(sampled, r.last.Live)
	for _, s := range heap.Sample {
		if len(s.Value) <= inUse {
			continue
		}
		if s.Value[inUse] < small && 100*s.Value[inUse] < s.Value[allocated] && !slices.ContainsFunc(r.leaking, func(leak *suspect) bool { return leak.stacks[idOf(s)] }) {
			s.Value[objects], s.Value[inUse] = 0, 0
		}
		s.Value[inUse] = int64(factor * float64(s.Value[inUse]))
		held += float64(s.Value[inUse])
	}
	return held
}

// toExact returns the factor that makes a heap profile add up to the live heap, which the runtime counts exactly.
// A profile that is far short of that has missed something, such as what was allocated before sampling began.
func toExact(sampled, live int64) float64 {
	const mostError = 1.25
	if sampled == 0 || live == 0 {
		return 1
	}
	return min(float64(live)/float64(sampled), mostError)
}

// factor is toExact for the stacks of a snapshot.
func (s snapshot) factor() float64 {
	var sampled int64
	for _, bytes := range s.heap {
		sampled += bytes
	}
	return toExact(sampled, s.vitals.Live)
}
