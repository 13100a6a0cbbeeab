package probe

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"time"
)

// DumpHeap collects garbage, and writes a heap profile that "hotline diagnose"
// reads. The file is replaced whole or not at all, and only its owner can read it.
func DumpHeap(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".heap-")
	if err != nil {
		return fmt.Errorf("probe: %w", err)
	}
	defer os.Remove(file.Name())
	runtime.GC()
	if err = errors.Join(pprof.Lookup("heap").WriteTo(file, 0), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("probe: %w", err)
	}
	return nil
}

var started = time.Now()

// WriteGCSummary writes a few lines on garbage collection since the program started.
// The quantiles are of the last 256 collections.
func WriteGCSummary(w io.Writer) error {
	gc := debug.GCStats{PauseQuantiles: make([]time.Duration, 101)}
	debug.ReadGCStats(&gc)
	samples := []metrics.Sample{
		{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/total:cpu-seconds"}, {Name: "/cpu/classes/idle:cpu-seconds"},
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
	}
	metrics.Read(samples)
	busy, age := samples[1].Value.Float64()-samples[2].Value.Float64(), time.Since(started)
	megabytes := func(i int) float64 { return float64(samples[i].Value.Uint64()) / 1e6 }
	_, err := fmt.Fprintf(w, "GC: %d collections in %v, taking %.1f%% of the CPU used\npauses: %v in all; p50 %v, p99 %v, max %v\nmemory: %.1f MB allocated a second; %.1f MB live, %.1f MB from the system\n",
		gc.NumGC, age.Round(time.Millisecond), 100*samples[0].Value.Float64()/max(busy, 1e-9),
		gc.PauseTotal, gc.PauseQuantiles[50], gc.PauseQuantiles[99], gc.PauseQuantiles[100],
		megabytes(3)/age.Seconds(), megabytes(4), megabytes(5))
	return err
}
