package record

// This file makes the run in which calls are captured.

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// captureTime is about what capturing adds to a run, for all functions together.
const captureTime = 10 * time.Second

func (r *recorder) hopefuls() []*candidate {
	return slices.DeleteFunc(slices.Clone(r.candidates), func(c *candidate) bool { return c.whyNot != "" })
}

func (r *recorder) capture(ctx context.Context) error {
	if len(r.hopefuls()) == 0 {
		return nil
	}
	dir, err := r.Project.SocketDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		return fmt.Errorf("cannot open the Unix socket through which calls are captured: %w", err)
	}
	finish := r.receive(listener)
	version := r.Disk().With(r.instrumented(listener.Addr().String()))
	for i := 0; i < len(r.benchmarks) && err == nil; i++ {
		r.Progress.StepOf(i, len(r.benchmarks), "capturing calls in "+r.benchmarks[i].Label)
		err = r.runOnce(ctx, version, r.benchmarks[i])
	}
	finish()
	for _, c := range r.hopefuls() {
		c.whyNot = r.whyUnusable(c)
	}
	return err
}

func (r *recorder) runOnce(ctx context.Context, version edit.Snapshot, b *workload.Benchmark) error {
	tests, ok := r.Workload.(workload.Repeater)
	if !ok {
		_, err := r.run(ctx, version, b)
		return err
	}
	cmd, err := tests.Command(ctx, gotool.Build{Snapshot: version}, b, b.BriefIterations())
	if err == nil {
		cmd.Timeout += 2 * captureTime
		_, err = proc.Run(ctx, cmd) // a test that counts allocations may now fail, and its calls are as good
	}
	return err
}

// receive gives each candidate the calls of the process that has made most. What it returns waits for the last of them.
func (r *recorder) receive(listener net.Listener) (finish func()) {
	var group sync.WaitGroup
	var mu sync.Mutex
	over, end := context.WithCancel(context.Background())
	collect := func(conn net.Conn) {
		defer conn.Close()
		defer context.AfterFunc(over, func() { _ = conn.SetReadDeadline(time.Now().Add(10 * time.Second)) })() // a child of the program may live on
		collectors := make(map[*candidate]*recorded.Collector)
		for decoder := gob.NewDecoder(bufio.NewReader(conn)); ; {
			var m capture.Message
			if decoder.Decode(&m) != nil {
				break
			}
			c := r.candidates[m.Function]
			if collectors[c] == nil {
				collectors[c] = recorded.NewCollector(c.paramNames())
			}
			collectors[c].Add(m)
		}
		mu.Lock()
		defer mu.Unlock()
		for c, collector := range collectors {
			if c.recording == nil || collector.Made > c.recording.Made {
				c.recording = collector.Finish()
			}
		}
	}
	group.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			group.Go(func() { collect(conn) })
		}
	})
	return func() {
		end()
		_ = listener.(*net.UnixListener).SetDeadline(time.Now().Add(200 * time.Millisecond)) // a short run may not have been accepted yet
		group.Wait()
		listener.Close()
	}
}

// whyUnusable says why a candidate's calls make no benchmark, or returns "". It drops the variables that a test cannot set.
func (r *recorder) whyUnusable(c *candidate) string {
	const mostFailed = 0.05
	switch rec := c.recording; {
	case rec == nil:
		return "the run did not call it, or did so only while its packages started"
	case len(rec.Calls) == 0 || float64(rec.Failed) > mostFailed*float64(len(rec.Calls)):
		return strings.Replace(cmp.Or(rec.Failure, "too few of its calls were captured"), "too large", "too large for --size", 1)
	}
	pkg := c.file.Package
	canSet := func(name string) bool {
		v := c.variables[name]
		return v.home == pkg || v.Exported() && r.canImport(pkg, v.home.Listed)
	}
	hasInitialValue := func(name string) bool {
		v := c.variables[name]
		at, ok := v.home.Def(v.home.Types.Scope().Lookup(v.Name()))
		return ok && len(at.Parent().Node().(*ast.ValueSpec).Values) > 0
	}
	if left := c.recording.DropVariables(canSet, hasInitialValue); len(left) > 0 {
		c.notes = append(c.notes, "The program had changed these variables, which a test in this package cannot set: "+result.SomeOf(left, 3)+".")
	}
	return ""
}

// canImport reports whether a test in a package can import another.
func (r *recorder) canImport(from *source.Package, pkg *gotool.Package) bool {
	return pkg.Name != "main" && !slices.Contains(pkg.Deps, from.Listed.ImportPath) && api.CanImport(from.Listed.ImportPath, pkg.ImportPath)
}

