package live

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Hooks says which of the standard library's internal interfaces the agent can use.
// They are not promised, so a later toolchain may lack them.
type Hooks struct {
	Exit    bool // to catch os.Exit, and not only a return from main
	FileLog bool // to list the files that the program uses
	Serve   bool // to wrap the handler of each HTTP server
}

var (
	exitHookAPI = regexp.MustCompile(`type Hook struct \{\s+F +func\(\).*\s+RunOnFailure +bool.*\s+\}(?s:.*)\nfunc Add\(h Hook\) \{`)
	serveAPI    = regexp.MustCompile(`\nvar testHookServerServe func\(\*Server, net\.Listener\)`)
	fileLogAPI  = regexp.MustCompile(`(?s)type Interface interface \{\s+Getenv\(\w+ string\)\s+Stat\(\w+ string\)\s+Open\(\w+ string\)\s+Chdir\(\w+ string\)\s+\}.*\nfunc SetLogger\(`)
)

// HooksOf returns the hooks that a toolchain has.
func HooksOf(goroot string) Hooks {
	declares := func(file string, api *regexp.Regexp) bool {
		text, _ := os.ReadFile(filepath.Join(goroot, "src", file))
		return api.Match(text)
	}
	return Hooks{
		Exit:    declares("internal/runtime/exithook/hooks.go", exitHookAPI),
		FileLog: declares("internal/testlog/log.go", fileLogAPI),
		Serve:   declares("net/http/server.go", serveAPI),
	}
}

// AgentFiles returns the files that add the agent to a main package in tree. The
// libraries import it too, so that it starts before they do.
func AgentFiles(tree edit.Snapshot, main *gotool.Package, libraries []*gotool.Package, hooks Hooks) edit.Tree {
	var in instrument.Instrumenter
	runtimes := []instrument.Runtime{instrument.RuntimeIn(main, "agent/start")}
	if hooks.FileLog {
		runtimes = append(runtimes, instrument.RuntimeIn(main, "agent/filelog"))
	}
	if hooks.Serve {
		runtimes = append(runtimes, instrument.RuntimeIn(main, "agent/routes"))
	}
	if hooks.Exit {
		runtimes = append(runtimes, instrument.RuntimeIn(main, "agent/exithook"))
	} else if start, ok := startOfMain(tree, main); ok {
		in.Defer(start, instrument.RuntimeIn(main, "agent"), "Exit")
	}
	in.Import(main.Dir, "main", runtimes...)
	for _, pkg := range libraries {
		if name := nameIn(tree, pkg); name != "" {
			in.Import(pkg.Dir, name, runtimes...)
		}
	}
	return in.Files()
}

// startOfMain returns the start of the function main.
func startOfMain(tree edit.Snapshot, main *gotool.Package) (instrument.Point, bool) {
	for _, path := range main.Sources() {
		content, _ := tree.Read(path)
		file, err := source.Parse(path, content)
		if err != nil {
			continue // the build reports it
		}
		for _, decl := range file.Syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && source.FunctionName(fn) == "main" && fn.Body != nil {
				return instrument.Point{File: file, At: fn.Body.Lbrace + 1}, true
			}
		}
	}
	return instrument.Point{}, false
}

// nameIn returns a package's name in a version of the code, or "" if it is not there.
func nameIn(tree edit.Snapshot, pkg *gotool.Package) string {
	for _, path := range pkg.Sources() {
		if content, _ := tree.Read(path); content != nil {
			if file, err := parser.ParseFile(token.NewFileSet(), path, content, parser.PackageClauseOnly); err == nil {
				return file.Name.Name
			}
		}
	}
	return ""
}
