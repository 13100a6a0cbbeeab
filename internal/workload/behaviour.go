package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An Answer is what a program printed, or what a service replied to one request.
type Answer struct {
	Request traffic.Request
	replies.Reply
}

// A service gets its requests again and again up to leastAsked, since a fault in reusing something shows only later.
const leastAsked, mostAsked = 50, 2000

// An Observation is what one run of a program or a service has shown of its behaviour.
type Observation struct {
	Answers []Answer
	Files   Files
}

// Observe runs a program once, or asks a fresh service its requests one at a time and in order.
// env is added to its environment. If it crashes, the error is a *Failure.
func (r *Runner) Observe(ctx context.Context, build gotool.Build, b *Benchmark, env ...string) (o Observation, err error) {
	if build, err = r.WithAgent(ctx, build); err != nil {
		return o, err
	}
	if _, err := r.Project.Binary(ctx, build); err != nil { // a copy's files must be older than the watch
		return o, err
	}
	watch, err := r.watchFiles()
	if err != nil {
		return o, err
	}
	o.Answers, err = r.answers(ctx, build, b, watch, env)
	o.Files = watch.finish()
	return o, err
}

func (r *Runner) answers(ctx context.Context, build gotool.Build, b *Benchmark, watch *fileWatch, env []string) ([]Answer, error) {
	var stdout, stderr replies.Text
	i, err := r.Launch(ctx, build, b, func(cmd *proc.Command) {
		cmd.Env = append(cmd.Env, env...)
		watch.attach(cmd)
		if !b.IsService() {
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
		}
	})
	if err != nil {
		return nil, err
	}
	defer i.Close()
	if err := i.Run(ctx); err != nil {
		return nil, i.Explain(err)
	}
	if b.IsService() {
		answers, err := i.askAll(ctx)
		return answers, i.Explain(err)
	}
	if err := i.AwaitExit(ctx, r.Patience); err != nil {
		return nil, i.Explain(err)
	}
	outcome := i.Close()
	// Each version's binary is at a path of its own, and so may its files be.
	plain := func(text *replies.Text) []byte {
		return []byte(r.Project.Original(strings.ReplaceAll(string(text.Bytes()), i.binary, b.Name)))
	}
	return []Answer{{Reply: replies.Reply{
		Values: map[string]string{"exit": outcome.Status}, Texts: map[string][]byte{"stdout": plain(&stdout), "stderr": plain(&stderr)}, Took: outcome.Wall,
	}}}, nil
}

func (i *Instance) askAll(ctx context.Context) (answers []Answer, err error) {
	const mostKept, mostTimeouts = 256 << 20, 2
	o := i.benchmark.Program.Load
	client := NewClient(o)
	defer client.CloseIdleConnections()
	kept, timeouts := 0, 0
	for n := 0; n < min(max(leastAsked, 2*len(o.Requests)), mostAsked) && kept < mostKept && ctx.Err() == nil && !i.IsOver(); n++ {
		request := o.Requests[n%len(o.Requests)]
		reply := Ask(ctx, client, request)
		kept += len(reply.Texts["body"])
		answers = append(answers, Answer{request, reply})
		if reply.Texts == nil {
			time.Sleep(20 * time.Millisecond) // it may be dying
		}
		if timeouts++; reply.Values["status"] != timedOut.Values["status"] {
			timeouts = 0
		} else if timeouts == mostTimeouts {
			return nil, i.hung(ctx, fmt.Sprintf("stopped answering at request %d, %s %s", n+2-mostTimeouts, request.Method, traffic.Redact(request.URL)))
		}
	}
	return answers, context.Cause(ctx)
}

var timedOut = replies.Failed("it timed out")

// NewClient returns a client that reaches what a load does, and neither unpacks bodies nor follows redirects.
func NewClient(o *load.Options) *http.Client {
	transport := &http.Transport{TLSClientConfig: o.TLS.Clone(), DisableCompression: true}
	if o.UnixSocket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", o.UnixSocket)
		}
	}
	return &http.Client{Transport: transport, Timeout: o.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Ask sends one request.
func Ask(ctx context.Context, client *http.Client, request traffic.Request) replies.Reply {
	response, err := client.Do(request.Standard(ctx))
	if failed, ok := errors.AsType[*url.Error](err); ok && failed.Timeout() {
		return timedOut
	} else if err != nil {
		return replies.Failed("the connection failed")
	}
	defer response.Body.Close()
	return replies.Read(response)
}

// raceProgram runs a program, or loads a service briefly, under the race detector.
func (r *Runner) raceProgram(ctx context.Context, build gotool.Build, b *Benchmark, reports *RaceReader) error {
	build, err := r.WithAgent(ctx, build)
	if err != nil {
		return err
	}
	i, err := r.Launch(ctx, build, b, func(cmd *proc.Command) {
		discardOutput(cmd)
		cmd.Env, cmd.Watch = append(cmd.Env, RaceOptions), func(line string) bool { reports.Read(line); return false }
	})
	if err != nil {
		return err
	}
	defer i.Close()
	if err = i.Run(ctx); err == nil && b.IsService() {
		// Requests must overlap for a race to show, whatever the rate.
		flatOut := *b.Program.Load
		flatOut.Rate, flatOut.Connections = load.Rate{}, 8
		_, err = SendLoad(ctx, flatOut, 2000, time.Second)
	} else if err == nil {
		err = i.AwaitExit(ctx, r.Patience)
	}
	err = i.Explain(err)
	outcome := i.Close()
	if failure, ok := errors.AsType[*Failure](err); ok {
		if outcome.TimedOut = failure.Kind == Hung; len(reports.Races) == 0 && !outcome.TimedOut {
			return RaceUnavailable("under the race detector, " + b.Label + " " + failure.Detail)
		}
	} else if err != nil {
		return err
	}
	return reports.Conclusive(b.Package, outcome)
}
