package bench

// This file makes one long run of a benchmark, to learn what a short one must include to cost the same.

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A survey is what one run has cost, turn by turn.
type survey struct {
	plan  gate.Turns
	turns turns
	// rest is what came before and after the loop.
	rest                gate.Cost
	heapGoal, inputSize int64
	metrics, goroutines int
	setup               time.Duration // the process's time outside the loop
	addsUp              bool          // the loop that has the gate ran all iterations, once
	company             company
	// These take other runs to tell.
	isLumpy, worksOutside bool
}

// steady is how far a part of a run may be from the whole, in what it allocates.
const steady = 0.025

// surveyLong makes runs until one is long enough, or shows that the loop cannot be followed.
func (s *Suite) surveyLong(ctx context.Context, build gotool.Build, b *workload.Benchmark, length time.Duration) (survey, error) {
	const start, safe = 3 * time.Millisecond, 10_000
	dir, err := s.Project.TempDir("survey")
	if err != nil {
		return survey{}, err
	}
	defer os.RemoveAll(dir)
	trace := filepath.Join(dir, "trace")
	run := func(n int, nsPerOp float64) (survey, error) {
		const turn, fewestTurns, mostTurns = 500 * time.Microsecond, 32 * gate.Stride, 256 * gate.Stride
		count := min(max(int(float64(n)*nsPerOp/float64(turn)), fewestTurns), mostTurns, n)
		return s.survey(ctx, build, b, gate.Turns{Length: n / count, Free: count}, nsPerOp, trace)
	}
	first, err := run(min(max(b.IterationsIn(start), 2), safe), float64(b.First.Timed()))
	last := first
	for isExtended := false; err == nil && last.addsUp; {
		n, pace := last.turns.iterations(), workload.Pace{NsPerOp: last.turns.late().rate(gate.Wall)}
		isLong := last.turns.sum(gate.Wall) > float64(length)/2
		if isLong && !isExtended && last.turns.joined().isStillFalling() {
			length, isExtended, isLong = 3*length, true, false
		}
		// A benchmark may get slower as b.N grows, so the steps are bounded.
		next := min(pace.Iterations(length), max(safe, 300*n))
		if next < n*3/2 || isLong {
			break
		}
		last, err = run(next, pace.NsPerOp)
	}
	if err != nil || !last.addsUp {
		return last, err
	}
	last.worksOutside, last.company = last.hasWorkOutsideLoop(first), companyIn(trace)
	warmUp, _ := last.turns.joined().settle()
	if from := max(warmUp*gate.Stride, 1); last.turns.mayBeLumpy(from) {
		plan := last.plan
		lumps := slices.DeleteFunc(slices.Sorted(maps.Keys(last.turns.lumps())), func(i int) bool { return i < from || last.turns.wasHeldUp(i) })
		plan.Free = max(plan.Free/3, lumps[(len(lumps)-1)/2]+1)
		again, err := s.survey(ctx, build, b, plan, last.turns.rate(gate.Wall), "")
		last.isLumpy = !again.addsUp || last.turns.isLumpyLike(again.turns, from)
		return last, err
	}
	return last, nil
}

