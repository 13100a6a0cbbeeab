package holders

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var errUnsupported error

// whileStopped calls read with all threads of the process at rest.
func (p Process) whileStopped(ctx context.Context, read func([]thread) error) error {
	hold := func(stop func(id int) error) error {
		threads, err := p.stopThreads(ctx, stop)
		if err != nil {
			return err
		}
		return read(threads)
	}
	if p.IsChild { // tracing it would wake the goroutine that waits for its end. It does not outlive hotline.
		defer unix.Kill(p.PID, unix.SIGCONT)
		return hold(func(int) error { return unix.Kill(p.PID, unix.SIGSTOP) })
	}

	suspensions := make(chan os.Signal, 1) // Ctrl-Z would leave it stopped
	signal.Notify(suspensions, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	defer signal.Stop(suspensions)
	// The kernel lets a seized thread run again when its tracer ends, for whatever reason. Nothing is written to the process.
	return onThreadThatEnds(func() error {
		return hold(func(id int) error {
			if err := unix.PtraceSeize(id); err != nil {
				return err
			}
			return unix.PtraceInterrupt(id)
		})
	})
}

// onThreadThatEnds runs f on a thread that exits afterwards. The main thread never does.
func onThreadThatEnds(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			defer runtime.UnlockOSThread()
			done <- onThreadThatEnds(f)
			return
		}
		done <- f()
	}()
	return <-done
}

// stopThreads goes on until it finds no thread that runs, as one may start another meanwhile.
func (p Process) stopThreads(ctx context.Context, stop func(id int) error) ([]thread, error) {
	const patience = 2 * time.Second
	asked := map[int]bool{}
	for start := time.Now(); time.Since(start) < patience && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		tasks, err := os.ReadDir(p.path("task"))
		if err != nil {
			return nil, err
		}
		var threads []thread
		for _, task := range tasks {
			id, _ := strconv.Atoi(task.Name())
			if !asked[id] {
				if err := stop(id); err != nil && !errors.Is(err, unix.ESRCH) {
					return nil, err
				}
				asked[id] = true
			} else if t, isStopped := p.thread(id); isStopped {
				threads = append(threads, t)
			}
		}
		if again, _ := os.ReadDir(p.path("task")); len(threads) == len(tasks) && len(again) == len(tasks) {
			return threads, nil
		}
	}
	return nil, fmt.Errorf("the process did not stop within %v", patience)
}

func (p Process) thread(id int) (_ thread, isStopped bool) {
	status, _ := os.ReadFile(p.path(fmt.Sprint("task/", id, "/status")))
	if !strings.Contains(strings.ToLower(string(status)), "\nstate:\tt") {
		return thread{}, false
	}
	// The file ends with these two registers, also outside a system call.
	var t thread
	call, _ := os.ReadFile(p.path(fmt.Sprint("task/", id, "/syscall")))
	if words := strings.Fields(string(call)); len(words) > 2 {
		t.sp, _ = strconv.ParseUint(words[len(words)-2], 0, 64)
		t.pc, _ = strconv.ParseUint(words[len(words)-1], 0, 64)
	}
	return t, true
}
