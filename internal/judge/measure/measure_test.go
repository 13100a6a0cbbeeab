package measure

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A simulation is a machine with the faults of real ones: its speed drifts,
// runs are interrupted, and each layout of each side has a speed of its own.
// The real ones are the subject of the program in bench/.
type simulation struct {
	random  *rand.Rand
	ratio   float64
	drift   float64
	layouts [2]float64
}

func (s *simulation) Link(context.Context, int, []*workload.Benchmark) error {
	s.layouts = [2]float64{0.02 * s.random.NormFloat64(), 0.02 * s.random.NormFloat64()}
	return nil
}

func (*simulation) IsSameCode(context.Context, *workload.Benchmark) (bool, error) { return false, nil }

func (s *simulation) Pace(context.Context, Side, *workload.Benchmark, workload.Study) (workload.Pace, error) {
	return workload.Pace{Setup: time.Millisecond, NsPerOp: 1000}, nil
}

func (s *simulation) Start(_ context.Context, side Side, _ int, _ *workload.Benchmark, _ workload.Schedule) (workload.Series, error) {
	return simulatedSeries{s, side}, nil
}

type simulatedSeries struct {
	*simulation
	side Side
}

func (simulatedSeries) Close() error { return nil }

func (s simulatedSeries) Next(byte) (workload.Reading, error) {
	side := s.side
	s.drift += 0.02*s.random.NormFloat64() - s.drift/100
	ns := 1000 * math.Exp(s.drift+s.layouts[side]+0.03*s.random.NormFloat64())
	if s.random.IntN(10) == 0 {
		ns *= 3
	}
	if side == New {
		ns *= s.ratio
	}
	return workload.Reading{Iterations: 1, PerOp: map[string]float64{result.UnitTime: ns, result.UnitBytes: 64, result.UnitAllocs: 2}, CPU: 1, Wall: 1}, nil
}

func simulate(t *testing.T, ratio float64, comparisons int) map[result.RowVerdict]int {
	verdicts := make(map[result.RowVerdict]int)
	for seed := range uint64(comparisons) {
		rig := &simulation{random: rand.New(rand.NewPCG(seed, 0)), ratio: ratio}
		c, err := Compare(t.Context(), rig, []*workload.Benchmark{{Package: new(gotool.Package)}}, Options{
			Margin: 0.02, TimePerBenchmark: time.Hour, Order: rig.random,
			Settled: func(own, _ []result.Row) bool { return own[0].Verdict != result.Unsure },
		})
		if err != nil {
			t.Fatal(err)
		}
		if row := c.Rows[0]; math.Abs(row.New/row.Old-row.Ratio) > 1e-6 {
			t.Fatalf("the ratio is not new over old: %+v", row)
		}
		verdicts[c.Rows[0].Verdict]++
	}
	return verdicts
}

func TestIdenticalCodeRaisesFewAlarms(t *testing.T) {
	if got := simulate(t, 1, 60); got[result.Better]+got[result.Worse] > 2 {
		t.Errorf("verdicts: %v", got)
	}
}

func TestSmallLossIsFound(t *testing.T) {
	if got := simulate(t, 1.05, 30); got[result.Worse] < 27 || got[result.Better] > 0 {
		t.Errorf("verdicts: %v", got)
	}
}

func TestExactRows(t *testing.T) {
	for _, c := range []struct {
		unit            string
		old, new, ratio float64
		want            result.RowVerdict
	}{
		{result.UnitAllocs, 0, 0, 1, result.Same},
		{result.UnitAllocs, 3, 0, 0, result.Better},
		{result.UnitAllocs, 0, 1, result.Unbounded, result.Worse},
		{result.UnitAllocs, 1000, 990, 0.99, result.Same},
		{result.UnitBytes, 0, 1, result.Unbounded, result.Unsure},
		{result.UnitBytes, 64, 32, 0.5, result.Better},
		{"MB/s", 100, 200, 2, result.Better},
	} {
		layout := []sample{{c.old, c.new}}
		row := pairedRow([][]sample{layout, layout, layout}, c.unit, nil, 0.01, 0.02)
		if row.Verdict != c.want || math.Abs(row.Ratio-c.ratio) > 1e-9 || row.Old != c.old || row.New != c.new {
			t.Errorf("%v to %v %s: %+v", c.old, c.new, c.unit, row)
		}
	}
}

func TestARoundedCountIsNoGain(t *testing.T) {
	for newBytes, want := range map[float64]result.RowVerdict{24: result.Unsure, 8: result.Better} {
		rows := []result.Row{
			{Unit: result.UnitBytes, Old: 24, New: newBytes},
			{Unit: result.UnitAllocs, Old: 1, New: 0, Verdict: result.Better},
		}
		if doubtRoundedCounts(rows, 0.02); rows[1].Verdict != want {
			t.Errorf("with %v bytes left: %+v", newBytes, rows[1])
		}
	}
}
