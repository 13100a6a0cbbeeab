package live

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rt/agent"
)

// ErrGone is the error of asking a process that has died.
var ErrGone = errors.New("the process has ended")

// A Child is a process of hotline's, with the agent in it.
type Child struct {
	// Startup is how long it ran before the agent held it.
	Startup time.Duration

	pid  int
	dir  string
	stop context.CancelFunc

	mu      sync.Mutex // one request at a time
	conn    net.Conn
	replies chan string
	exiting chan struct{}

	ended   chan struct{}
	outcome proc.Outcome // set once it has ended
	err     error
}

// StartChild starts a program that was built with AgentFiles, and holds it before its
// main package starts. dir is for its socket. The caller must Stop it.
func StartChild(ctx context.Context, cmd proc.Command, dir string) (*Child, error) {
	socket := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("cannot open the Unix socket through which hotline profiles a program: %w", err)
	}
	defer listener.Close()
	c := &Child{dir: dir, replies: make(chan string, 1), exiting: make(chan struct{}), ended: make(chan struct{})}
	pid := make(chan int, 1)
	var started time.Time
	cmd.Env, cmd.Started = append(cmd.Env, agent.Variable+"="+socket), func(id int) { started = time.Now(); pid <- id }
	// It outlives an interruption, so that what it holds can still be read.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stop = stop
	go func() {
		defer close(c.ended)
		defer listener.Close()
		c.outcome, c.err = proc.Run(running, cmd)
	}()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if c.conn, err = listener.Accept(); err != nil {
		if c.Stop(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if c.err != nil {
			return nil, c.err
		}
		close(c.replies) // it died in an early init, as its outcome tells
		return c, nil
	}
	c.pid = <-pid
	c.Startup = time.Since(started)
	go c.listen()
	return c, nil
}

func (c *Child) listen() {
	defer close(c.replies)
	exit := sync.OnceFunc(func() { close(c.exiting) })
	for lines := bufio.NewScanner(c.conn); lines.Scan(); {
		if lines.Text() == agent.Exiting {
			exit()
		} else {
			c.replies <- lines.Text()
		}
	}
}

// ask makes a request of the agent, and waits until it is done.
func (c *Child) ask(ctx context.Context, verb string, number int, path string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.conn != nil {
		fmt.Fprintln(c.conn, verb, number, path) // if it has died, no reply comes
	}
	// A request is seen through even if ctx ends, or its reply would be taken for the next one's.
	const patience = 2 * time.Minute
	hung, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()
	select {
	case reply, alive := <-c.replies:
		if !alive {
			return ErrGone
		} else if reply != "" {
			return errors.New(reply)
		}
		return nil
	case <-hung.Done():
		c.conn.Close()
		return errors.New("the process does not answer")
	}
}

func (c *Child) fetch(ctx context.Context, verb string, number int, limit int64) ([]byte, error) {
	file, err := os.CreateTemp(c.dir, "")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := c.ask(ctx, verb, number, file.Name()); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// SampleHeap sets how many bytes are allocated, on average, between two samples of the heap profile.
func (c *Child) SampleHeap(ctx context.Context, bytes int) error {
	return c.ask(ctx, agent.Sample, bytes, "")
}

// SampleWaits turns the block profile on.
func (c *Child) SampleWaits(ctx context.Context) error {
	return c.ask(ctx, agent.Waits, int(100*time.Microsecond), "")
}

// Release lets the program start.
func (c *Child) Release(ctx context.Context) error { return c.ask(ctx, agent.Start, 0, "") }

// PID returns its process's id.
func (c *Child) PID() int { return c.pid }

// Exiting implements Process.
func (c *Child) Exiting() <-chan struct{} { return c.exiting }

// Ended is closed when the process is gone.
func (c *Child) Ended() <-chan struct{} { return c.ended }

// Stop lets a process that is exiting do so, and ends any other. It may be called again.
func (c *Child) Stop() proc.Outcome {
	if c.conn != nil {
		c.conn.Close()
	}
	select {
	case <-c.exiting:
		select {
		case <-c.ended:
		case <-time.After(5 * time.Second):
		}
	default:
	}
	c.stop()
	<-c.ended
	return c.outcome
}

// Vitals implements Process.
func (c *Child) Vitals(ctx context.Context, collect bool) (Vitals, error) {
	number := 0
	if collect {
		number = 1
	}
	text, err := c.fetch(ctx, agent.Vitals, number, maxProfile)
	v, _ := parseMetrics(text)
	usage := proc.UsageOf(c.pid)
	v.At, v.CPU, v.RSS, v.PeakRSS = time.Now(), usage.CPU, usage.RSS, usage.PeakRSS
	return v, err
}

// Profile implements Process.
func (c *Child) Profile(ctx context.Context, name string) (*profile.Profile, error) {
	data, err := c.fetch(ctx, name, 0, maxProfile)
	if err != nil {
		return nil, err
	}
	return parse(data)
}

// Stacks implements Process.
func (c *Child) Stacks(ctx context.Context) ([]byte, error) {
	return c.fetch(ctx, "goroutine", 2, maxStacks)
}

// pause waits for d, or until the process is at its end.
func (c *Child) pause(ctx context.Context, d time.Duration) (isOver bool) {
	select {
	case <-time.After(d):
		return false
	case <-ctx.Done():
	case <-c.exiting:
	case <-c.ended:
	}
	return true
}

// CPU implements Process.
func (c *Child) CPU(ctx context.Context, d time.Duration) (*profile.Profile, error) {
	finish, err := c.BeginCPU(ctx)
	if err != nil {
		return nil, err
	}
	return finish(d)
}

// BeginCPU starts a profile. finish waits for d, or until the process exits, and returns it.
func (c *Child) BeginCPU(ctx context.Context) (finish func(d time.Duration) (*profile.Profile, error), err error) {
	const hertz = 1000 // the usual 100 gives a short run too few samples
	path, before := filepath.Join(c.dir, "cpu"), proc.UsageOf(c.pid).CPU
	return func(d time.Duration) (*profile.Profile, error) {
		c.pause(ctx, d)
		used := proc.UsageOf(c.pid).CPU - before
		if err := c.ask(ctx, agent.StopCPU, 0, ""); err != nil {
			return nil, err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		p, err := parse(data)
		if err == nil {
			hotspot.CalibrateCPU(p, used)
		}
		return p, err
	}, c.ask(ctx, agent.StartCPU, hertz, path)
}

// Trace implements Process.
func (c *Child) Trace(ctx context.Context, d time.Duration, path string) error {
	finish, err := c.BeginTrace(ctx, path)
	if err != nil {
		return err
	}
	return finish(d)
}

// BeginTrace is to Trace as BeginCPU is to CPU.
func (c *Child) BeginTrace(ctx context.Context, path string) (finish func(d time.Duration) error, err error) {
	return func(d time.Duration) error {
		const look = 50 * time.Millisecond
		for end := time.Now().Add(d); time.Now().Before(end) && !c.pause(ctx, look); {
			if info, err := os.Stat(path); err != nil || info.Size() > enoughTrace {
				break
			}
		}
		return c.ask(ctx, agent.StopTrace, 0, "")
	}, c.ask(ctx, agent.StartTrace, 0, path)
}
