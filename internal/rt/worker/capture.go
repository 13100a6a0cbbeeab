//go:build go1.22

package worker

import (
	"encoding/gob"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/world"
)

// CaptureVariable names a folder. Each process that has it writes a file there, with a gob of each Call that its tests make.
const CaptureVariable = "HOTLINE_CAPTURE"

// Capture records the outermost calls of watched functions from now on, in a binary with the user's tests.
func Capture() {
	dir := os.Getenv(CaptureVariable)
	file, err := os.Create(filepath.Join(dir, strconv.Itoa(os.Getpid())))
	if dir == "" || err != nil {
		return // the calls are only seeds
	}
	c := &capturer{encoder: newEncoder(newRegistry()), out: gob.NewEncoder(file), counts: map[string]int{}, room: 8 << 20}
	c.rememberVariables()
	trace.Watch = c.called
}

type capturer struct {
	// openSince is when the call that is being recorded began, or 0.
	openSince atomic.Int64

	mu sync.Mutex
	*encoder
	out    *gob.Encoder
	counts map[string]int
	room   int
	lastID int
}

func (c *capturer) called(name string, args ...any) func(...any) {
	// A call that takes longer than this is probably waiting in a goroutine of its own.
	const longest, mostEach = 200 * time.Millisecond, 1500
	now, since := time.Now().UnixNano(), c.openSince.Load()
	if since != 0 && now-since < int64(longest) || !c.openSince.CompareAndSwap(since, now) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name]++
	c.lastID++
	call, isKept := Call{}, c.counts[name] <= mostEach && c.room > 0
	if isKept {
		call.Step, isKept = c.step(name, c.lastID, args)
	}
	call.At, trace.Ran = now, false
	return func(results ...any) {
		defer c.openSince.CompareAndSwap(now, 0)
		if !isKept {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for slot, x := range append(results, args...) {
			c.remember(reflect.ValueOf(x), call.ID, slot)
		}
		call.IsEdited, c.room = trace.Ran, c.room-c.used
		_ = c.out.Encode(call) // a lost call is one seed fewer
	}
}

// A watcher records the calls of private functions within one case.
type watcher struct {
	*encoder
	calls []Call
	busy  bool
}

func startWatching(r *registry) *watcher {
	w := &watcher{encoder: newEncoder(r)}
	trace.Watch = w.called
	return w
}

func (w *watcher) stop() []Call {
	trace.Watch = nil
	return w.calls
}

func (w *watcher) called(name string, args ...any) func(...any) {
	const most = 64
	if w.busy || len(w.calls) >= most || !trace.Private[name] {
		return nil
	}
	w.busy = true
	defer func() { w.busy = false }()
	step, ok := w.step(name, 1, args)
	if !ok {
		return nil
	}
	view := world.View{Open: w.open, Hidden: trace.Hidden}
	call := Call{Step: step, Given: checksum(0, name+view.Describe(reflect.ValueOf(args)))}
	return func(results ...any) {
		w.busy = true
		call.Gave = checksum(0, view.Describe(reflect.ValueOf(append(results, args...))))
		w.calls, w.busy = append(w.calls, call), false
	}
}
