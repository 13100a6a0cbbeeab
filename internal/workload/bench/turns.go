package bench

// This file reads from the turns of a survey how a benchmark's costs are spread over time.

import (
	"math"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workload"
)

// turns are the costs of equal parts of a loop, in order.
type turns []gate.Cost

func (t turns) sum(figure int) (sum float64) {
	for _, cost := range t {
		sum += float64(cost[figure])
	}
	return sum
}

func (t turns) iterations() int { return int(t.sum(gate.Iterations)) }

// rate returns a figure for one iteration.
func (t turns) rate(figure int) float64 { return t.sum(figure) / t.sum(gate.Iterations) }

func (t turns) late() turns { return t[len(t)/2:] }

// ownBytes returns the bytes of an iteration, without what the runtime may have allocated for itself in a few turns.
func (t turns) ownBytes() float64 {
	rates := make([]float64, len(t))
	for i := range t {
		rates[i] = t[i : i+1].rate(gate.Bytes)
	}
	slices.Sort(rates)
	usual := rates[(len(t)-1)/2]
	if excess := t.sum(gate.Bytes) - usual*t.sum(gate.Iterations); excess >= 0 && excess <= workload.StrayBytes {
		return usual
	}
	return t.rate(gate.Bytes)
}

// allocatesLike reports whether two stretches allocate about as much in an iteration.
func (t turns) allocatesLike(other turns) bool {
	near := func(figure int, slack, stray float64) bool {
		return math.Abs(t.rate(figure)-other.rate(figure)) <= steady*other.rate(figure)+slack+stray/t.sum(gate.Iterations)
	}
	return near(gate.Bytes, 0.5, workload.StrayBytes) && near(gate.Allocs, 0.02, workload.StrayAllocs)
}

// settle returns how many turns it takes for the costs to be those of the run's second half, and how many
// then stand for that half. A run that never settles can only be measured whole, as go test does.
func (t turns) settle() (warmUp, least int) {
	const otherSpeed = 1.7 // beyond what the machine's noise does to a time
	late := t.late()
	for least = max(1, len(t)/48); least <= len(late)/2; least *= 2 {
		isSteady := true
		for start := 0; start+least <= len(late); start++ {
			isSteady = isSteady && late[start:start+least].allocatesLike(late)
		}
		if !isSteady {
			continue
		}
		for ; warmUp < len(t)/2; warmUp++ {
			stretch := t[warmUp : warmUp+least]
			ratio := stretch.rate(gate.CPU) / late.rate(gate.CPU)
			if max(ratio, 1/ratio) < otherSpeed && stretch.allocatesLike(late) && stretch[:1].allocatesAtMost(late) {
				break
			}
		}
		return warmUp, least
	}
	return 0, len(t)
}

// allocatesAtMost reports whether no turn allocates clearly more than any of others does.
func (t turns) allocatesAtMost(others turns) bool {
	most := func(all turns) float64 {
		return float64(slices.MaxFunc(all, func(a, b gate.Cost) int { return int(a[gate.Bytes] - b[gate.Bytes]) })[gate.Bytes])
	}
	return most(t) <= (1+steady)*most(others)+workload.StrayBytes
}

// isStillFalling reports whether each quarter of the run allocates clearly less than the one before, as while a cache fills.
func (t turns) isStillFalling() bool {
	quarter := len(t) / 4
	falls := func(i int) bool {
		before, after := t[(i-1)*quarter:i*quarter], t[i*quarter:(i+1)*quarter]
		return after.rate(gate.Bytes) < before.rate(gate.Bytes) && !after.allocatesLike(before)
	}
	return quarter > 0 && falls(3) && (falls(2) || t[quarter:2*quarter].allocatesLike(t[:quarter]))
}

// joined returns the turns as fewer, longer ones, each of which has its own count of allocations.
func (t turns) joined() (long turns) {
	for part := range slices.Chunk(t, gate.Stride) {
		var sum gate.Cost
		for figure := range sum {
			sum[figure] = int64(part.sum(figure))
		}
		long = append(long, sum)
	}
	return long
}

// waits reports whether a good part of the time passes with no work done, and no other process in the way.
// On a busy machine it can be wrong either way, so a trace has the first word.
func (t turns) waits() bool {
	const share = 0.1
	var idle float64
	for _, turn := range t.joined() {
		if turn[gate.Preemptions] == 0 {
			idle += float64(turn[gate.Wall] - turn[gate.CPU])
		}
	}
	busy := make([]float64, len(t))
	for i, turn := range t {
		busy[i] = float64(turn[gate.CPU]) / float64(max(turn[gate.Wall], 1))
	}
	slices.Sort(busy)
	return idle > share*t.sum(gate.Wall) || busy[len(busy)*3/4] < 1-2*share
}

// lumps returns how much longer than usual each turn has taken, if that is several times as long.
func (t turns) lumps() map[int]float64 {
	times := int64(4)
	if t.sum(gate.Collections) > 10 { // each may take a few turns
		times = 10
	}
	usual := make([]int64, len(t))
	for i, turn := range t {
		usual[i] = turn[gate.Timed]
	}
	slices.Sort(usual)
	lumps := make(map[int]float64)
	for i, turn := range t {
		if median := usual[len(t)/2]; turn[gate.Timed] > times*median {
			lumps[i] = float64(turn[gate.Timed] - median)
		}
	}
	return lumps
}

// wasHeldUp reports whether a turn may owe its length to another process.
func (t turns) wasHeldUp(i int) bool {
	return t[i][gate.Preemptions] > 0 && t[i][gate.CPU] < t[i][gate.Wall]/2
}

// lumpShare is the least share of the time that makes lumps matter.
const lumpShare = 0.015

// mayBeLumpy reports whether a few turns took enough longer than the others to matter. The machine may be the cause.
func (t turns) mayBeLumpy(from int) bool {
	var sum float64
	for i, excess := range t.lumps() {
		if i >= from && !t.wasHeldUp(i) {
			sum += excess
		}
	}
	return sum > lumpShare*t.sum(gate.Timed)
}

// isLumpyLike reports whether a second run of the first turns has lumps at the same places, or so many that they are no chance.
func (t turns) isLumpyLike(again turns, from int) bool {
	const noChance, longerThanAStall = 0.1, 8 * time.Millisecond
	var shared float64
	var own [2]float64
	first, second := t.lumps(), again.lumps()
	for i := from; i < len(again); i++ {
		if !t.wasHeldUp(i) || !again.wasHeldUp(i) {
			shared += min(first[i], second[i])
		}
		for run, lumps := range []map[int]float64{first, second} {
			if ![]turns{t, again}[run].wasHeldUp(i) && lumps[i] > float64(longerThanAStall) {
				own[run] += lumps[i]
			}
		}
	}
	all := again.sum(gate.Timed)
	return shared > lumpShare*all || min(own[0], own[1]) > noChance*all
}
