package stats

import (
	"maps"
	"math/bits"
	"time"

	"github.com/hotline/hotline/internal/result"
)

const (
	mostSlots = 160
	firstStep = 25 * time.Millisecond
	// A slot tells times apart to an eighth of a doubling, from about a microsecond up.
	subBits, leastBits, slotBuckets = 3, 10, 256
)

// A Timeline follows latencies over any length of time in fixed memory. Its zero value is empty.
type Timeline struct {
	step, last time.Duration
	slots      []slot
}

type slot struct {
	buckets       [slotBuckets]uint32
	count, failed int64
	max           time.Duration
	kinds         map[string]int64 // of the failures, where those are known
}

func bucketOf(d time.Duration) int {
	n := uint64(max(d, 1<<leastBits))
	exponent := bits.Len64(n) - 1
	return min((exponent-leastBits)<<subBits|int(n>>(exponent-subBits))&(1<<subBits-1), slotBuckets-1)
}

func middleOf(bucket int) time.Duration {
	return time.Duration(2*(1<<subBits+bucket&(1<<subBits-1))+1) << (bucket>>subBits + leastBits - subBits - 1)
}

// Add counts a request at a time from the start.
func (t *Timeline) Add(at, latency time.Duration, failed bool) {
	if s := t.add(at, latency, 1); failed {
		s.failed++
	}
}

// AddKind counts some requests that failed in one way, or that succeeded if kind is "".
func (t *Timeline) AddKind(at, latency time.Duration, kind string, count int64) {
	if s := t.add(at, latency, count); kind != "" {
		s.failed += count
		s.addKind(kind, count)
	}
}

func (t *Timeline) add(at, latency time.Duration, count int64) *slot {
	at = max(at, 0)
	s := t.slotAt(at)
	s.buckets[bucketOf(latency)] += uint32(count)
	s.count, s.max, t.last = s.count+count, max(s.max, latency), max(t.last, at)
	return s
}

func (s *slot) addKind(kind string, count int64) {
	if s.kinds == nil {
		s.kinds = make(map[string]int64)
	}
	s.kinds[kind] += count
}

func (t *Timeline) slotAt(at time.Duration) *slot {
	if t.slots == nil {
		t.step, t.slots = firstStep, make([]slot, mostSlots)
	}
	for ; at/t.step >= mostSlots; t.step *= 2 {
		for i := range mostSlots / 2 {
			t.slots[i] = t.slots[2*i].plus(&t.slots[2*i+1])
		}
		clear(t.slots[mostSlots/2:])
	}
	return &t.slots[at/t.step]
}

// A Stretch is a part of a timeline, in a form that can be stored and added to another.
type Stretch struct {
	At      time.Duration    `json:"at"`
	Failed  int64            `json:"failed"`
	Max     time.Duration    `json:"max"`
	Buckets map[int]uint32   `json:"buckets"`
	Kinds   map[string]int64 `json:"kinds,omitempty"`
}

// Stretches returns those that are not empty.
func (t *Timeline) Stretches() (all []Stretch) {
	for i, s := range t.slots {
		stretch := Stretch{min(time.Duration(i+1)*t.step-1, t.last), s.failed, s.max, map[int]uint32{}, s.kinds}
		for bucket, n := range s.buckets {
			if n > 0 {
				stretch.Buckets[bucket] = n
			}
		}
		if s.count > 0 {
			all = append(all, stretch)
		}
	}
	return all
}

// Merge adds the stretches of a timeline that began so much later.
func (t *Timeline) Merge(stretches []Stretch, later time.Duration) {
	const year = 365 * longest
	for _, stretch := range stretches {
		at := min(max(stretch.At+later, 0), year)
		s := t.slotAt(at)
		s.failed, s.max, t.last = s.failed+stretch.Failed, max(s.max, stretch.Max), max(t.last, at)
		for kind, n := range stretch.Kinds {
			s.addKind(kind, n)
		}
		for bucket, n := range stretch.Buckets {
			s.buckets[min(max(bucket, 0), slotBuckets-1)] += n
			s.count += int64(n)
		}
	}
}

func (s slot) plus(other *slot) slot {
	for i, n := range other.buckets {
		s.buckets[i] += n
	}
	s.kinds = maps.Clone(s.kinds)
	for kind, n := range other.kinds {
		s.addKind(kind, n)
	}
	s.count, s.failed, s.max = s.count+other.count, s.failed+other.failed, max(s.max, other.max)
	return s
}

func (s *slot) percentile(p int64) time.Duration {
	left := (s.count*p + 99) / 100
	for i, n := range s.buckets {
		if left -= int64(n); left <= 0 {
			return min(middleOf(i), s.max)
		}
	}
	return s.max
}

// Moments returns stretches of equal length, but for the last. If there can be many, they are long enough to have a 99th percentile.
func (t *Timeline) Moments() (moments []result.Moment) {
	if t.slots == nil {
		return nil
	}
	const enough, leastMoments = 300, 25
	slots, total := t.slots[:t.last/t.step+1], int64(0)
	for i := range slots {
		total += slots[i].count
	}
	join := max(1, min(int(enough*int64(len(slots))/max(total, 1)), len(slots)/leastMoments))
	for from := 0; from < len(slots); {
		to := from + join
		if to+join >= len(slots) { // a stub at the end would have a wild rate
			to = len(slots)
		}
		var s slot
		for i := range slots[from:to] {
			s = s.plus(&slots[from+i])
		}
		start := time.Duration(from) * t.step
		moments = append(moments, result.Moment{
			At: start, Length: max(1, min(time.Duration(to)*t.step, t.last)-start),
			Requests: s.count, Failed: s.failed, P50: s.percentile(50), P99: s.percentile(99), Max: s.max, Failures: s.kinds,
		})
		from = to
	}
	return moments
}
