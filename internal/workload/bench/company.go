package bench

// This file reads from an execution trace whether the user's code waits, and who works meanwhile.

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hotline/hotline/internal/rt/gate"
)

// company is how the time of a loop was spent.
type company struct {
	loop       time.Duration // its own goroutines ran, or wanted to
	others     time.Duration // other goroutines of the user's code ran
	idle       time.Duration // no goroutine had anything to do
	calls      time.Duration // the part of loop that was in system calls or C
	isCutShort bool
}

// matters reports whether a loop would gain from the pauses between its turns. Without a trace, it may.
func (c company) matters() bool { return c.loop == 0 || c.others > c.loop/32 || c.idle > c.loop/10 }

// mayHideWaits reports whether the loop may have waited where the trace does not show it.
func (c company) mayHideWaits() bool { return c.isCutShort || c.calls > c.loop/10 }

// companyIn reads the trace of a survey.
func companyIn(path string) company {
	s, ok := readScheduling(path)
	if !ok {
		return company{}
	}
	c := s.company()
	c.isCutShort = s.size >= gate.TraceBytes || s.now.Sub(s.start) >= gate.TraceTime
	return c
}

// shareAtWork returns the share of a test binary's time in which a goroutine had something to compute. Unlike
// CPU time, that does not fall when other processes take the cores. run gets the flag that makes a trace.
func (s *Suite) shareAtWork(run func(flag string) error) (float64, error) {
	dir, err := s.Project.TempDir("trace")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := run("-test.trace=" + filepath.Join(dir, "trace")); err != nil {
		return 0, err
	}
	return workingShareOf(filepath.Join(dir, "trace")), nil
}

// workingShareOf returns 0 for a trace that cannot be read.
func workingShareOf(path string) float64 {
	seen, ok := readScheduling(path)
	if !ok {
		return 0
	}
	var working time.Duration
	for _, g := range seen.goroutines {
		if seen.pause(g); !g.isRuntime {
			working += g.spent[trace.GoRunning] + g.spent[trace.GoRunnable]
		}
	}
	return min(1, float64(working)/float64(max(seen.now.Sub(seen.start), 1)))
}

func readScheduling(path string) (_ *scheduling, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	s := &scheduling{goroutines: make(map[trace.GoID]*goroutine)}
	reader, err := trace.NewReader(bufio.NewReader(file))
	for err == nil {
		var event trace.Event
		if event, err = reader.ReadEvent(); err == nil {
			s.add(event)
		}
	}
	s.size, _ = file.Seek(0, io.SeekCurrent)
	return s, err == io.EOF
}

// scheduling follows the goroutines of a trace.
type scheduling struct {
	goroutines map[trace.GoID]*goroutine
	size       int64 // of the file
	active     int
	start, now trace.Time
	idle       time.Duration
}

type goroutine struct {
	state               trace.GoState // undetermined, if it is not at work
	since               trace.Time
	spent               [trace.GoSyscall + 1]time.Duration // by state
	isInLoop, isRuntime bool
}

func (s *scheduling) goroutine(id trace.GoID) *goroutine {
	if s.goroutines[id] == nil {
		s.goroutines[id] = new(goroutine)
	}
	return s.goroutines[id]
}

func (s *scheduling) add(event trace.Event) {
	if s.active == 0 && len(s.goroutines) > 0 {
		s.idle += event.Time().Sub(s.now)
	}
	s.start, s.now = cmp.Or(s.start, event.Time()), event.Time()
	if event.Kind() == trace.EventLog && event.Log().Category == gate.InLoop {
		s.goroutine(event.Goroutine()).isInLoop = true
	}
	if event.Kind() != trace.EventStateTransition {
		return
	}
	transition := event.StateTransition()
	if transition.Resource.Kind != trace.ResourceGoroutine {
		return
	}
	g := s.goroutine(transition.Resource.Goroutine())
	s.pause(g)
	from, to := transition.Goroutine()
	// One that was in a system call before the trace began, as for signals, is not at work.
	if to == trace.GoRunning || to == trace.GoRunnable || to == trace.GoSyscall && from == trace.GoRunning {
		g.state = to
		s.active++
	}
	if !g.isInLoop {
		for frame := range transition.Stack.Frames() { // the last is the goroutine's function
			g.isRuntime = strings.HasPrefix(frame.Func, "runtime.") || strings.HasPrefix(frame.Func, "runtime/")
		}
	}
}

// pause counts the time that g has been in its state.
func (s *scheduling) pause(g *goroutine) {
	if g.state != trace.GoUndetermined {
		g.spent[g.state] += s.now.Sub(g.since)
		s.active--
	}
	g.since, g.state = s.now, trace.GoUndetermined
}

func (s *scheduling) company() company {
	c := company{idle: s.idle}
	for _, g := range s.goroutines {
		if s.pause(g); g.isInLoop {
			c.loop += g.spent[trace.GoRunning] + g.spent[trace.GoRunnable] + g.spent[trace.GoSyscall]
			c.calls += g.spent[trace.GoSyscall]
		} else if !g.isRuntime {
			c.others += g.spent[trace.GoRunning] + g.spent[trace.GoSyscall]
		}
	}
	return c
}
