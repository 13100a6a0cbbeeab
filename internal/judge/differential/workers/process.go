// Package workers starts the processes that run histories, and keeps those of two versions in step.
// Package worker, in rt, is their other end.
package workers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A Binary is a worker, with how to start it.
type Binary struct {
	Path, Dir string
	Env       []string
	// Temp is a folder in which each process gets one of its own.
	Temp string
	// Confined, if set, says what a process may read. It can write only in its own folder.
	Confined  *proc.Confinement
	RealClock bool
}

// An Outcome is a worker's. If the case ended the process, Output is the last that it printed.
type Outcome struct {
	worker.Outcome
	Output string
}

// IsFatal reports whether the case ended the process.
func (o *Outcome) IsFatal() bool { return o.End == worker.Overran || o.End == worker.Crashed }

// A StartError says why a worker never became ready.
type StartError struct{ Output string }

func (e *StartError) Error() string { return "the package does not start by itself: " + e.Output }

// A Process is a running worker.
type Process struct {
	stop     context.CancelFunc
	sent     chan []worker.Case
	output   *bufio.Reader
	outcomes *gob.Decoder // nil until the worker is ready

	exited chan struct{}
	exit   proc.Outcome
	err    error
}

// Start does not wait for the worker. If that cannot start, Next says so.
func (b *Binary) Start(ctx context.Context) (*Process, error) {
	scratch, err := os.MkdirTemp(b.Temp, "")
	if err != nil {
		return nil, err
	}
	stdin, cases, errIn := os.Pipe()
	outcomes, stdout, errOut := os.Pipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	cmd := b.command(scratch)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	p := &Process{sent: make(chan []worker.Case, 1), output: bufio.NewReaderSize(outcomes, 64<<10), exited: make(chan struct{})}
	ctx, cancel := context.WithCancel(ctx)
	p.stop = func() {
		cancel()
		<-p.exited
		outcomes.Close()
	}
	go p.write(cases)
	go func() {
		defer close(p.exited)
		p.exit, p.err = proc.Run(ctx, cmd)
		stdin.Close()
		stdout.Close()
		os.RemoveAll(scratch)
	}()
	return p, nil
}

func (b *Binary) command(scratch string) proc.Command {
	cmd := proc.Command{
		Path: b.Path, Dir: b.Dir, Args: []string{"-test.run=^" + api.WorkerTest + "$"},
		// With one processor, goroutines switch where the trace says. The zone is one whose offset changes.
		Env: []string{"GOMAXPROCS=1", "GODEBUG=asynctimerchan=0", "TZ=America/New_York", trace.WorkerVariable + "=1", worker.ScratchVariable + "=" + scratch},
	}
	if b.RealClock {
		cmd.Env = append(cmd.Env, worker.RealClockVariable+"=1")
	}
	if b.Confined != nil {
		cmd.Confined = &proc.Confinement{Scratch: scratch, Readable: b.Confined.Readable}
		cmd.Env = append(cmd.Env, worker.LinksVariable+"="+b.Dir)
	}
	cmd.Env = append(cmd.Env, b.Env...)
	return cmd
}

func (p *Process) write(pipe *os.File) {
	defer pipe.Close()
	buffer := bufio.NewWriterSize(pipe, 16<<10)
	encoder := gob.NewEncoder(buffer)
	for cases := range p.sent {
		for i := range cases {
			_ = encoder.Encode(&cases[i]) // Next tells if the worker is gone
		}
		buffer.Flush()
	}
}

// Send queues cases, which must not change afterwards. Next must take all their outcomes before the next Send.
func (p *Process) Send(cases []worker.Case) { p.sent <- cases }

// Next returns the outcome of the next case. After a fatal one, the process is of no more use.
func (p *Process) Next() (*Outcome, error) {
	// A worker keeps its own limits. This is for one that cannot, as its start or its runtime hangs.
	const patience = 30 * time.Second
	defer time.AfterFunc(patience, p.stop).Stop()
	if p.outcomes == nil {
		if err := p.awaitReady(); err != nil {
			return nil, err
		}
	}
	outcome := new(Outcome)
	if p.outcomes.Decode(&outcome.Outcome) == nil {
		return outcome, nil
	}
	<-p.exited
	outcome = &Outcome{worker.Outcome{End: worker.Crashed}, cmp.Or(p.exit.Output, p.exit.Status)}
	if p.exit.ExitCode == worker.OverrunStatus || p.err != nil {
		outcome.End = worker.Overran
	}
	return outcome, nil
}

func (p *Process) awaitReady() error {
	for {
		line, err := p.output.ReadString('\n')
		if line == worker.Ready[1:] {
			p.outcomes = gob.NewDecoder(p.output)
			return nil
		}
		if err != nil {
			<-p.exited
			first, _, _ := strings.Cut(strings.TrimSpace(p.exit.Output), "\n")
			return &StartError{cmp.Or(first, p.exit.Status, fmt.Sprint(p.err))}
		}
	}
}

// Close ends the process. A nil one is closed already.
func (p *Process) Close() {
	if p != nil {
		close(p.sent)
		p.stop()
	}
}
