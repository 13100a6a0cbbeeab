package leaks

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/holders"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// leastTime is the shortest run that says anything of leaks.
const leastTime = 4500 * time.Millisecond

var goroutineScale = scale{floor: 8}

// A Leak is a line whose share of the heap, or of the goroutines, grows without end.
type Leak struct {
	Kind      result.LeakKind
	At        hotspot.Frame // the line that allocates, or where the goroutines are stuck
	PerSecond float64
	Now       int64
	Course    []result.Amount
	// Start is the line that started the goroutines, if that is known, and State how they wait.
	Start hotspot.Frame
	State string
	// Stacks are those at which a leak on the heap grows.
	Stacks holders.Leak
	// MayBeIncidental marks one on the heap that may only be what leaked goroutines hold, and Functions are those that leaked goroutines are in.
	MayBeIncidental bool
	Functions       []string
}

// settled returns the snapshots after start-up.
func (r *Record) settled() []snapshot {
	return r.snapshots[min(len(r.snapshots), 1+len(r.snapshots)/12):]
}

func (r *Record) trend(s scale, amount func(snapshot) int64) trend {
	var seconds, values []float64
	for _, snap := range r.settled() {
		seconds, values = append(seconds, snap.vitals.At.Sub(r.first.At).Seconds()), append(values, float64(amount(snap)))
	}
	return trendOf(seconds, values, s)
}

func (r *Record) goroutinesGrow() bool {
	return len(r.settled()) >= leastPoints && r.last.Goroutines > r.settled()[0].vitals.Goroutines
}

// A suspect is the stacks that share a line of the user's.
type suspect struct {
	at     hotspot.Frame
	root   string // the file that its goroutines began in
	isOwn  bool
	stacks map[stackID]bool
	trend
	now    int64
	amount func(snapshot) int64
}

// suspects returns the lines of a profile with their trends, the fastest growing first.
func (r *Record) suspects(p *profile.Profile, code hotspot.Code, s scale, byRoot bool, of func(snapshot) map[stackID]int64) (all []*suspect) {
	if p == nil {
		return nil
	}
	type key struct {
		hotspot.Frame
		root string
	}
	lines, latest := make(map[key]*suspect), of(r.snapshots[len(r.snapshots)-1])
	for _, sample := range p.Sample {
		at, _, isOwn := hotspot.OwnFrame(sample, code)
		k := key{Frame: hotspot.Frame{File: at.File, Line: at.Line}}
		if byRoot {
			k.root = rootOf(sample)
		}
		if lines[k] == nil {
			lines[k] = &suspect{at: at, root: k.root, isOwn: isOwn, stacks: map[stackID]bool{}}
			all = append(all, lines[k])
		}
		lines[k].stacks[idOf(sample)] = true
	}
	for _, line := range all {
		sum := func(amounts map[stackID]int64) (total int64) {
			for id := range line.stacks {
				total += amounts[id]
			}
			return total
		}
		line.amount = func(snap snapshot) int64 { return sum(of(snap)) }
		line.trend, line.now = r.trend(s, line.amount), sum(latest)
	}
	slices.SortStableFunc(all, func(a, b *suspect) int { return cmp.Compare(b.perSecond, a.perSecond) })
	return all
}

func (r *Record) leakOf(s *suspect, kind result.LeakKind) Leak {
	leak := Leak{Kind: kind, At: s.at}
	for _, snap := range r.snapshots {
		factor := 1.0
		if kind == result.HeapLeak {
			factor = snap.factor()
		}
		leak.PerSecond, leak.Now = factor*s.perSecond, int64(factor*float64(s.amount(snap)))
		leak.Course = append(leak.Course, result.Amount{At: max(0, snap.vitals.At.Sub(r.first.At)), Amount: leak.Now})
	}
	return leak
}

// growingStacks returns the stacks of a line that hold more than they did after start-up.
func (r *Record) growingStacks(s *suspect) (stacks holders.Leak) {
	first, last, seen := r.settled()[0].heap, r.snapshots[len(r.snapshots)-1].heap, map[stackID]bool{}
	for _, sample := range r.Heap.Sample {
		if id := idOf(sample); s.stacks[id] && !seen[id] && last[id] > first[id] {
			stack := holders.Stack{Growth: float64(last[id] - first[id])}
			for _, location := range sample.Location {
				stack.Addresses = append(stack.Addresses, location.Address)
			}
			stacks, seen[id] = append(stacks, stack), true
		}
	}
	return stacks
}

