package check

import (
	"fmt"
	"go/ast"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// addWitness returns both versions with a witness in each function that the benchmarks' files name, and whose
// signature is the same in both. They are nil if there is none.
func (c *Checker) addWitness(versions [2]edit.Snapshot, change *Built, benchmarks []*workload.Benchmark) (trees [2]edit.Snapshot) {
	named, packages := make(map[string]bool), make(map[string]*gotool.Package)
	for _, pkg := range change.changed {
		packages[pkg.Dir] = pkg
	}
	for _, b := range benchmarks {
		packages[b.Package.Dir] = b.Package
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
		if c.Project.ReadOnly(pkg) != "" || pkg.Module.Path != home.Module.Path {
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
			if twin, ok := new[signature]; ok {
				fn.addWitness(&sides[0], witness)
				twin.addWitness(&sides[1], witness)
			}
		}
	}
	for side := range trees {
		if files := sides[side].Files(); len(files) > 0 {
			trees[side] = versions[side].With(files)
		}
	}
	return trees
}

type function struct {
	file *source.File
	*ast.FuncDecl
}

// functionsIn returns those that have results and one of the names, by their names and types.
func functionsIn(files []*source.File, named map[string]bool) map[string]function {
	found := make(map[string]function)
	for _, file := range files {
		for _, decl := range file.Syntax.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Body == nil || fn.Type.Results.NumFields() == 0 || !named[fn.Name.Name] {
				continue
			}
			found[source.FunctionName(fn)+typeText(fn.Type)] = function{file, fn}
		}
	}
	return found
}

// addWitness names the function's results, and has them reported when it returns.
func (fn function) addWitness(in *instrument.Instrumenter, witness instrument.Runtime) {
	args := []string{fmt.Sprintf("%q", source.FunctionName(fn.FuncDecl))}
	for _, name := range in.NameResults(fn.file, fn.Type) {
		args = append(args, "&"+name)
	}
	in.Defer(instrument.Point{File: fn.file, At: fn.Body.Lbrace + 1}, witness, "Returned", args...)
}