// survey makes one run, whose iterations take about nsPerOp. If trace is set, it writes that file.
func (s *Suite) survey(ctx context.Context, build gotool.Build, b *workload.Benchmark, plan gate.Turns, nsPerOp float64, trace string) (survey, error) {
	cmd, err := s.dividedCommand(ctx, build, b, plan, max(nsPerOp, 0.1))
	if err != nil {
		return survey{}, err
	}
	cmd.Env = append(cmd.Env, gate.TraceVariable+"="+trace)
	v := survey{plan: plan}
	var all turns
	var times []time.Time
	cmd.Timeout += 4 * (b.First.Wall + time.Duration(nsPerOp*float64(plan.Iterations())))
	cmd.Watch = func(line string) bool {
		if cost, ok := parseCost(line); ok && len(all) <= plan.Free+2 {
			all, times = append(all, cost), append(times, time.Now())
		} else if shape, ok := strings.CutPrefix(line, gate.Shape); ok {
			_, _ = fmt.Sscan(shape, &v.metrics, &v.goroutines) // the gate wrote it
		}
		return false
	}
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return survey{}, err
	} else if !outcome.OK() {
		return survey{}, s.failure(b.Package, b.Label, outcome, cmd.Timeout)
	} else if len(all) == 0 {
		return survey{}, nil
	}
	head, tail := all[0], all[len(all)-1]
	v.heapGoal, v.inputSize = tail[gate.HeapGoal], tail[gate.InputSize]
	wasReset := slices.ContainsFunc(all, func(c gate.Cost) bool { return c[gate.Timed] < 0 || c[gate.Bytes] < 0 })
	if v.addsUp = len(all) == plan.Free+2 && all.iterations() == plan.Iterations() && !wasReset; v.addsUp {
		v.turns, v.setup = all[1:len(all)-1], outcome.Wall-times[plan.Free].Sub(times[0])
		for i := range v.rest {
			v.rest[i] = head[i] + tail[i]
		}
	}
	return v, nil
}

// needsCompany reports whether the loop depends on what goes on while it is held: the passing
// of time, other goroutines, or more of its own than can each wait on a core.
func (v survey) needsCompany() bool {
	return v.company.matters() || v.company.mayHideWaits() && v.turns.waits() || v.goroutines > runtime.NumCPU()
}

// hasWorkOutsideLoop reports whether what the timer counts before and after the loop grows with b.N, by a shorter run.
func (v survey) hasWorkOutsideLoop(shorter survey) bool {
	n := v.turns.iterations()
	if shorter.turns.iterations() == n {
		shorter.rest = gate.Cost{}
	}
	grows := func(figure int, slack float64) bool {
		return float64(v.rest[figure])-1.5*float64(shorter.rest[figure]) > steady*v.turns.sum(figure)+slack
	}
	return grows(gate.Timed, 0) || grows(gate.Bytes, float64(n)/2+workload.StrayBytes) || v.turns.sum(gate.Timed) == 0
}

func (v survey) pace() workload.Pace {
	all := v.turns.joined()
	late, whole := all.late(), append(turns{v.rest}, all...)
	warmUp, least := all.settle()
	loop := &workload.Loop{
		WarmUp: all[:warmUp].iterations(), HeapGoal: v.heapGoal, Goroutines: v.goroutines, InputSize: v.inputSize, IsLumpy: v.isLumpy,
		Cycle:  cycleOf(late.rate(gate.Wall), late.rate(gate.Garbage), v.heapGoal),
		Counts: map[string]float64{result.UnitBytes: whole.rate(gate.Bytes), result.UnitAllocs: whole.rate(gate.Allocs)},
	}
	if loop.Cycle > 0 && late.sum(gate.Collections) >= 4 {
		loop.Cycle = max(1, int(1/late.rate(gate.Collections)))
	}
	if loop.IsLumpy {
		least = len(all) - warmUp
	}
	return workload.Pace{
		Setup: v.setup, NsPerOp: max(late.rate(gate.Wall), 0.1), Least: all[:least].iterations(), Loop: loop, Counted: true,
		BytesPerOp: loop.WholeCount(result.UnitBytes, late.ownBytes()), AllocsPerOp: loop.WholeCount(result.UnitAllocs, late.rate(gate.Allocs)),
	}
}

// cycleOf estimates how many iterations lie between collections. It returns 0 if they cost
// next to nothing, or are too far apart for a plain run of the benchmark to have any.
func cycleOf(nsPerOp, bytesPerOp float64, heapGoal int64) int {
	const leastBytesPerNs, firstGoal, longest = 0.04, 4 << 20, 3 * time.Second
	cycle := float64(max(heapGoal/2, firstGoal)) / bytesPerOp
	if bytesPerOp/nsPerOp < leastBytesPerNs || cycle*nsPerOp > float64(longest) {
		return 0
	}
	return int(math.Ceil(cycle))
}
