package check

import (
	"go/ast"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// addWitness returns both versions with a witness in each function that the benchmarks' files name, and whose
// signature is the same in both.
func (c *Checker) addWitness(versions [2]edit.Snapshot, change *Built, benchmarks []*workload.Benchmark) (trees [2]edit.Snapshot, hasAny bool) {
	named, packages := make(map[string]bool), make(map[string]*gotool.Package)
	for _, pkg := range change.changed {
		packages[pkg.Dir] = pkg
	}
	read := make(map[string]bool)
	for _, b := range benchmarks {
		if packages[b.Package.Dir] = b.Package; read[b.Package.Dir] {
			continue
		}
		read[b.Package.Dir] = true
		for _, file := range source.ParseAll(versions[0], b.Package.TestSources()) {
			for n := range ast.Preorder(file.Syntax) {
				if name, ok := n.(*ast.Ident); ok {
					named[name.Name] = true
				}
			}
		}
	}
	home := benchmarks[0].Package
	witness := instrument.RuntimeIn(home, "witness")
	var sides [2]instrument.Instrumenter
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		pkg := packages[dir]
		if c.Project.ReadOnly(pkg) != "" {
			continue
		}
		sources := slices.Clone(pkg.Sources())
		for _, path := range versions[1].Edits().Paths() {
			if filepath.Dir(path) == dir && filepath.Ext(path) == ".go" && !gotool.IsTest(path) && !slices.Contains(sources, path) {
				sources = append(sources, path)
			}
		}
		old, new := functionsIn(source.ParseAll(versions[0], sources), named), functionsIn(source.ParseAll(versions[1], sources), named)
		for signature, fn := range old {
			header := recordingOf(benchmarks, dir, source.FunctionName(fn.FuncDecl))
			if twin, ok := new[signature]; ok && (header != nil || fn.Type.Results.NumFields() > 0) {
				fn.addWitness(&sides[0], witness, header)
				twin.addWitness(&sides[1], witness, header)
				hasAny = true
			}
		}
	}
	for side := range trees {
		trees[side] = versions[side].With(sides[side].Files())
	}
	return trees, hasAny
}

type function struct {
	file *source.File
	*ast.FuncDecl
}

// functionsIn returns those that have one of the names, by their names and types.
func functionsIn(files []*source.File, named map[string]bool) map[string]function {
	found := make(map[string]function)
	for _, file := range files {
		for _, decl := range file.Syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Body == nil || !named[fn.Name.Name] {
				continue
			}
			found[source.FunctionName(fn)+typeText(fn.Type)] = function{file, fn}
		}
	}
	return found
}

// addWitness has the function's results reported when it returns and, if its calls were recorded, its arguments.
func (fn function) addWitness(in *instrument.Instrumenter, witness instrument.Runtime, recording *recorded.Header) {
	start, name := instrument.Point{File: fn.file, At: fn.Body.Lbrace + 1}, strconv.Quote(source.FunctionName(fn.FuncDecl))
	if recording != nil {
		args := []string{name}
		for i, param := range in.NameParams(fn.file, fn.FuncDecl) {
			if i < len(recording.Params) {
				args = append(args, strconv.Quote(recording.Params[i]), param)
			}
		}
		in.Defer(start, witness, "Changed", args...)
	}
	if results := in.NameResults(fn.file, fn.Type); len(results) > 0 {
		in.Defer(start, witness, "Returned", name, "&"+strings.Join(results, ", &"))
	}
}
