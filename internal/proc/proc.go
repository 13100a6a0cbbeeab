// Package proc runs child processes so that none outlives its caller.
// Run takes a Command, and returns its Outcome.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Command describes a process to run to its end.
type Command struct {
	Path string
	Args []string
	// LastArgs follow Args, whatever is added to those.
	LastArgs []string
	Dir      string
	Env      []string // added to this process's environment
	Stdin    io.Reader

	// Stdout, if set, takes standard output, and only standard error
	// goes to Watch and Outcome.Output.
	Stdout io.Writer

	// Watch sees each line of output. It restarts Timeout by returning true.
	Watch func(line string) (progressed bool)

	// Timeout ends the process. A Go program is first asked for its stacks.
	Timeout time.Duration

	// Stderr, if set, also takes what goes to Watch.
	Stderr io.Writer
	// Started, if set, is told the process's id.
	Started func(pid int)
	// Grace, if set, is how long the process has to end by itself after SIGTERM, once the context ends.
	Grace time.Duration

	// Confined, if set, confines the process, and Env is then nearly all of its environment.
	// Where that cannot be done, Run fails.
	Confined *Confinement

	// commandLine, if set, is what a process on Windows gets in place of its quoted arguments.
	commandLine string
}

// An Outcome tells how a process ended.
type Outcome struct {
	ExitCode int    // -1 after a signal
	Status   string // such as "exit status 2"
	TimedOut bool
	Wall     time.Duration
	CPU      time.Duration
	Output   string
	// IsOutputCut means that Output is only the end of it.
	IsOutputCut bool
}

// OK reports whether the process ended by itself with status 0.
func (o Outcome) OK() bool { return o.ExitCode == 0 && !o.TimedOut }

const (
	// dumpGrace is how long a timed-out process has to print its stacks.
	dumpGrace = 2 * time.Second
	// pipeGrace is how long to wait for a pipe that a grandchild holds open.
	pipeGrace = 500 * time.Millisecond
)

type backgroundKey struct{}

// InBackground returns a context whose processes give way to others, where the system has priorities.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// Run runs c, then ends whatever c left running. A process that fails is
// not an error: see the Outcome. If ctx ends first, Run also returns its cause.
func Run(ctx context.Context, c Command) (Outcome, error) {
	if c.Confined != nil {
		if err := CanConfine(); err != nil {
			return Outcome{}, fmt.Errorf("cannot start %s: %w", c.Path, err)
		}
	}
	return run(ctx, c)
}

func run(ctx context.Context, c Command) (Outcome, error) {
	cmd := exec.CommandContext(ctx, c.Path, slices.Concat(c.Args, c.LastArgs)...)
	cmd.Dir = c.Dir
	cmd.Stdin = c.Stdin
	cmd.WaitDelay = pipeGrace
	cmd.Cancel = func() error { return killTree(cmd.Process) }
	if c.Grace > 0 {
		cmd.WaitDelay, cmd.Cancel = c.Grace, func() error { return terminate(cmd.Process) }
	}
	isolate(cmd, c)

	progress := make(chan struct{}, 1)
	output := &lineWriter{onLine: func(line string) {
		if c.Watch != nil && c.Watch(line) {
			select {
			case progress <- struct{}{}:
			default:
			}
		}
	}}
	if cmd.Stderr = output; c.Stderr != nil {
		cmd.Stderr = io.MultiWriter(output, c.Stderr)
	}
	if cmd.Stdout = cmd.Stderr; c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}

	began := time.Now()
	release, err := start(cmd, c)
	if err != nil {
		if ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
		return Outcome{}, fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	defer release()
	if ctx.Value(backgroundKey{}) != nil {
		lowerPriority(cmd.Process)
	}
	if c.Started != nil {
		c.Started(cmd.Process.Pid)
	}
	var timedOut atomic.Bool
	exited := make(chan struct{})
	if c.Timeout > 0 {
		go enforce(cmd.Process, c.Timeout, progress, exited, &timedOut)
	}
	err = cmd.Wait()
	wall := time.Since(began)
	close(exited)
	_ = killTree(cmd.Process) // as a rule, nothing is left to kill
	output.flush()

	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && ctx.Err() == nil && !failed && !errors.Is(err, exec.ErrWaitDelay) {
		return Outcome{}, fmt.Errorf("running %s: %w", c.Path, err)
	}
	state := cmd.ProcessState
	return Outcome{
		ExitCode:    state.ExitCode(),
		Status:      state.String(),
		TimedOut:    timedOut.Load(),
		Wall:        wall,
		CPU:         state.UserTime() + state.SystemTime(),
		Output:      output.tail(),
		IsOutputCut: len(output.kept) >= maxTail,
	}, context.Cause(ctx)
}

// start starts cmd, confined if c asks for that. Call release once it has ended.
func start(cmd *exec.Cmd, c Command) (release func(), err error) {
	if c.Confined != nil {
		return startConfined(cmd, *c.Confined, c.Env)
	}
	cmd.Env = slices.Concat(cmd.Environ(), c.Env, mark())
	if err = cmd.Start(); err != nil {
		return nil, err
	}
	if err = adopt(cmd.Process); err != nil {
		_, _, _ = cmd.Process.Kill(), killTree(cmd.Process), cmd.Wait() // it has not run
	}
	return func() {}, err
}

// enforce ends p once it has gone for timeout without progress.
func enforce(p *os.Process, timeout time.Duration, progress, exited <-chan struct{}, timedOut *atomic.Bool) {
	for !timedOut.Load() {
		select {
		case <-exited:
			return
		case <-progress:
		case <-time.After(timeout):
			timedOut.Store(true)
		}
	}
	requestStacks(p)
	select {
	case <-exited:
	case <-time.After(dumpGrace):
		_ = killTree(p) // it may have just exited
	}
}

// Nowhere returns a Stdout that the kernel discards, with no pipe to empty.
var Nowhere = sync.OnceValue(func() io.Writer {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		return null
	}
	return io.Discard
})
