package live

import (
	"bytes"
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

//go:embed agent/*.go
var agentSource embed.FS

const (
	importAgent = "package %s\n\nimport _ %q\n"
	connect     = "//go:build go1.22\n\npackage agent\n\nfunc init() { Connect() }\n"
	// The runtime's exit hooks run after main returns, and in os.Exit.
	connectWithHook = `//go:build go1.22

package agent

import _ "unsafe"

type hook struct {
	f            func()
	runOnFailure bool
}

//go:linkname addExitHook internal/runtime/exithook.Add
func addExitHook(hook)

func init() {
	if Connect() {
		addExitHook(hook{Exit, true})
	}
}
`
)

var hookDeclaration = regexp.MustCompile(`type Hook struct \{\s+F +func\(\).*\s+RunOnFailure +bool.*\s+\}`)

// HasExitHooks reports whether the toolchain still has the internal interface that catches os.Exit.
func HasExitHooks(goroot string) bool {
	text, _ := os.ReadFile(filepath.Join(goroot, "src", "internal", "runtime", "exithook", "hooks.go"))
	return hookDeclaration.Match(text) && bytes.Contains(text, []byte("\nfunc Add(h Hook) {"))
}

// WithAgent returns tree with the agent in a main package. No line of the user's
// moves. The libraries import it too, so that it starts before they do. Without exit hooks, only a return from main is caught.
func WithAgent(tree edit.Snapshot, main *gotool.Package, libraries []*gotool.Package, exitHooks bool) (edit.Snapshot, error) {
	files, path := gotool.Inject(main.Module, agentSource, "agent")
	start := filepath.Join(filepath.Dir(files.Paths()[0]), "start.go")
	files[filepath.Join(main.Dir, "hotline_agent.go")] = fmt.Appendf(nil, importAgent, "main", path)
	for _, pkg := range libraries {
		if name := nameIn(tree, pkg); name != "" {
			files[filepath.Join(pkg.Dir, "hotline_agent.go")] = fmt.Appendf(nil, importAgent, name, path)
		}
	}
	if files[start] = []byte(connectWithHook); exitHooks {
		return tree.With(files), nil
	}
	files[start] = []byte(connect)
	var insertions []source.Insertion
	for _, name := range main.Sources() {
		content, _ := tree.Read(name)
		file, err := source.Parse(name, content)
		if err != nil {
			continue // the build reports it
		}
		for _, decl := range file.Syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && source.FunctionName(fn) == "main" && fn.Body != nil {
				insertions = append(insertions,
					source.Insertion{File: file, At: file.Syntax.Name.End(), Text: fmt.Sprintf("; import hotlineAgent %q", path)},
					source.Insertion{File: file, At: fn.Body.Lbrace + 1, Text: "defer hotlineAgent.Exit(); "})
			}
		}
	}
	deferred, err := source.Insert(insertions)
	return tree.With(files).With(deferred), err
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
