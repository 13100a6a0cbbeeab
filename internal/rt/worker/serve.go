//go:build go1.22

package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata" // for the zone of the fake clock

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/world"
)

type server struct {
	*registry
	printed *os.File // what the code writes to standard output and error
	scratch string
	startUp []int
	links   map[string]bool
	limits  atomic.Pointer[Options] // of the case that is running
}

// ballast makes collections rare. They take time, and empty the pools whose reuse may hold a fault.
var ballast []byte

// Serve is the worker's main function. It ends the process.
func Serve(t *testing.T) {
	s := &server{registry: newRegistry(), scratch: os.Getenv(ScratchVariable), startUp: trace.EndStartUp()}
	if err := s.enter(); err != nil {
		t.Fatal(err)
	}
	// The code under test must not read cases, or write into outcomes.
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	in, out, complaints := world.Divert(os.Stdin, null), world.Divert(os.Stdout, s.printed), world.Divert(os.Stderr, s.printed)
	debug.SetMaxStack(64 << 20)
	ballast = make([]byte, 16<<20)
	go s.watch(os.Getenv(RealClockVariable) == "")
	loop := func(*testing.T) {
		err := s.serve(in, out)
		fmt.Fprintln(complaints, err)
		os.Exit(1)
	}
	if os.Getenv(RealClockVariable) != "" {
		loop(t)
	}
	world.InBubble(t, loop)
}

func (s *server) serve(in io.Reader, out io.Writer) error {
	if _, err := io.WriteString(out, Ready); err != nil {
		return err
	}
	cases, outcomes := gob.NewDecoder(bufio.NewReaderSize(in, 64<<10)), gob.NewEncoder(out)
	for {
		var c Case
		if err := cases.Decode(&c); err != nil {
			return err
		}
		s.limits.Store(&c.Options)
		outcome := s.run(&c)
		s.limits.Store(nil)
		if c.StartUp {
			outcome.StartUp = s.startUp
		}
		const mostGoroutines, lastYear = 300, 2200
		outcome.IsSpent = outcome.IsSpent || runtime.NumGoroutine() > mostGoroutines || world.FakeClock && time.Now().Year() >= lastYear
		if err := outcomes.Encode(outcome); err != nil {
			return err
		}
	}
}

// watch ends the process if a case overruns. It counts its own ticks, so a machine that stalls does not count.
// A case in which nothing can run is stuck on a lock, and gets a tenth of its time.
func (s *server) watch(hasFakeClock bool) {
	const tick = 5
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/goroutines/not-in-go:goroutines"}}
	isNone := func(sample metrics.Sample) bool {
		return sample.Value.Kind() == metrics.KindUint64 && sample.Value.Uint64() == 0
	}
	var last *Options
	for millis := 0; ; millis += tick {
		time.Sleep(tick * time.Millisecond)
		limits := s.limits.Load()
		if limits == nil || limits != last {
			last, millis = limits, 0
			continue
		}
		if metrics.Read(samples); hasFakeClock && runtime.GOMAXPROCS(0) == 1 && isNone(samples[1]) && isNone(samples[2]) {
			millis += 9 * tick
		}
		if millis > limits.Millis || samples[0].Value.Uint64()>>20 > uint64(limits.Megabytes) {
			overrun()
		}
	}
}

func overrun() { os.Exit(OverrunStatus) }

// enter moves to a folder of the worker's own. The package's data files show there as symbolic links.
func (s *server) enter() (err error) {
	work := filepath.Join(s.scratch, "work")
	if err := os.Mkdir(work, 0o755); err != nil {
		return err
	}
	if home := os.Getenv(LinksVariable); home != "" {
		world.LinkData(home, work)
	}
	s.links = map[string]bool{}
	entries, _ := os.ReadDir(work) // it has just been made
	for _, entry := range entries {
		s.links[entry.Name()] = true
	}
	if s.printed, err = os.OpenFile(filepath.Join(s.scratch, "printed"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Setenv("TMPDIR", work), os.Chdir(work))
}

// takePrinted returns what the code has printed since the last time.
func (s *server) takePrinted() string {
	size, _ := s.printed.Seek(0, io.SeekEnd)
	if size == 0 {
		return ""
	}
	text := make([]byte, min(size, 1<<20))
	n, _ := s.printed.ReadAt(text, 0)
	_ = s.printed.Truncate(0) // or both versions see it again
	return string(text[:n])
}

// emptyFolder removes what a case has left in the worker's own folder, and reports whether there was anything.
func (s *server) emptyFolder() (wasUsed bool) {
	work := filepath.Join(s.scratch, "work")
	entries, _ := os.ReadDir(work)
	for _, entry := range entries {
		if !s.links[entry.Name()] {
			os.RemoveAll(filepath.Join(work, entry.Name()))
			wasUsed = true
		}
	}
	_ = os.Chdir(work) // or both versions find none
	return wasUsed
}
