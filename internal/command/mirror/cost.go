package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// cost is what a build's process spent, and on how many requests.
type cost struct {
	live.Capture
	source string
	served int64 // between Before and After
	// bytes and objects are what it allocated meanwhile, or 0 if that is not known.
	bytes, objects float64
	// profiled are the requests that came while the CPU profile ran.
	profiled int64
	notes    []string
}

// setCost is for a process that the caller has started and profiled. Its vitals must leave out the profilers' work.
func (b *Build) setCost(c live.Capture, served int64) {
	b.cost = cost{Capture: c, source: "its process", served: served, bytes: float64(c.After.Allocated - c.Before.Allocated), objects: float64(c.After.Objects - c.Before.Objects)}
}

// weigh follows the cost of a build until ctx ends, by its profiles and by its process, as far as either can be had.
func (b *Build) weigh(ctx context.Context, pprof *url.URL, begun func()) {
	// A build that hangs must not hold the run up, and a day's profile says no more than a minute's.
	const patience, longestProfile = 2 * time.Second, time.Minute
	briefly := func(work func(context.Context) error) error {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		return work(limited)
	}
	var remote *live.Remote
	err := briefly(func(ctx context.Context) (err error) {
		if remote, err = b.findProfiles(ctx, pprof); err == nil {
			err = b.Begin(ctx, remote)
		}
		return err
	})
	pid, name := proc.Listener(context.WithoutCancel(ctx), traffic.Address(b.URL), nil)
	if err != nil {
		if remote = nil; pprof != nil {
			b.notes = append(b.notes, "A build's profiles were not read: "+err.Error())
		}
	}
	usage, first := proc.UsageOf(pid), b.Requests()
	begun()
	defer b.Follow(pid)()

	for start := time.Now(); remote != nil && ctx.Err() == nil && time.Since(start) < longestProfile; {
		before := b.Requests()
		if briefly(func(ctx context.Context) error {
			part, err := remote.CPU(ctx, time.Second)
			if err == nil {
				b.profiled, err = b.profiled+b.Requests()-before, b.AddCPU(part)
			}
			return err
		}) != nil {
			break
		}
	}
	<-ctx.Done()
	now := proc.UsageOf(pid)
	var sources []string
	if b.served = b.Requests() - first; remote != nil {
		defer remote.Close()
		if briefly(func(ctx context.Context) error { return b.Update(ctx, remote) }) == nil {
			sources = append(sources, remote.String())
			b.noteAllocation()
		}
	}
	if now.CPU > 0 {
		b.Before.CPU, b.After.CPU, b.After.RSS = usage.CPU, now.CPU, now.RSS
		sources = append(sources, fmt.Sprintf("process %d (%s)", pid, name))
	}
	b.source = strings.Join(sources, " and ")
}

// noteAllocation goes without a figure that would rest on too few samples of the heap.
func (b *Build) noteAllocation() {
	const leastSamples = 50
	bytes, objects := b.Allocated()
	if b.Heap != nil && bytes < leastSamples*float64(b.Heap.Period) && bytes != float64(b.After.Allocated-b.Before.Allocated) {
		b.notes = append(b.notes, "A build allocated too little for its heap profile to say how much a request takes. That needs more requests.")
		return
	}
	b.bytes, b.objects = bytes, objects
}

// Follow samples the CPU and memory of the build's process, ever more rarely, until stop is called.
func (b *Build) Follow(pid int) (stop func()) {
	const mostSamples = 400
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		var samples []result.Vitals
		last, lastAt, earlier := proc.UsageOf(pid), time.Now(), b.Requests()
		for interval := 200 * time.Millisecond; last.RSS > 0; {
			select {
			case <-stopped:
				last.RSS = 0
				continue
			case <-time.After(interval):
			}
			now := proc.UsageOf(pid)
			if now.RSS > 0 {
				samples = append(samples, result.Vitals{At: time.Since(b.began), RSS: now.RSS, CPU: float64(now.CPU-last.CPU) / float64(time.Since(lastAt)), Requests: b.Requests() - earlier})
			}
			if last, lastAt = now, time.Now(); len(samples) == mostSamples {
				for i := range mostSamples / 2 {
					cpu := (samples[2*i].CPU + samples[2*i+1].CPU) / 2
					samples[i] = samples[2*i+1]
					samples[i].CPU = cpu
				}
				samples, interval = samples[:mostSamples/2], 2*interval
			}
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.side.Samples = samples
	})
	return func() { close(stopped); following.Wait() }
}

func (b *Build) findProfiles(ctx context.Context, pprof *url.URL) (*live.Remote, error) {
	if b.options.NoProfiles {
		return nil, errors.New("none were wanted")
	}
	if pprof == nil { // a guess, which is worth one request
		return live.Guess(ctx, &url.URL{Scheme: b.URL.Scheme, User: b.URL.User, Host: b.URL.Host}, b.options.Header, b.options.TLS)
	}
	return live.Dial(ctx, pprof, b.options.Header, b.options.TLS)
}

