package check

import (
	"context"
	"go/ast"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A droppedTest is a test, an example or a benchmark of the baseline's that does not compile with the change.
type droppedTest struct {
	name string
	// obsolete means that every function that it calls is gone.
	obsolete bool
	// adapted means that the change has a test of that name with the same expectations.
	adapted bool
}

// Drops reports whether a benchmark of the baseline's does not compile with the change.
func (c *Built) Drops(importPath, name string) bool {
	return slices.ContainsFunc(c.dropped[importPath], func(d droppedTest) bool { return d.name == topLevel(name) })
}

// KeepsInput reports whether the change's form of a benchmark has the inputs and the data files that the baseline's has.
func (c *Built) KeepsInput(importPath, name string) bool {
	editsData := slices.ContainsFunc(c.files.tests[importPath], func(f edit.Change) bool { return f.Before != nil && gotool.IsTestData(f.Path) })
	return !editsData && !slices.ContainsFunc(c.dropped[importPath], func(d droppedTest) bool { return d.name == topLevel(name) && !d.adapted })
}

// dropUncompilable takes out of Tested those of a package's old tests that no longer compile, so that the rest can run.
func (c *Checker) dropUncompilable(ctx context.Context, change *Built, pkg *gotool.Package) error {
	complaint := c.compileTests(ctx, pkg, change.Tested)
	if !isComplaint(complaint) {
		return complaint
	}
	if err := c.compileTests(ctx, pkg, change.From); isComplaint(err) {
		return nil // the tests check names that
	} else if err != nil {
		return err
	}
	listed, err := c.Project.List(ctx, change.From, pkg.ImportPath)
	if err != nil {
		return err
	}
	old, new := listed[0], pkg
	before := declarationsIn(change.From, old.TestSources())
	tree := change.Tested
	for complaint != nil {
		if !isComplaint(complaint) {
			return complaint
		}
		files := withoutFaults(tree, old.TestSources(), complaint.Error())
		if len(files) == 0 {
			for _, path := range old.TestSources() {
				files[path] = nil
			}
			tree = tree.With(files)
			break
		}
		tree = tree.With(files)
		complaint = c.compileTests(ctx, pkg, tree)
	}
	change.Tested = tree

	left, after := declarationsIn(tree, old.TestSources()), declarationsIn(change.To, new.TestSources())
	was, is := source.ParseAll(change.From, old.Sources()), source.ParseAll(change.To, new.Sources())
	var paths []string
	for _, f := range change.files.goFiles {
		paths = append(paths, f.Path)
	}
	r := redeclared(change.From, change.To, paths)
	changed := func(name string) bool { return r.lost[name] || r.added[name] || r.lost["."+name] || r.added["."+name] }
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if left[name] != nil || !testName.MatchString(name) {
			continue
		}
		mentioned := before.Closure(name)
		change.dropped[pkg.ImportPath] = append(change.dropped[pkg.ImportPath], droppedTest{
			name:     name,
			obsolete: namesFunction(mentioned, was) && !namesFunction(mentioned, is),
			adapted:  isAdapted(name, before, after, changed),
		})
	}
	return nil
}

var testName = regexp.MustCompile(`^(Test|Example|Fuzz|Benchmark)`)

var compilerError = regexp.MustCompile(`(?m)^(\S.*_test\.go):(\d+):\d+: (.*)$`)

// withoutFaults returns the test files that a compiler's complaint names, with blanks in place of the
// declarations at fault. It returns none if there is no such way on, as when all tests depend on one of them.
func withoutFaults(tree edit.Snapshot, tests []string, complaint string) edit.Tree {
	files := make(edit.Tree)
	for _, m := range compilerError.FindAllStringSubmatch(complaint, -1) {
		i := slices.IndexFunc(tests, func(path string) bool { return filepath.Base(path) == filepath.Base(m[1]) })
		if i < 0 {
			continue
		}
		text, _ := tree.With(files).Read(tests[i])
		file, err := source.Parse(tests[i], text)
		if err != nil {
			return edit.Tree{}
		}
		line, _ := strconv.Atoi(m[2])
		for _, decl := range file.Syntax.Decls {
			if !file.Lines(decl).Contains(line) {
				continue
			}
			if fn, ok := decl.(*ast.FuncDecl); ok && (fn.Name.Name == "TestMain" || fn.Name.Name == "init") {
				return edit.Tree{}
			}
			files[tests[i]] = file.Without(faultyPart(file, decl, line))
		}
	}
	return files
}

// faultyPart narrows a group of imports or variables to the one on a line.
func faultyPart(file *source.File, decl ast.Decl, line int) ast.Node {
	if group, ok := decl.(*ast.GenDecl); ok && group.Lparen.IsValid() && group.Tok != token.CONST {
		for _, spec := range group.Specs {
			if file.Lines(spec).Contains(line) {
				return spec
			}
		}
	}
	return decl
}

func declarationsIn(tree edit.Snapshot, paths []string) source.Declarations {
	return source.DeclarationsIn(source.ParseAll(tree, paths))
}

// namesFunction reports whether any of names is that of a function or a method in files.
func namesFunction(names []string, files []*source.File) bool {
	return slices.ContainsFunc(files, func(file *source.File) bool {
		return slices.ContainsFunc(file.Syntax.Decls, func(decl ast.Decl) bool {
			fn, ok := decl.(*ast.FuncDecl)
			return ok && slices.Contains(names, fn.Name.Name)
		})
	})
}
