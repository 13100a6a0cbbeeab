// Package program runs a main package as the workload, where an operation is one run of it. A Program
// is that workload. A Main, and the Instances that it launches, are what it shares with a service.
package program

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Options say how to run a main package.
type Options struct {
	Args  []string
	Dir   string // the real path of the directory to run in
	Stdin string // a file
	// Limit is how long a program is profiled at most.
	Limit time.Duration
	// Window is how long to profile it; 0 for the usual time.
	Window time.Duration
}

// A Main is a main package, with what running it as a program and as a service have in common.
type Main struct {
	Options
	Project   *gotool.Project
	Benchmark *workload.Benchmark
	// Patience is how long a run may take.
	Patience time.Duration
	Progress *progress.Meter

	// A service sets the rest.

	MustStay     bool                      // it is a failure if the process exits
	Requests     iter.Seq[traffic.Request] // whose secrets it may log
	BeforeLaunch func(context.Context) error
}

// A Process is a workload that is a Main.
type Process interface {
	workload.Observer
	Launcher() *Main
	// Ready lets an instance start, and returns when it is at work.
	Ready(context.Context, *Instance) error
}

// NewMain returns the one main package among a project's targets.
func NewMain(project *gotool.Project, options Options, patience time.Duration, meter *progress.Meter) (*Main, error) {
	pkg := project.Targets[0]
	switch {
	case len(project.Targets) > 1:
		return nil, fmt.Errorf("%s is %d packages, and a program is one\nname its main package, such as ./cmd/server", project.Typed, len(project.Targets))
	case pkg.Name != "main":
		return nil, fmt.Errorf("%s is not a main package, so it cannot be run\nname one such as ./cmd/server or, to run benchmarks, leave out --, --url, --targets and --stdin", project.Typed)
	case project.ReadOnly(pkg) != "":
		return nil, fmt.Errorf("profiling cannot be added to %s, as %s\nrun hotline in a copy of its module", project.Typed, project.ReadOnly(pkg))
	}
	name := path.Base(pkg.ImportPath)
	b := &workload.Benchmark{Package: pkg, Kind: result.KindProgram, Name: name, Label: name, Procs: runtime.GOMAXPROCS(0)}
	return &Main{Options: options, Project: project, Benchmark: b, Patience: patience, Progress: meter}, nil
}

// Launcher implements Process.
func (m *Main) Launcher() *Main { return m }

// Subject implements workload.Observer.
func (m *Main) Subject() workload.Subject {
	return workload.Subject{Benchmark: m.Benchmark, Dir: m.Dir, Requests: m.Requests}
}

// Discover implements workload.Workload.
func (m *Main) Discover(ctx context.Context, version edit.Snapshot, _ workload.Search) (workload.Discovery, error) {
	m.Progress.Step("building " + m.Benchmark.Label)
	found := workload.Discovery{Benchmarks: []*workload.Benchmark{m.Benchmark}}
	if !m.MustStay && !live.HooksOf(m.Project.Env.GOROOT).Exit {
		found.Notes = []string{"This toolchain gives no way to catch os.Exit, so the program must return from main."}
	}
	version, err := m.Timed(ctx, version)
	if err != nil {
		return found, err
	}
	_, err = m.Link(ctx, gotool.Build{Snapshot: version})
	return found, err
}

// Timed returns a version with the agent in it, through which hotline looks into the process.
func (m *Main) Timed(ctx context.Context, version edit.Snapshot) (edit.Snapshot, error) {
	targets, err := m.Project.TargetsIn(ctx, version)
	if err != nil {
		return version, err
	}
	if len(targets) != 1 || targets[0].Name != "main" {
		return version, &gotool.Error{Output: "the target is not a main package there"}
	}
	own := slices.DeleteFunc(slices.Clone(m.Project.Packages), func(pkg *gotool.Package) bool {
		return pkg.Name == "main" || pkg.Module == nil || pkg.Module.Path != targets[0].Module.Path
	})
	version = m.Project.WithTrueLines(version)
	hooks := live.HooksOf(m.Project.Env.GOROOT)
	hooks.Serve = hooks.Serve && m.MustStay // a program need not link net/http
	return version.With(live.AgentFiles(version, targets[0], own, hooks)), nil
}

// Link implements workload.Workload.
func (m *Main) Link(ctx context.Context, build gotool.Build) (string, error) {
	build.Package, build.Main = m.Benchmark.Package.ImportPath, true
	return m.Project.Binary(ctx, build)
}

// LaunchVersion is Launch for a version as the user has it.
func (m *Main) LaunchVersion(ctx context.Context, build gotool.Build, adjust func(*proc.Command)) (_ *Instance, err error) {
	if build.Snapshot, err = m.Timed(ctx, build.Snapshot); err != nil {
		return nil, err
	}
	return m.Launch(ctx, build, adjust)
}

// Launch starts a build of a version that Timed has returned, and holds it before its main
// package starts. adjust, if set, may change the command. The caller must Close it.
func (m *Main) Launch(ctx context.Context, build gotool.Build, adjust func(*proc.Command)) (*Instance, error) {
	const grace = 2 * time.Second
	build.Package, build.Main = m.Benchmark.Package.ImportPath, true
	binary, err := m.Project.Binary(ctx, build)
	if err != nil {
		return nil, err
	}
	if m.BeforeLaunch != nil {
		if err := m.BeforeLaunch(ctx); err != nil {
			return nil, err
		}
	}
	dir, err := m.Project.SocketDir()
	if err != nil {
		return nil, err
	}
	cmd := proc.Command{Path: binary, Env: build.Settings.Env(), Grace: grace}
	if cmd.Dir, cmd.Args, err = m.place(build.Snapshot); err != nil {
		return nil, err
	}
	var stdin *os.File
	if m.Stdin != "" {
		if stdin, err = os.Open(m.Stdin); err != nil {
			return nil, err
		}
		cmd.Stdin = stdin
	}
	if adjust != nil {
		adjust(&cmd)
	}
	i := &Instance{main: m, binary: binary, cleanUp: func() { stdin.Close(); os.RemoveAll(dir) }}
	if i.Child, err = live.StartChild(ctx, cmd, dir); err != nil {
		i.cleanUp()
		return nil, err
	}
	return i, nil
}

// place returns the directory and the arguments for a version of a program. It runs where the
// user is, as its arguments may name files there, and sees the files of its own version.
func (m *Main) place(version edit.Snapshot) (dir string, args []string, err error) {
	args = slices.Clone(m.Args)
	for i, arg := range args {
		if path := pathIn(arg); filepath.IsAbs(path) && edit.Within(m.Project.Root, path) {
			moved, err := m.Project.PathIn(version, path)
			if err != nil {
				return "", nil, err
			}
			args[i] = strings.TrimSuffix(arg, path) + moved
		}
	}
	dir, err = m.Project.PathIn(version, m.Dir)
	return dir, args, err
}

// pathIn returns the part of an argument that may name a file.
func pathIn(arg string) string {
	if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
		return value
	}
	return arg
}

// DiscardOutput keeps hotline from competing with the program for a core.
func DiscardOutput(cmd *proc.Command) { cmd.Stdout = proc.Nowhere() }