func (r *Record) functionsOf(goroutines *suspect) (names []string) {
	for _, sample := range r.Goroutines.Sample {
		if goroutines.stacks[idOf(sample)] {
			names = append(names, hotspot.FunctionsOf(sample)...)
		}
	}
	return names
}

// Examine looks for growth. The files of the last snapshot and of
// creators, which Creators has returned, must be as code knows them.
func (r *Record) Examine(code hotspot.Code, creators *profile.Profile) Evidence {
	e := Evidence{watched: r.Duration(), wasRestarted: r.wasRestarted, hasTrends: len(r.settled()) >= leastPoints && r.Duration() >= leastTime}
	if e.hasTrends {
		var onHeap []Leak
		e.Leaks, e.goroutines = r.judgeGoroutines(code, creators)
		onHeap, e.heap = r.judgeHeap(code, len(e.Leaks) > 0)
		e.Leaks, e.resident = append(e.Leaks, onHeap...), r.doubtOfResident()
	}
	return e
}

func unsettled(text string) *doubt { return &doubt{result.DoubtTime, text + "; watch for longer"} }

// judgeGoroutines looks at each line that they wait at, and then at their number.
func (r *Record) judgeGoroutines(code hotspot.Code, creators *profile.Profile) (leaks []Leak, d *doubt) {
	for _, s := range r.suspects(r.Goroutines, code, goroutineScale, true, func(snap snapshot) map[stackID]int64 { return snap.goroutines }) {
		if s.course == growing {
			leak := r.leakOf(s, result.GoroutineLeak)
			leak.Functions = r.functionsOf(s)
			leak.Start, leak.State = creatorOf(s, int(s.lately), creators, code)
			leaks = append(leaks, leak)
		} else if s.course == unclear && d == nil {
			d = unsettled(fmt.Sprintf("the goroutines in %s, at %s:%d, have grown to %d, but slowly or unevenly", s.at.ShortName(), filepath.Base(s.at.File), s.at.Line, s.now))
		}
	}
	switch whole := r.trend(goroutineScale, func(snap snapshot) int64 { return snap.vitals.Goroutines }); {
	case d != nil:
	case r.Goroutines == nil && r.last.Goroutines == 0:
		d = &doubt{result.DoubtUnseen, "the process tells nothing of its goroutines; have it serve /debug/pprof/goroutine"}
	case r.Goroutines == nil && whole.course != level:
		d = &doubt{result.DoubtUnseen, "the goroutines grow in number, but there is no profile of them; have it serve /debug/pprof/goroutine"}
	case whole.course == growing:
		d = unsettled("the goroutines grow in number, though at no one line by much")
	}
	return leaks, d
}

// judgeHeap holds the lines, which are sampled, against the whole live heap, which is exact.
func (r *Record) judgeHeap(code hotspot.Code, goroutinesLeak bool) (leaks []Leak, d *doubt) {
	const floor = 128 << 10
	whole := r.trend(scale{floor: floor}, func(snap snapshot) int64 { return snap.vitals.Live })
	var lines []*suspect
	if r.Heap != nil {
		quantum := float64(r.Heap.Period)
		lines = r.suspects(r.Heap, code, scale{max(floor, 4*quantum), quantum}, false, func(snap snapshot) map[stackID]int64 { return snap.heap })
	}
	for i, s := range lines {
		isConfirmed := s.course == growing && whole.lately > 0.4*s.lately && whole.course != level && !(whole.isSlowing && s.perSecond > whole.perSecond/2)
		// Where the rest of the heap comes and goes, the whole can show nothing either way.
		isConfirmed = isConfirmed || s.course == growing && 4*whole.jitter > s.lately && s.lately > 8*float64(r.Heap.Period)
		explainsWhole := i == 0 && whole.course == growing && s.perSecond > whole.perSecond/4
		if (isConfirmed || explainsWhole) && (s.perSecond > lines[0].perSecond/10 || lines[0].course != growing && len(leaks) == 0) && (!goroutinesLeak || s.isOwn) {
			leak := r.leakOf(s, result.HeapLeak)
			leak.Stacks, leak.MayBeIncidental = r.growingStacks(s), goroutinesLeak && s.perSecond <= whole.perSecond/2
			leaks, r.leaking = append(leaks, leak), append(r.leaking, s)
		}
	}
	switch rate := result.Quantity(whole.perSecond, result.UnitBytes); whole.course {
	case growing:
		d = unsettled("the live heap grows by " + rate + " a second, which is too little for the heap profile to show where")
	case unclear:
		d = unsettled("the live heap has grown by " + rate + " a second, but too little or too unevenly to call it a leak, and a cache that is filling does the same")
	}
	return leaks, d
}
