// Package view opens a run's raw data in Go's own tools: pprof, the trace viewer
// and the coverage page. Run takes Options, whose Tool chooses among them.
package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Tool is a way to look at a run.
type Tool string

// The tools.
const (
	Web      Tool = "web"
	Top      Tool = "top"
	List     Tool = "list"
	Disasm   Tool = "disasm"
	Trace    Tool = "trace"
	Coverage Tool = "coverage"
	Files    Tool = "files"
)

// Tools are all of them.
var Tools = []Tool{Web, Top, List, Disasm, Trace, Coverage, Files}

// Options say what to show.
type Options struct {
	Dir       string // the run's folder; empty for the last run
	Tool      Tool   // empty for the first that suits the run
	Functions string // a regular expression, for List and Disasm
	// Profile chooses among the run's profiles or traces by a regular expression on their names.
	Profile string
	Sample  string // pprof's sample index
	Binary  string // the program that ran, if the run has no copy of it
	Port    int
	Out     io.Writer
	// Say is told what is being opened, and Ready where it is served.
	Say, Ready func(string)
}

type viewer struct {
	Options
	rundir.Manifest
	workspace *workspace.Workspace
}

// Run shows a run. A server runs until ctx ends, which is no error.
func Run(ctx context.Context, ws *workspace.Workspace, o Options) (err error) {
	o.Dir, o.Binary = ws.Path(o.Dir), ws.Path(o.Binary)
	v := &viewer{Options: o, workspace: ws}
	if v.Dir == "" {
		if v.Dir, err = rundir.Last(); err != nil {
			return err
		}
	}
	rundir.Hold(v.Dir)
	v.Manifest, err = rundir.ReadManifest(v.Dir)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is not the folder of a run: it has no run.json\nname a folder that --out made, or leave it out to open the last run", v.Dir)
	} else if err != nil {
		return err
	}
	v.Say(fmt.Sprintf("hotline %s of %s, in %s", v.Command, v.Started.Local().Format(time.DateTime), v.Dir))
	if v.Tool == "" {
		v.Tool = v.firstTool()
	}
	switch v.Tool {
	case Files:
		return v.listFiles()
	case Trace:
		err = v.trace(ctx)
	case Coverage:
		err = v.coverage(ctx)
	default:
		err = v.pprof(ctx)
	}
	if ctx.Err() != nil && slices.Contains([]Tool{Web, Trace, Coverage}, v.Tool) {
		return nil
	}
	return err
}

func isTrace(f rundir.File) bool { return f.Kind == rundir.KindTrace }

func isChecked(f rundir.File) bool { return f.Side == rundir.SideChecked }

func (v *viewer) firstTool() Tool {
	switch has := func(is func(rundir.File) bool) bool { return slices.ContainsFunc(v.Manifest.Files, is) }; {
	case has(rundir.File.IsProfile):
	case has(isTrace):
		return Trace
	case has(isChecked):
		return Coverage
	}
	return Web
}

func (v *viewer) listFiles() error {
	for _, f := range v.Manifest.Files {
		if f.Kind != rundir.KindSource {
			if _, err := fmt.Fprintf(v.Out, "%-10s  %s\n", f.Kind, f.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// choose returns the files of a kind that --profile matches.
func (v *viewer) choose(noun string, is func(rundir.File) bool) ([]rundir.File, error) {
	pattern, err := regexp.Compile("(?i)" + v.Profile)
	if err != nil {
		return nil, fmt.Errorf("--profile: %w", err)
	}
	all := slices.DeleteFunc(slices.Clone(v.Manifest.Files), func(f rundir.File) bool { return !is(f) })
	if len(all) == 0 {
		return nil, fmt.Errorf("that run has no %s\n\"hotline view files\" lists what it has", noun)
	}
	all = slices.DeleteFunc(all, func(f rundir.File) bool {
		if side := strings.TrimSuffix(v.Profile, "-"); side == rundir.SideOld || side == rundir.SideNew {
			return cmp.Or(f.Side, rundir.SideOld) != side
		}
		return !pattern.MatchString(strings.TrimPrefix(f.Name, "profiles/")) && !pattern.MatchString(f.Benchmark)
	})
	// The side that is on disk comes first.
	slices.SortStableFunc(all, func(a, b rundir.File) int { return cmp.Compare(a.Side, b.Side) })
	if len(all) == 0 {
		return nil, fmt.Errorf("no %s of that run matches %q\n\"hotline view files\" lists them", noun, v.Profile)
	}
	return all, nil
}

func (v *viewer) announce(f rundir.File, among int) {
	text := "showing " + f.Name
	if f.Side != "" {
		text += ", of the " + f.Side + " code"
	}
	if among > 1 {
		text += fmt.Sprintf(", one of %d; use --profile RE to choose another", among)
	}
	v.Say(text)
}

func (v *viewer) address() string { return fmt.Sprint("127.0.0.1:", v.Port) }

func (v *viewer) trace(ctx context.Context) error {
	traces, err := v.choose("trace", isTrace)
	if err != nil {
		return err
	}
	path, err := rundir.Locate(v.Dir, traces[0])
	if err != nil {
		return err
	}
	v.announce(traces[0], len(traces))
	tool, err := gotool.Open(ctx, v.workspace.Dir(), gotool.Flags{})
	if err != nil {
		return err
	}
	defer tool.Close()
	return tool.ServeTrace(ctx, path, v.address(), v.Ready)
}

// serve answers on loopback until ctx ends.
func (v *viewer) serve(ctx context.Context, handler http.Handler) error {
	listener, err := net.Listen("tcp", v.address())
	if err != nil {
		return fmt.Errorf("%w\nchoose another port with --port", err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This stops DNS rebinding, by which another site could read the source.
		if host, _, _ := net.SplitHostPort(r.Host); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "only localhost is served", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	v.Ready("http://" + listener.Addr().String())
	return server.Serve(listener)
}
