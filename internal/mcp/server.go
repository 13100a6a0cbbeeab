// Package mcp is "hotline mcp", a front end for coding agents. It serves the Model Context Protocol, turns the
// arguments of a tool into the options of a command, and runs the commands one at a time.
package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/store"
)

const instructions = `hotline profiles Go code, and judges whether a change to it is faster and behaves the same.
Use it in place of pprof and benchstat:
1. Call diagnose. It gives the costliest functions, with their callers and the cost of each line.
2. Edit the files to make one change that removes work. Leave tests and benchmarks as they are.
3. Call verify. Keep the change only if the verdict is "verified". If it is "differs", the counterexample shows what to mend.
4. Commit the change, and start again.
If a call answers with the status "running", call wait with its job. Do not edit files, build or run tests until it is done, as that spoils the measurement.
hotline runs the project's tests and benchmarks. It never changes the project's files.`

// Options say how to serve.
type Options struct {
	Version string
	Store   *store.Store
	// Patience is how long a call waits for its job. Clients give up after a minute or more.
	Patience time.Duration
}

// DefaultPatience leaves time to answer within 45 seconds on a busy machine.
const DefaultPatience = 40 * time.Second

type server struct {
	*queue
	patience time.Duration
}

// Serve answers one client until ctx ends or in is closed. By then, all that it started has ended.
func Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser, options Options) error {
	working, stop := context.WithCancel(ctx)
	s := &server{newQueue(working, options.Store), options.Patience}
	defer s.close()
	defer stop()
	err := s.tools(options.Version).Run(ctx, &sdk.IOTransport{Reader: closingReader{in, stop}, Writer: out})
	if errors.Is(err, io.EOF) || working.Err() != nil {
		return nil
	}
	return err
}

// A closingReader tells of its end at once. The SDK would first wait for the calls in progress.
type closingReader struct {
	io.ReadCloser
	onEnd func()
}

func (r closingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil {
		r.onEnd()
	}
	return n, err
}

func (s *server) tools(version string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "hotline", Version: version}, &sdk.ServerOptions{Instructions: instructions})
	// The tools that run the project's tests are not read-only, as those can do anything.
	isLocal := &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	readsOnly := &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	sdk.AddTool(server, &sdk.Tool{
		Name: "diagnose", Annotations: isLocal,
		Description: "Use this first when Go code is too slow or allocates too much. It profiles the benchmarks, or else the tests, and returns the costliest functions with their source, callers and cost by line, and the causes that it recognises.",
	}, starting[diagnoseArguments](s))
	sdk.AddTool(server, &sdk.Tool{
		Name: "verify", Annotations: isLocal,
		Description: "Use this after each optimisation, before you keep it. It judges the uncommitted edits, or a patch: it runs the old tests and the race detector, compares old and new code on generated inputs, and times both. " +
			"Only the verdict \"verified\" means that the change is faster and behaves the same.",
	}, starting[verifyArguments](s))
	sdk.AddTool(server, &sdk.Tool{
		Name: "compare", Annotations: isLocal,
		Description: "Use this to learn whether the working tree is faster or slower than a git revision, when its behaviour is meant to differ or you only want a quick figure. It checks no behaviour.",
	}, starting[compareArguments](s))
	sdk.AddTool(server, &sdk.Tool{
		Name: "explain", Annotations: readsOnly,
		Description: "Use this before you fix a finding whose cause is new to you. It gives an example of the fix, and the ways in which that goes wrong. With no cause, it lists them all.",
	}, explain)
	sdk.AddTool(server, &sdk.Tool{
		Name: "wait", Annotations: readsOnly,
		Description: "Use this when a call has answered with the status \"running\". It returns the job's result, or \"running\" again if that takes long.",
	}, s.wait)
	sdk.AddTool(server, &sdk.Tool{
		Name: "cancel", Annotations: isLocal,
		Description: "Use this to end a job whose result you no longer need, so that the next one can start.",
	}, s.cancel)
	return server
}

// starting returns the handler of a tool that starts a job.
func starting[A interface{ task() (task, error) }](s *server) sdk.ToolHandlerFor[A, reply] {
	return func(ctx context.Context, _ *sdk.CallToolRequest, arguments A) (*sdk.CallToolResult, reply, error) {
		t, err := arguments.task()
		if err != nil {
			return failure("", err).send()
		}
		return s.await(ctx, s.add(t)).send()
	}
}

type jobArguments struct {
	Job string `json:"job" jsonschema:"the job from an earlier answer"`
}

func (s *server) wait(ctx context.Context, _ *sdk.CallToolRequest, arguments jobArguments) (*sdk.CallToolResult, reply, error) {
	j, err := s.find(arguments.Job)
	if err != nil {
		return failure("", err).send()
	}
	return s.await(ctx, j).send()
}

func (s *server) cancel(ctx context.Context, _ *sdk.CallToolRequest, arguments jobArguments) (*sdk.CallToolResult, reply, error) {
	j, err := s.find(arguments.Job)
	if err != nil {
		return failure("", err).send()
	}
	j.stop()
	r := s.await(ctx, j)
	if r.Error == errCancelled.Error() { // the job has failed, but to end it has not
		return textResult("The job has been cancelled.\n"), r, nil
	}
	return r.send()
}

// await ends the job if the client cancels the call.
func (s *server) await(ctx context.Context, j *job) reply {
	select {
	case <-j.done:
		return j.reply()
	case <-ctx.Done():
		j.stop()
		return failure(j.id, errCancelled)
	case <-time.After(s.patience):
		return reply{Status: running, Job: j.id, Progress: j.progress.String()}
	}
}

type explainArguments struct {
	Cause string `json:"cause,omitempty" jsonschema:"the cause of a finding, such as slice-growth"`
}

type explanation struct {
	Status status `json:"status"`
	Text   string `json:"text"`
}

func explain(_ context.Context, _ *sdk.CallToolRequest, arguments explainArguments) (*sdk.CallToolResult, explanation, error) {
	document := report.Causes(rules.All())
	if arguments.Cause != "" {
		rule, err := rules.Named(arguments.Cause)
		if err != nil {
			return nil, explanation{}, err
		}
		document = report.Explanation(rule)
	}
	var out bytes.Buffer
	err := text.Write(&out, document, text.Options{})
	return textResult(out.String()), explanation{done, out.String()}, err
}
