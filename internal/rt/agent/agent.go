//go:build go1.22

// Package agent is compiled into the user's program, through an overlay. It
// takes profiles when hotline asks, and holds the program at its start and at
// its exit so that nothing is missed. Without its variable it does nothing.
//
// It keeps clear of net/http/pprof, which would add to the program's default mux.
package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Variable names hotline's socket.
const Variable = "HOTLINE_AGENT"

// FileLogVariable names the file in which package filelog lists the files that the
// program uses, in the format of -test.testlogfile.
const FileLogVariable = "HOTLINE_FILE_LOG"

// HeapAddress is the line of the vitals that gives the address of an object on the heap.
const HeapAddress = "heap-address"

// A request is one line: a verb, a number and a file. The reply is one line,
// empty or an error. The agent's only words of its own are Exiting.
const (
	Vitals     = "vitals" // the number is 1 to collect garbage first
	Sample     = "sample" // the heap, once in that many bytes
	Waits      = "waits"
	StartCPU   = "start-cpu"
	StopCPU    = "stop-cpu"
	StartTrace = "start-trace"
	StopTrace  = "stop-trace"
	Label      = "label" // requests, by their paths
	Paths      = "paths"
	Start      = "start" // let the program run
	Exiting    = "exiting"
	// Any other verb is the name of a profile, and its number the debug level.
)

// Package routes gives each path of a request an index, under PathLabel in the CPU profile. It allocates PathOverhead
// bytes for each request. Its lines are in PathFormat: the requests, the method and path, and the router's pattern.
const (
	PathLabel    = "hotline-path"
	PathOverhead = 24
	PathFormat   = "%d %q %q\n"
)

// These are shared with package routes, if that is in the program.
var (
	LabelsPaths atomic.Bool
	WritePaths  = func(io.Writer) error { return nil }
)

var (
	conn           net.Conn
	started, ended = make(chan struct{}), make(chan struct{})
	start          = sync.OnceFunc(func() { close(started) })
	cpuFile        *os.File
	traceFile      *os.File
)

// Connect returns once hotline lets the program start.
func Connect() {
	path := os.Getenv(Variable)
	if path == "" {
		return
	}
	os.Unsetenv(Variable) // the program may start copies of itself
	var err error
	if conn, err = net.Dial("unix", path); err != nil {
		return
	}
	onHeap = new([64]byte)
	go serve()
	<-started
}

// Exit returns once hotline has all that it wants.
func Exit() {
	if conn != nil {
		fmt.Fprintln(conn, Exiting)
		<-ended
	}
}

func serve() {
	defer close(ended)
	defer start()
	for requests := bufio.NewScanner(conn); requests.Scan(); {
		verb, rest, _ := strings.Cut(requests.Text(), " ")
		digits, path, _ := strings.Cut(rest, " ")
		number, _ := strconv.Atoi(digits)
		reply := ""
		if err := do(verb, number, path); err != nil {
			reply = strings.ReplaceAll(err.Error(), "\n", " ")
		}
		fmt.Fprintln(conn, reply)
	}
}

func do(verb string, number int, path string) (err error) {
	switch verb {
	case Start:
		start()
	case Sample:
		runtime.MemProfileRate = number
	case Label:
		LabelsPaths.Store(true)
	case Waits:
		runtime.SetBlockProfileRate(number)
	case StartCPU:
		if cpuFile, err = os.Create(path); err == nil {
			runtime.SetCPUProfileRate(number) // which the next call complains of, and keeps
			err = pprof.StartCPUProfile(cpuFile)
		}
	case StopCPU:
		pprof.StopCPUProfile()
		err = cpuFile.Close()
	case StartTrace:
		if traceFile, err = os.Create(path); err == nil {
			err = trace.Start(traceFile)
		}
	case StopTrace:
		trace.Stop()
		err = traceFile.Close()
	default:
		var file *os.File
		if file, err = os.Create(path); err == nil {
			err = errors.Join(write(file, verb, number), file.Close())
		}
	}
	return err
}

func write(w io.Writer, verb string, number int) error {
	if verb == Paths {
		return WritePaths(w)
	} else if verb != Vitals {
		return pprof.Lookup(verb).WriteTo(w, number)
	}
	if number > 0 {
		runtime.GC()
	}
	runtime.ReadMemStats(&memStats) // which makes the counts of allocation exact
	metrics.Read(samples)
	// The metric would count the runtime's goroutines, and the agent's.
	text = append(strconv.AppendInt(append(text[:0], "/sched/goroutines:goroutines "...), int64(runtime.NumGoroutine()-1), 10), '\n')
	text = append(strconv.AppendUint(append(text, HeapAddress+" "...), uint64(uintptr(unsafe.Pointer(onHeap))), 10), '\n')
	for _, s := range samples {
		text = append(append(text, s.Name...), ' ')
		switch s.Value.Kind() {
		case metrics.KindUint64:
			text = strconv.AppendUint(text, s.Value.Uint64(), 10)
		case metrics.KindFloat64:
			text = strconv.AppendFloat(text, s.Value.Float64(), 'g', -1, 64)
		case metrics.KindFloat64Histogram:
			h := s.Value.Float64Histogram()
			for i, count := range h.Counts {
				if count > 0 {
					text = fmt.Appendf(text, "%g:%d ", h.Buckets[i+1], count)
				}
			}
		}
		text = append(text, '\n')
	}
	_, err := w.Write(text)
	return err
}

// These are kept, so that asking adds next to nothing to what is counted.
var (
	memStats runtime.MemStats
	text     []byte
	onHeap   *[64]byte
	samples  = []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/allocs:objects"}, {Name: "/gc/heap/tiny/allocs:objects"},
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/goal:bytes"}, {Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/cycles/forced:gc-cycles"},
		{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/total:cpu-seconds"}, {Name: "/cpu/classes/idle:cpu-seconds"},
		{Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/memory/classes/os-stacks:bytes"},
		{Name: "/sched/pauses/total/gc:seconds"},
	}
)
