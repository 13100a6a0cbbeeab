package bench

import (
	"testing"
	"time"

	"github.com/hotline/hotline/internal/workload"
)

func TestAProfileWithFewSamplesRunsAgain(t *testing.T) {
	for _, c := range []struct {
		name                string
		wallMS, cpuMS, want int
	}{
		{"as planned", 1000, 950, 0},
		{"after a stall in the calibration", 100, 100, 1000},
		{"with a quarter of a core", 1000, 250, 300},
		{"asleep", 1000, 10, 0},
		{"far longer than planned", 2000, 400, 0},
	} {
		reading := workload.Reading{Iterations: 100, Wall: time.Duration(c.wallMS) * time.Millisecond, CPU: time.Duration(c.cpuMS) * time.Millisecond}
		if got := iterationsForSamples(reading, time.Second); got != c.want {
			t.Errorf("%s: got %d iterations, want %d", c.name, got, c.want)
		}
	}
}
