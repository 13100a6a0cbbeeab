package live

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/agent"
)

// Vitals are the state of a process at one time. Counts are from its start, and zero means not known.
type Vitals struct {
	At                       time.Time
	CPU                      time.Duration
	RSS, PeakRSS             int64
	Heap, Live, Goal, System int64
	// Of System, Released has been given back, and Unreturned is heap that holds no object.
	Released, Unreturned, Stacks int64
	Allocated, Objects           int64
	Goroutines                   int64
	Collections, Forced          int64
	// GCTime is of BusyTime, both by the runtime's own estimate at its last collection.
	GCTime, BusyTime time.Duration
	// GCFraction is of all the CPU that it could have used, where there is no GCTime.
	GCFraction float64
	Pauses     map[time.Duration]int64 // how many were up to each length

	// BesideHeap, which only Process.Resident sets, is the part of RSS that is not in the mappings of Go's heap.
	BesideHeap int64
	// FromFiles, which it sets too, is the part of RSS that files are mapped to.
	FromFiles   int64
	heapAddress uint64
}

// parseMetrics reads runtime/metrics as the agent and package probe write them.
func parseMetrics(text []byte) (v Vitals, ok bool) {
	values := make(map[string]float64)
	v.Pauses = make(map[time.Duration]int64)
	for line := range bytes.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if values[name], _ = strconv.ParseFloat(value, 64); name != "/sched/pauses/total/gc:seconds" {
			continue
		}
		for bucket := range strings.FieldsSeq(value) {
			bound, count, _ := strings.Cut(bucket, ":")
			length, _ := strconv.ParseFloat(bound, 64)
			v.Pauses[seconds(math.Min(length, 1e6))], _ = strconv.ParseInt(count, 10, 64)
		}
	}
	whole := func(name string) int64 { return int64(values[name]) }
	v.Heap, v.Live, v.Goal = whole("/memory/classes/heap/objects:bytes"), whole("/gc/heap/live:bytes"), whole("/gc/heap/goal:bytes")
	v.System, v.Goroutines = whole("/memory/classes/total:bytes"), whole("/sched/goroutines:goroutines")
	v.Released, v.Unreturned = whole("/memory/classes/heap/released:bytes"), whole("/memory/classes/heap/free:bytes")+whole("/memory/classes/heap/unused:bytes")
	v.heapAddress = uint64(values[agent.HeapAddress])
	v.Stacks = whole("/memory/classes/heap/stacks:bytes") + whole("/memory/classes/os-stacks:bytes")
	v.Allocated, v.Objects = whole("/gc/heap/allocs:bytes"), whole("/gc/heap/allocs:objects")+whole("/gc/heap/tiny/allocs:objects")
	v.Collections, v.Forced = whole("/gc/cycles/total:gc-cycles"), whole("/gc/cycles/forced:gc-cycles")
	v.GCTime = seconds(values["/cpu/classes/gc/total:cpu-seconds"])
	v.BusyTime = seconds(values["/cpu/classes/total:cpu-seconds"] - values["/cpu/classes/idle:cpu-seconds"])
	return v, v.System > 0
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// GCBetween sums up the collections between two times.
func GCBetween(first, last Vitals) result.GCSummary {
	s := result.GCSummary{
		Count: last.Collections - first.Collections, Forced: last.Forced - first.Forced, Live: last.Live, System: last.System,
		AllocationRate: float64(last.Allocated-first.Allocated) / max(last.At.Sub(first.At).Seconds(), 1e-3),
		CPU:            float64(last.GCTime-first.GCTime) / float64(max(cmp.Or(last.CPU-first.CPU, last.BusyTime-first.BusyTime), 1)),
	}
	if s.CPU = min(s.CPU, 1); last.BusyTime == 0 {
		s.CPU, s.OfAllCores = last.GCFraction, last.GCFraction > 0
	}
	var count, seen int64
	for length, n := range last.Pauses {
		count += n - first.Pauses[length]
	}
	for _, length := range slices.Sorted(maps.Keys(last.Pauses)) {
		n := last.Pauses[length] - first.Pauses[length]
		for percent, quantile := range map[int64]*time.Duration{50: &s.Pauses.P50, 90: &s.Pauses.P90, 99: &s.Pauses.P99, 100: &s.Pauses.Max} {
			if 100*seen < percent*count && n > 0 {
				*quantile = length
			}
		}
		seen, s.Pauses.Total = seen+n, s.Pauses.Total+time.Duration(n)*length
	}
	return s
}
