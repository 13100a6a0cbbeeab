package tracing

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

var sink []byte

func record(t *testing.T, work func()) []byte {
	var content bytes.Buffer
	if err := trace.Start(&content); err != nil {
		t.Fatal(err)
	}
	work()
	trace.Stop()
	return content.Bytes()
}

func read(t *testing.T, content []byte) (*Summary, error) {
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return Read(t.Context(), path)
}

func work() {
	var group sync.WaitGroup
	for range 300 {
		group.Go(func() {})
	}
	for range 20 {
		group.Go(func() { time.Sleep(time.Millisecond) })
	}
	group.Wait()
	for range 2000 {
		sink = make([]byte, 64<<10)
	}
	runtime.GC()
}

func TestASummaryAgreesWithTheRuntime(t *testing.T) {
	var before, after runtime.MemStats
	runtime.GC()
	content := record(t, func() { runtime.ReadMemStats(&before); work(); runtime.ReadMemStats(&after) })
	s, err := read(t, content)
	if err != nil {
		t.Fatal(err)
	}
	waited := make(map[int64]int64)
	for _, start := range s.Starts {
		waited[start.Started] = start.Waited
	}
	if n, ok := waited[300]; !ok || n != 0 || waited[20] != 20 {
		t.Errorf("of each count of goroutines, these waited: %v", waited)
	}
	if want := int64(after.NumGC - before.NumGC - 1); s.GC.Count != want || s.GC.Peak <= s.GC.Trough || s.GC.CPU <= 0 || s.GC.Pauses.Max == 0 {
		t.Errorf("%+v; want %d collections", s.GC, want)
	}
	isInWork := func(l *profile.Location) bool { return strings.HasSuffix(l.Line[0].Function.Name, ".work") }
	if len(s.Cores) != runtime.GOMAXPROCS(0) || s.Busy() <= 0 || len(s.Heap) > maxPoints || !slices.ContainsFunc(s.Triggers[0].Location, isInWork) {
		t.Errorf("cores %v, %d points, the first trigger in %v", s.Cores, len(s.Heap), s.Triggers[0].Location[0].Line[0].Function)
	}
}

func TestADamagedTraceGivesAnErrorOrWhatIsWhole(t *testing.T) {
	content, random := record(t, work), rand.New(rand.NewPCG(1, 2))
	if _, err := read(t, content[:len(content)/2]); err == nil || !strings.Contains(err.Error(), "trace.Stop") {
		t.Errorf("half a trace: %v", err)
	}
	for range 100 {
		damaged := bytes.Clone(content)
		damaged[16+random.IntN(len(damaged)-16)] = byte(random.Uint32())
		if s, err := read(t, damaged); err == nil && s.Duration <= 0 {
			t.Errorf("neither a summary nor an error")
		}
	}
}