// instrumented returns the files that make the candidates capture their calls.
func (r *recorder) instrumented(socket string) edit.Tree {
	var in instrument.Instrumenter
	runtime := instrument.RuntimeIn(r.Project.Targets[0], "capture")
	variables, plans := make(map[*source.Package]map[string]*types.Var), make(map[*source.Package]string)
	for _, pkg := range r.program.Packages {
		variables[pkg] = contextKeys(r.program, pkg)
	}
	for _, c := range r.hopefuls() {
		c.addCapture(&in, runtime)
		for name, v := range c.variables {
			variables[v.home][name] = v.Var
		}
		plans[c.file.Package] += "hotlineCapture.Begin(hotlineCapture." + strings.TrimPrefix(fmt.Sprintf("%#v)\n", r.planOf(c, socket)), "capture.")
	}
	files := in.Files()
	for _, pkg := range r.program.Packages {
		if len(variables[pkg]) == 0 && plans[pkg] == "" {
			continue
		}
		f, body := newGoFile(pkg), ""
		f.importAs("hotlineCapture", runtime.Path)
		for _, name := range slices.Sorted(maps.Keys(variables[pkg])) {
			body += fmt.Sprintf("hotlineCapture.Declare(%q, &%s)\n", name, f.qualify(name))
		}
		files[filepath.Join(pkg.Listed.Dir, "zzz_hotline_capture.go")] = f.text("func init() {\n" + body + plans[pkg] + "}\n")
	}
	return files
}

// contextKeys returns the variables of a package's dependencies that hold keys for a context, as a router's does for its parameters.
func contextKeys(program *source.Program, pkg *source.Package) map[string]*types.Var {
	keys := make(map[string]*types.Var)
	for _, imported := range pkg.Types.Imports() {
		for _, name := range imported.Scope().Names() {
			v, ok := imported.Scope().Lookup(name).(*types.Var)
			if ok && token.IsExported(name) && strings.HasSuffix(name, "Key") && !program.IsStandard(imported) && packageOf(program, imported.Path()) == nil {
				keys[reach.Key(v)] = v
			}
		}
	}
	return keys
}

func (r *recorder) planOf(c *candidate, socket string) capture.Plan {
	plan := capture.Plan{
		Function: c.number, Socket: socket, Package: c.file.Package.Listed.ImportPath, Main: r.Project.Targets[0].ImportPath,
		Size: r.options.Size, Time: captureTime / time.Duration(max(4, len(r.hopefuls()))),
		Unread: c.unread, Optional: c.optional, Variables: c.ownVariables(), AssertsReaders: c.assertsReaders, KeepsKeys: r.options.KeepCredentials,
	}
	for _, pkg := range r.program.Packages {
		if !slices.Contains(plan.Modules, pkg.Listed.Module.Path) {
			plan.Modules = append(plan.Modules, pkg.Listed.Module.Path)
		}
		if !r.canImport(c.file.Package, pkg.Listed) {
			plan.Unimportable = append(plan.Unimportable, pkg.Listed.ImportPath)
		}
		for _, name := range pkg.Types.Scope().Names() {
			if obj := pkg.Types.Scope().Lookup(name); isTypeName(obj) {
				plan.Types = append(plan.Types, reach.Key(obj))
			}
		}
	}
	return plan
}

// addCapture works on copies of the parameters, so that the other calls keep theirs off the heap.
func (c *candidate) addCapture(in *instrument.Instrumenter, runtime instrument.Runtime) {
	alias, names := in.Use(c.file, runtime), in.NameParams(c.file, c.decl)
	copies, pointers, back := "", "", ""
	for i, param := range c.params() {
		copies, pointers = fmt.Sprintf("%shotlineArg%d := %s; ", copies, i, names[i]), fmt.Sprintf("%s, &hotlineArg%d", pointers, i)
		if types.IsInterface(param.Type()) {
			back += fmt.Sprintf("; %s = hotlineArg%d", names[i], i)
		}
	}
	start, draw := instrument.Point{File: c.file, At: c.decl.Body.Lbrace + 1}, "Draw"
	if c.isRecursive {
		in.Defer(start, runtime, "Leave", fmt.Sprint(c.number))
		draw = "DrawOutermost"
	}
	in.Insert(start, fmt.Sprintf("if hotlineDraw := %[1]s.%[2]s(%[3]d); hotlineDraw != 0 { %[4]sdefer %[1]s.Call(%[3]d, hotlineDraw%[5]s)()%[6]s }; ", alias, draw, c.number, copies, pointers, back))
}
