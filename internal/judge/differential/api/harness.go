package api

import (
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// WorkerTest is the test that runs a worker.
const WorkerTest = "TestHotlineWorker"

// A Harness is the source that registers an API with the runtime trace. What has a package's
// private names goes into a file of that package, and the rest into an external test.
type Harness struct {
	trace, worker string
	scope         []*source.Package
	statements    map[string][]string // by host
	declarations  map[string][]string
}

// Harness returns the harness for the packages of a scope, which may import the runtimes at the given paths.
func (a *API) Harness(scope []*source.Package, tracePath, workerPath string) *Harness {
	h := &Harness{tracePath, workerPath, scope, map[string][]string{}, map[string][]string{}}
	register := func(table, key, source string) {
		host := h.hostOf(source)
		h.statements[host] = append(h.statements[host], fmt.Sprintf("⟦%s⟧.%s[%s] = %s", tracePath, table, strconv.QuoteToASCII(key), source))
	}
	for _, fn := range a.Funcs {
		register("Funcs", fn.Key, fn.source)
		if fn.IsPrivate {
			register("Private", fn.Key, "true")
		}
	}
	for i, t := range a.order {
		switch {
		case t.IsStub():
			name, host := "hotlineStub"+strconv.Itoa(i), h.hostOf(t.Name)
			h.declarations[host] = append(h.declarations[host], StubSource(t, name))
			h.statements[host] = append(h.statements[host], fmt.Sprintf("⟦%[1]s⟧.Stubs[%[2]s] = func(call ⟦%[1]s⟧.Caller) any { return &%[3]s{call} }", tracePath, strconv.QuoteToASCII(t.Name), name))
		case t.Kind != reflect.Invalid && t.Wire.Name != "":
			register("Types", t.Name, "(*"+parenthesized(t.Name)+")(nil)")
			if t.isOpen {
				register("Open", t.Name, "true")
			}
		}
	}
	for _, sentinel := range a.Errors {
		register("Errors", sentinel.Name, sentinel.Source)
	}
	for _, field := range a.hidden {
		register("Hidden", field, "true")
	}
	return h
}

func parenthesized(name string) string {
	if strings.HasPrefix(name, "<-") || strings.HasPrefix(name, "func") {
		return "(" + name + ")"
	}
	return name
}

func (h *Harness) hostOf(source string) (host string) {
	Qualify(source, func(path, name string) string {
		if !token.IsExported(name) || path == h.scope[0].Types.Path() && h.scope[0].Types.Name() == "main" {
			host = path
		}
		return ""
	})
	return host
}

// StubSource declares a struct with the methods of a stub's type. Its one field is the function that answers them.
func StubSource(t *Type, name string) string {
	text := "type " + name + " struct{ call func(string, []any, ...any) }\n"
	for _, method := range t.Methods {
		text += "\nfunc (s *" + name + ") " + method.Name + method.Forwarding("s.call") + "\n"
	}
	return text
}

// Forwarding returns the signature and body of a function that passes its call on to a world.Stub.
func (m *Signed) Forwarding(call string) string {
	var params, args, results []string
	for i, t := range m.Params {
		params, args = append(params, fmt.Sprintf("a%d %s", i, t.Name)), append(args, fmt.Sprint("a", i))
		if m.IsVariadic && i == len(m.Params)-1 {
			params[i] = fmt.Sprintf("a%d ...%s", i, t.Elem.Name)
		}
	}
	body := fmt.Sprintf("%s(%q, []any{%s}", call, m.Name, strings.Join(args, ", "))
	for i, t := range m.Results {
		results, body = append(results, fmt.Sprintf("r%d %s", i, t.Name)), fmt.Sprintf("%s, &r%d", body, i)
	}
	if len(results) == 0 {
		return "(" + strings.Join(params, ", ") + ") { " + body + ") }"
	}
	return "(" + strings.Join(params, ", ") + ") (" + strings.Join(results, ", ") + ") { " + body + "); return }"
}

// Files returns the harness with its external test in a package. That test is a worker, or else captures what the other tests call.
func (h *Harness) Files(tested *gotool.Package, isWorker bool) edit.Tree {
	files := make(edit.Tree)
	var imports string
	for _, pkg := range h.scope {
		if path := pkg.Types.Path(); len(h.statements[path]) > 0 {
			files[filepath.Join(pkg.Listed.Dir, "zzz_hotline.go")] = h.file(pkg.Listed.Name, path, "", "")
			imports += fmt.Sprintf("import _ %q\n", path)
		}
	}
	main := "func init() { ⟦" + h.worker + "⟧.Capture() }\n"
	if isWorker {
		main = "func " + WorkerTest + "(t *⟦testing⟧.T) { ⟦" + h.worker + "⟧.Serve(t) }\n"
	}
	files[filepath.Join(tested.Dir, "zzz_hotline_test.go")] = h.file(tested.Name+"_test", "", imports, main)
	return files
}

func (h *Harness) file(name, host, imports, end string) []byte {
	aliases := make(map[string]string)
	body := "func init() {\n\t" + strings.Join(h.statements[host], "\n\t") + "\n}\n\n" + strings.Join(h.declarations[host], "\n") + end
	body = Qualify(body, func(path, name string) string {
		if path == host {
			return name
		}
		if aliases[path] == "" {
			aliases[path] = "hotlineImport" + strconv.Itoa(len(aliases))
		}
		return aliases[path] + "." + name
	})
	for _, path := range slices.Sorted(maps.Keys(aliases)) {
		imports += fmt.Sprintf("import %s %q\n", aliases[path], path)
	}
	return []byte("//go:build go1.22\n\npackage " + name + "\n\n" + imports + "\n" + body)
}
