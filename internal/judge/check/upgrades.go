package check

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// addUpgrades tells diff of each module whose code has changed, as far as the user's packages contain it.
func (c *Checker) addUpgrades(ctx context.Context, change *Built, diff *source.Diff) error {
	own := gotool.ImportPaths(change.affected)
	before, err := c.Project.ListForTests(ctx, change.From, own...)
	if err != nil {
		return err
	}
	after, err := c.Project.ListForTests(ctx, change.To, own...)
	if err != nil {
		return err
	}
	earlier, isUsed := make(map[string]*gotool.Package), make(map[string]bool)
	for _, pkg := range before {
		earlier[pkg.ImportPath] = pkg
	}
	for _, pkg := range change.affected {
		for _, path := range pkg.Deps {
			isUsed[path] = true
		}
	}
	after = slices.DeleteFunc(after, func(pkg *gotool.Package) bool {
		return pkg.Standard || pkg.Module == nil || !isUsed[pkg.ImportPath] || slices.Contains(own, pkg.ImportPath)
	})
	byModule := make(map[string][]string)
	for _, pkg := range after {
		if old := earlier[pkg.ImportPath]; old != nil && !isSameCode(change, old, pkg) {
			byModule[pkg.Module.Path] = append(byModule[pkg.Module.Path], pkg.ImportPath)
		}
	}
	for _, module := range slices.Sorted(maps.Keys(byModule)) {
		paths := slices.Clone(byModule[module])
		for _, pkg := range after {
			if slices.ContainsFunc(byModule[module], func(path string) bool { return slices.Contains(pkg.Deps, path) }) {
				paths = appendNew(paths, pkg.ImportPath)
			}
		}
		diff.AddDependency("the new version of "+module, paths)
	}
	return nil
}

func isSameCode(change *Built, old, new *gotool.Package) bool {
	contents := func(tree edit.Snapshot, pkg *gotool.Package) map[string][]byte {
		files := make(map[string][]byte)
		for _, path := range slices.Concat(pkg.Sources(), pkg.Foreign(), pkg.Embedded()) {
			files[filepath.Base(path)], _ = tree.Read(path) // it has just been built
		}
		return files
	}
	isInPlace := func(path string) bool { return edit.Within(new.Dir, path) }
	if old.Dir == new.Dir && !slices.ContainsFunc(change.From.Edits().With(change.To.Edits()).Paths(), isInPlace) {
		return true
	}
	return maps.EqualFunc(contents(change.From, old), contents(change.To, new), bytes.Equal)
}

// goLine returns the version of the language that a package's go.mod asks for.
func goLine(tree edit.Snapshot, pkg *gotool.Package) string {
	text, _ := tree.Read(pkg.Module.GoMod) // the build reports what is wrong with it
	if file, err := modfile.ParseLax("go.mod", edit.Normalize(text), nil); err == nil && file.Go != nil {
		return file.Go.Version
	}
	return ""
}

// addModuleFile takes in the lines that differ in a go.mod or a go.work.
func (inv *inventory) addModuleFile(f edit.Change) {
	if name := filepath.Base(f.Path); name != "go.mod" && name != "go.work" {
		return
	}
	before, after := directivesOf(f.Before), directivesOf(f.After)
	for _, line := range slices.Concat(before, after) {
		if slices.Contains(before, line) && slices.Contains(after, line) {
			continue
		}
		switch verb, rest, _ := strings.Cut(line, " "); verb {
		case "require", "replace":
			module, _, _ := strings.Cut(rest, " ")
			inv.modules = appendNew(inv.modules, strings.Trim(module, `"`))
		case "go", "exclude", "retract", "tool", "use": // whatever those do to the build shows in the packages
		default:
			if verb != "module" || f.Before != nil && f.After != nil {
				inv.directives = append(inv.directives, fmt.Sprintf("%q in %s", line, filepath.Base(f.Path)))
			}
		}
	}
}

// directivesOf returns the lines of a go.mod or a go.work, each with its verb and without comments.
func directivesOf(text []byte) (lines []string) {
	file, err := modfile.ParseLax("go.mod", edit.Normalize(text), nil)
	if err != nil {
		return nil // the build reports it
	}
	for _, statement := range file.Syntax.Stmt {
		switch statement := statement.(type) {
		case *modfile.Line:
			lines = append(lines, strings.Join(statement.Token, " "))
		case *modfile.LineBlock:
			for _, line := range statement.Line {
				lines = append(lines, strings.Join(slices.Concat(statement.Token, line.Token), " "))
			}
		}
	}
	return lines
}