func (c *cost) fill(side *result.MirrorSide) {
	if side.Source = c.source; c.served == 0 || c.source == "" {
		return
	}
	side.RSS = cmp.Or(c.After.RSS, c.After.PeakRSS)
	if side.CPUPerRequest = max(0, c.After.CPU-c.Before.CPU) / time.Duration(c.served); side.CPUPerRequest == 0 && c.profiled > 0 {
		var total int64
		for _, s := range c.CPU.Sample {
			total += s.Value[len(s.Value)-1]
		}
		side.CPUPerRequest = time.Duration(total / c.profiled)
	}
	if c.After.Allocated > c.Before.Allocated {
		side.BytesPerRequest, side.AllocsPerRequest = math.Round(c.bytes/float64(c.served)), math.Round(10*c.objects/float64(c.served))/10
		side.GC = new(live.GCBetween(c.Before, c.After))
	}
}

// A lineCost is what one line costs a request.
type lineCost struct {
	spot *hotspot.Spot
	cost float64
}

// movedLines compares two builds' profiles. Without their source, line numbers do not
// correspond, so it compares functions, and names the line that best accounts for each.
func movedLines(old, new *Build) (moved []result.MovedLine) {
	var ledgers [2]*hotspot.Ledger
	for i, b := range []*Build{old, new} {
		var profiles []hotspot.Imported
		for _, p := range b.Profiles() {
			profiles = append(profiles, hotspot.Whole(p))
		}
		matching := imported.Match(profiles, nil)
		matching.Apply()
		ledgers[i], _ = hotspot.ChargeImported(profiles, matching, 0)
	}
	before, after := old.Side(), new.Side()
	for side, s := range []result.MirrorSide{before, after} {
		old.options.Book.Add(flame.Workload{
			BenchmarkName: result.BenchmarkName{Benchmark: "the service"}, Side: flame.Side(side), Each: "a request",
			PerOp: result.Share{CPU: float64(s.CPUPerRequest), Bytes: s.BytesPerRequest, Allocs: s.AllocsPerRequest},
		}, ledgers[side])
	}
	const leastSamples = 30
	if min(ledgers[0].CPUSamples, ledgers[1].CPUSamples) > 0 && max(ledgers[0].CPUSamples, ledgers[1].CPUSamples) >= leastSamples {
		moved = movedIn(result.UnitCPU, ledgers, [2]float64{float64(before.CPUPerRequest), float64(after.CPUPerRequest)})
	}
	if old.Heap != nil && new.Heap != nil && max(old.bytes, new.bytes) > 0 && math.Abs(after.BytesPerRequest-before.BytesPerRequest)*float64(old.served) > 50*float64(old.Heap.Period) {
		moved = append(moved, movedIn(result.UnitBytes, ledgers, [2]float64{before.BytesPerRequest, after.BytesPerRequest})...)
	}
	return moved
}

func movedIn(unit string, ledgers [2]*hotspot.Ledger, totals [2]float64) (moved []result.MovedLine) {
	const leastChange, leastPart = 0.2, 0.2
	change := totals[1] - totals[0]
	if math.Abs(change) < leastChange*max(totals[0], totals[1]) {
		return nil
	}
	functions := make(map[string]*[2][]lineCost)
	for side, ledger := range ledgers {
		for _, spot := range ledger.Spots {
			line := lineCost{spot, analysis.ShareIn(unit, spot) * totals[side]}
			functions[spot.Function] = cmp.Or(functions[spot.Function], new([2][]lineCost))
			functions[spot.Function][side] = append(functions[spot.Function][side], line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		m := result.MovedLine{Function: hotspot.Frame{Function: name}.ShortName(), Unit: unit}
		lines := functions[name]
		for side, sum := range []*float64{&m.Old, &m.New} {
			for _, line := range lines[side] {
				*sum += line.cost
			}
		}
		if (m.New-m.Old)/change < leastPart {
			continue
		}
		if m.Removed = change < 0; m.Removed {
			slices.Reverse(lines[:])
		}
		spot := unmatched(lines[1], lines[0])
		m.Position = result.Position{File: spot.File, Line: spot.Line}
		moved = append(moved, m)
	}
	return analysis.MovedMost(moved)
}

// unmatched returns the costliest of a function's lines that has no line of about the same cost in its cheaper version.
func unmatched(costlier, cheaper []lineCost) *hotspot.Spot {
	slices.SortFunc(costlier, func(a, b lineCost) int { return cmp.Compare(b.cost, a.cost) })
	for _, line := range costlier {
		i := slices.IndexFunc(cheaper, func(other lineCost) bool { return math.Abs(other.cost-line.cost) < 0.3*line.cost })
		if i < 0 {
			return line.spot
		}
		cheaper = slices.Delete(cheaper, i, i+1)
	}
	return costlier[0].spot
}
