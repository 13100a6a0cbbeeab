//go:build unix

package bench

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// Each operation allocates 64 bytes. A name that starts with Whole cannot be divided.
const shapes = `
-- m_test.go --
package m

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var sink atomic.Pointer[[64]byte]

func work() { sink.Store(new([64]byte)) }

func helper(size int, b *testing.B) {
outer:
	for n := b.N; n > 0; n-- {
		work()
		continue outer
	}
}

func BenchmarkLoop(b *testing.B) { for b.Loop() { work() } }

func BenchmarkHelper(b *testing.B) { b.Run("sub", func(b *testing.B) { helper(1, b) }) }

func BenchmarkParallel(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) { for pb.Next() { work() } })
}

func BenchmarkLumpy(b *testing.B) {
	for i := range b.N {
		if work(); i%1_000_000 == 999_999 {
			for start := time.Now(); time.Since(start) < 8*time.Millisecond; {}
		}
	}
}

func BenchmarkWholeCrowd(b *testing.B) {
	b.SetParallelism(3)
	b.RunParallel(func(pb *testing.PB) { for pb.Next() { work() } })
}

func BenchmarkWholeWaits(b *testing.B) {
	for i := range b.N {
		if work(); i%100 == 99 { time.Sleep(100 * time.Microsecond) }
	}
}

func BenchmarkWholeQueue(b *testing.B) {
	queue, done := make(chan int, 64), make(chan bool)
	go func() {
		for range queue { work(); _ = os.Getpid() }
		close(done)
	}()
	for i := range b.N { queue <- i }
	close(queue)
	<-done
}

// A signal's goroutine is in a system call for good, and the ticker's has next to nothing to do.
func BenchmarkBesideSleepers(b *testing.B) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	go func() { for range time.Tick(20 * time.Millisecond) {} }()
	for range b.N { work() }
}

func BenchmarkWholeUnawaited(b *testing.B) {
	var asked, done atomic.Int64
	go func() {
		for ; done.Load() < int64(b.N); time.Sleep(200 * time.Microsecond) {
			for ; done.Load() < asked.Load(); done.Add(1) { work() }
		}
	}()
	for range b.N { asked.Add(int64(os.Getpid() / os.Getpid())) }
	for done.Load() < int64(b.N) {}
}

func BenchmarkWholeWaitsInTheKernel(b *testing.B) {
	for i := range b.N {
		if work(); i%100 == 99 { syscall.Select(0, nil, nil, nil, &syscall.Timeval{Usec: 100}) }
	}
}

func BenchmarkSetUp(b *testing.B) {
	for range b.N { work() }
	b.ResetTimer()
	for i := 0; i < b.N; i++ { work() }
}

func BenchmarkTimedSetUp(b *testing.B) {
	for range 1000 { work() }
	for range b.N { work() }
}

func BenchmarkStopped(b *testing.B) {
	for range b.N {
		b.StopTimer()
		work()
		b.StartTimer()
		work()
	}
}

func BenchmarkFailsAfter(b *testing.B) {
	for range b.N { work() }
	if b.N == 90 { b.Fatal("wrong sum") }
}

func BenchmarkWholeTwoLoops(b *testing.B) {
	for range b.N { work() }
	for range b.N { _ = os.Getpid() }
}

func BenchmarkWholeDeferredWork(b *testing.B) {
	pending := 0
	for range b.N { pending += os.Getpid() / os.Getpid() }
	for range pending { work() }
}

func BenchmarkWholeOwnClock(b *testing.B) {
	start := time.Now()
	for range b.N { work() }
	b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "ops/s")
}
`

func TestEachShapeOfBenchmarkGivesItsTrueCost(t *testing.T) {
	testmodule.SkipSlow(t)
	all, _ := ParsePattern(".")
	s := &Suite{Options: Options{Selection: Selection{Bench: all}}, Project: testmodule.Open(t, shapes), Patience: time.Minute}
	found, err := s.Discover(t.Context(), s.Project.Disk, workload.Search{Budget: time.Minute})
	timed, timedErr := s.Timed(t.Context(), s.Project.Disk)
	if err := errors.Join(err, timedErr); err != nil || len(found.Benchmarks) != strings.Count(shapes, "func Benchmark") {
		t.Fatalf("%d benchmarks, %v", len(found.Benchmarks), err)
	}
	build := gotool.Build{Snapshot: timed, Layout: 1}
	for _, b := range found.Benchmarks {
		pace, err := s.Pace(t.Context(), build, b, workload.Study{Length: 300 * time.Millisecond})
		if isWhole := strings.Contains(b.Name, "Whole"); err != nil || isWhole != (pace.Loop == nil) || pace.BytesPerOp != 64 || pace.AllocsPerOp != 1 {
			t.Errorf("%s: %+v, %v", b.Name, pace, err)
			continue
		}
		if b.Name == "BenchmarkLumpy" && pace.Least < 1_000_000 {
			t.Errorf("%d iterations would never reach a lump", pace.Least)
		}
		schedule := workload.Schedule{Divided: pace.Loop != nil, WarmUp: 1, Turns: 8, Iterations: 2000, Pace: pace}
		if b.Name == "BenchmarkFailsAfter" {
			schedule.Iterations = 10
		}
		series, err := s.Start(t.Context(), build, b, schedule)
		if err != nil {
			t.Fatal(err)
		}
		var iterations, allocs float64
		for range schedule.Turns {
			reading, err := series.Next(0)
			if err != nil {
				t.Fatal(err)
			}
			iterations, allocs = iterations+float64(reading.Iterations), allocs+reading.PerOp[result.UnitAllocs]*float64(reading.Iterations)
		}
		switch err := series.Close(); {
		case b.Name == "BenchmarkFailsAfter":
			if err == nil || !strings.Contains(err.Error(), "wrong sum") {
				t.Errorf("a failure after the loop gave %v", err)
			}
		case err != nil || iterations != 16000 || allocs < 15840 || allocs > 16160:
			t.Errorf("%s: %v allocations in %v iterations, %v", b.Name, allocs, iterations, err)
		}
	}
}
