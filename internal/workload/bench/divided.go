package bench

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A dividedRun is the series whose turns are parts of one run's loop.
type dividedRun struct {
	*gated
	left int // turns
}

// dividedCommand returns the process that runs b in turns, at about nsPerOp.
func (s *Suite) dividedCommand(ctx context.Context, build gotool.Build, b *workload.Benchmark, turns gate.Turns, nsPerOp float64) (proc.Command, error) {
	const grain = 100 * time.Microsecond // as the testing package has it
	turns.Grain = workload.Pace{NsPerOp: nsPerOp}.Iterations(grain)
	cmd, err := s.Command(ctx, build, b, 1)
	cmd.Env = append(cmd.Env, gate.Variable+"="+b.Name, gate.TurnsVariable+"="+turns.String())
	return cmd, err
}

func (s *Suite) startDivided(ctx context.Context, build gotool.Build, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	turns := gate.Turns{Length: schedule.Iterations, Free: schedule.WarmUp, Held: schedule.Turns}
	cmd, err := s.dividedCommand(ctx, build, b, turns, schedule.Pace.NsPerOp)
	if err != nil {
		return nil, err
	}
	// It may be waiting for a lock that its frozen partner holds. Whole runs will then show whether it hangs by itself.
	cmd.Timeout = 2*time.Second + 6*schedule.Expected
	g, err := s.startGated(ctx, cmd, b, func(_ int, line string) (workload.Reading, bool) {
		if cost, ok := parseCost(line); ok {
			return readingOf(cost), true
		}
		return workload.Reading{}, false
	})
	if err != nil {
		return nil, err
	}
	run := &dividedRun{g, turns.Held}
	if _, err := run.await(); err != nil { // the set-up and the warm-up
		return nil, errors.Join(err, g.Close())
	}
	return run, nil
}

func parseCost(line string) (cost gate.Cost, ok bool) {
	rest, ok := strings.CutPrefix(line, gate.Turn)
	if !ok {
		return cost, false
	}
	fields := strings.Fields(rest)
	for i := 0; i < len(cost) && len(fields) == len(cost); i++ {
		cost[i], _ = strconv.ParseInt(fields[i], 10, 64) // the gate wrote it
	}
	return cost, len(fields) == len(cost)
}

func readingOf(c gate.Cost) workload.Reading {
	n := float64(max(c[gate.Iterations], 1))
	return workload.Reading{
		Iterations: int(c[gate.Iterations]), Wall: time.Duration(c[gate.Wall]), CPU: time.Duration(c[gate.CPU]), Preempted: c[gate.Preemptions] > 0, InputSize: c[gate.InputSize],
		PerOp: map[string]float64{result.UnitTime: float64(c[gate.Timed]) / n, result.UnitBytes: float64(c[gate.Bytes]) / n, result.UnitAllocs: float64(c[gate.Allocs]) / n},
	}
}

// Next implements workload.Series.
func (d *dividedRun) Next(core byte) (workload.Reading, error) {
	d.resume(core)
	reading, err := d.await()
	if err == nil {
		d.left--
	}
	return reading, err
}

func (d *dividedRun) resume(core byte) {
	d.let(core)
	proc.Thaw(d.pid)
}

// await returns when a turn has ended, and the process is frozen.
func (d *dividedRun) await() (workload.Reading, error) {
	reading, alive := <-d.events
	if !alive {
		return reading, d.err
	}
	proc.Freeze(d.pid)
	return reading, nil
}

// Close lets the benchmark make its last checks, and clean up.
func (d *dividedRun) Close() error {
	if d.left > 0 {
		return d.gated.Close()
	}
	d.resume(0)
	for range d.events {
	}
	if err := d.gated.Close(); d.exitedOK {
		return err
	}
	return d.err
}
