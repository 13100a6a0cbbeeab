package instrument_test

import (
	"bytes"
	"go/ast"
	"maps"
	"testing"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestCallsShareOneImportAndMoveNoLine(t *testing.T) {
	file, err := source.Parse("/m/a.go", []byte("package a // comment\n\nfunc F() {\n\tprintln()\n}\n"))
	if err != nil {
		t.Fatal(err)
	}
	pkg := &gotool.Package{Module: &gotool.Module{Path: "example.com/m", Dir: "/m"}}
	start := instrument.Point{File: file, At: file.Syntax.Decls[0].(*ast.FuncDecl).Body.Lbrace + 1}
	var in instrument.Instrumenter
	if files := in.Files(); len(files) > 0 {
		t.Errorf("with no calls, it adds %v", files.Paths())
	}
	in.Call(start, instrument.RuntimeIn(pkg, "probe"), "Count", "7")
	in.Defer(start, instrument.RuntimeIn(pkg, "probe"), "Save")
	const want = `package a; import hotline_probe "example.com/m/hotline_probe" // comment

func F() {hotline_probe.Count(7); defer hotline_probe.Save(); 
	println()
}
`
	if files := in.Files(); string(files[file.Path]) != want || len(files) != 2 {
		t.Errorf("got %v, with\n%s", files.Paths(), files[file.Path])
	}
}

// The modules are old, so that the runtime must bring its own language version.
const probedModules = `
-- go.mod --
module example.com/m

go 1.16

require example.com/dep v0.0.0

replace example.com/dep => ./dep
-- dep/go.mod --
module example.com/dep

go 1.16
-- dep/dep.go --
package dep

func InTest() int { return 0 }
func Never() int { return 1 }
func InChild() int { return 2 }
func InChildWithoutEnvironment() int { return 3 }
-- m_test.go --
package m

import (
	"os"
	"os/exec"
	"testing"

	"example.com/dep"
)

func TestMain(*testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "child":
		os.Exit(dep.InChild())
	case "bare":
		os.Exit(dep.InChildWithoutEnvironment())
	}
	exec.Command(os.Args[0], "child").Run()
	os.Clearenv()
	exec.Command(os.Args[0], "bare").Run()
	os.Exit(dep.InTest())
}
`

func TestProbesReportFromOtherModulesAndSubprocesses(t *testing.T) {
	project := testmodule.Open(t, probedModules)
	program, err := source.Load(t.Context(), project.Tool, project.Disk, "example.com/dep")
	if err != nil {
		t.Fatal(err)
	}
	var probes []instrument.Probe
	file := program.Packages[0].Files[0]
	for statement := range file.Cursor.Preorder((*ast.ReturnStmt)(nil)) {
		probes = append(probes, instrument.Probe{File: file, Statement: statement})
	}
	add := func() (edit.Tree, instrument.ProbeLog) {
		dir, err := project.TempDir("probes")
		if err != nil {
			t.Fatal(err)
		}
		files, log, err := instrument.AddProbes(probes, dir)
		if err != nil {
			t.Fatal(err)
		}
		return files, log
	}
	earlier, _ := add()
	files, log := add()
	if !maps.EqualFunc(earlier, files, bytes.Equal) {
		t.Error("the files depend on the log's path, which defeats the build cache")
	}

	cmd, err := project.TestCommand(t.Context(), gotool.Build{Snapshot: project.Disk.With(files)}, project.Targets[0])
	if err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, log.Env())
	if outcome, err := proc.Run(t.Context(), cmd); err != nil || !outcome.OK() {
		t.Fatal(outcome, err)
	}
	if ran, err := log.Take(); err != nil || !maps.Equal(ran, map[int]bool{0: true, 2: true, 3: true}) {
		t.Errorf("ran %v, %v", ran, err)
	}
	if ran, err := log.Take(); err != nil || len(ran) > 0 {
		t.Errorf("after Take, the log has %v, %v", ran, err)
	}
}
