package agent

// This file finds the edits by which an agent could gain, at a price that the user has not agreed to.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Permission lifts one limit.
type Permission string

// The permissions.
const (
	Dependencies Permission = "dependencies"
	Unsafe       Permission = "unsafe"
	Assembly     Permission = "assembly"
	API          Permission = "api"
	// Cache is for a gain that needs inputs to repeat. Only the judge can tell that.
	Cache Permission = "cache"
)

// Permissions lists them all.
var Permissions = []Permission{Dependencies, Unsafe, Assembly, API, Cache}

var forbids = map[Permission]string{
	Dependencies: "Add no dependency, and do not edit go.mod or go.sum.",
	Unsafe:       "Do not use unsafe or go:linkname.",
	Assembly:     "Add no assembly, C or cgo.",
	API:          "Do not add, remove or alter anything that is exported.",
	Cache:        "Do not cache results by their input. The gain must hold for inputs that never repeat.",
}

// A breach is an edit that needs a permission.
type breach struct {
	needs Permission
	what  string
}

// Breaches describes each part of a change that needs a permission which the user has not given.
func Breaches(ctx context.Context, project *gotool.Project, before, after edit.Snapshot, permitted []Permission) (sentences []string, err error) {
	changes, err := edit.Changes(before, after)
	if err != nil {
		return nil, err
	}
	var all []breach
	for _, c := range changes {
		all = append(all, breachesIn(c, project.Relative(c.Path), func(path string) bool { return isInUse(project, path) })...)
	}
	all = slices.DeleteFunc(all, func(b breach) bool { return slices.Contains(permitted, b.needs) })
	if len(all) == 0 && !slices.Contains(permitted, API) {
		all, err = apiChanges(ctx, project, before, after, changes)
	}
	for _, b := range all {
		sentences = append(sentences, fmt.Sprintf("%s, which needs --permit %s", b.what, b.needs))
	}
	return sentences, err
}

func breachesIn(c edit.Change, name string, isInUse func(importPath string) bool) (all []breach) {
	switch {
	case gotool.IsModuleFile(c.Path):
		return []breach{{Dependencies, "it edits " + name}}
	case gotool.IsForeign(c.Path):
		return []breach{{Assembly, "it edits " + name}}
	case filepath.Ext(c.Path) != ".go":
		return nil
	}
	old, new := usesIn(c.Path, c.Before), usesIn(c.Path, c.After)
	if new.unsafe > old.unsafe {
		all = append(all, breach{Unsafe, "it adds unsafe code to " + name})
	}
	for _, path := range new.imports {
		switch {
		case slices.Contains(old.imports, path):
		case path == "C":
			all = append(all, breach{Assembly, "it adds cgo to " + name})
		case !isInUse(path):
			all = append(all, breach{Dependencies, fmt.Sprintf("it imports %s in %s", path, name)})
		}
	}
	return all
}

type uses struct {
	imports []string
	unsafe  int // the import, each mention of it, and each go:linkname
}

// usesIn finds none in a file that does not parse. The build reports that.
func usesIn(path string, text []byte) (u uses) {
	file, err := source.Parse(path, text)
	if err != nil {
		return u
	}
	for _, spec := range file.Syntax.Imports {
		if u.imports = append(u.imports, source.ImportPath(spec)); source.ImportPath(spec) != "unsafe" {
			continue
		}
		u.unsafe += 1 + strings.Count(string(text), "//go:linkname")
		for n := range ast.Preorder(file.Syntax) {
			if id, ok := n.(*ast.Ident); ok && id.Name == source.ImportName(spec) {
				u.unsafe++
			}
		}
	}
	return u
}

// isInUse reports whether a package is standard, or from a module that the user's code needs outside its tests.
func isInUse(project *gotool.Project, importPath string) bool {
	if first, _, _ := strings.Cut(importPath, "/"); !strings.Contains(first, ".") {
		return true
	}
	return slices.ContainsFunc(project.Packages, func(pkg *gotool.Package) bool {
		if pkg.Module == nil || !strings.HasPrefix(importPath+"/", pkg.Module.Path+"/") {
			return false
		}
		return pkg.Module.Main || slices.ContainsFunc(project.Targets, func(target *gotool.Package) bool { return slices.Contains(target.Deps, pkg.ImportPath) })
	})
}

// apiChanges finds none in code that does not compile. The build reports that.
func apiChanges(ctx context.Context, project *gotool.Project, before, after edit.Snapshot, changes []edit.Change) (all []breach, err error) {
	const most = 3
	var dirs []string
	for _, c := range changes {
		dir, pkg := filepath.Dir(c.Path), project.PackageOf(c.Path)
		if filepath.Ext(c.Path) != ".go" || slices.Contains(dirs, dir) || slices.Contains(strings.Split(project.Relative(dir), "/"), "internal") {
			continue
		}
		if dirs = append(dirs, dir); pkg == nil {
			all = append(all, breach{API, "it edits the package in " + project.Relative(dir) + ", which is new or which the workload does not use"})
			continue
		}
		oldCode, errOld := source.Load(ctx, project.Tool, before, pkg.ImportPath)
		newCode, errNew := source.Load(ctx, project.Tool, after, pkg.ImportPath)
		if err := cmp.Or(errOld, errNew); err != nil && !errors.As(err, new(*gotool.Error)) {
			return nil, err
		} else if err != nil || pkg.Name == "main" {
			continue
		}
		for _, change := range apidiff.Changes(oldCode.Packages[0].Types, newCode.Packages[0].Types).Changes {
			all = append(all, breach{API, fmt.Sprintf("it changes the API of %s (%s)", pkg.Name, change.Message)})
		}
	}
	return all[:min(len(all), most)], nil
}
