package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file finds what a change does to the files that this build leaves out, without editing them.

// signatures returns the declared types of the top-level names in some files, and of their
// fields and methods, which go by a dot and their own name.
func signatures(files []*source.File) map[string]string {
	all := make(map[string][]string)
	add := func(name, owner string, of ast.Expr) { all[name] = append(all[name], owner+" "+typeText(of)) }
	for _, file := range files {
		for c := range file.Cursor.Preorder((*ast.FuncDecl)(nil), (*ast.ValueSpec)(nil), (*ast.TypeSpec)(nil)) {
			if _, isLocal := source.Function(c); isLocal {
				continue
			}
			switch n := c.Node().(type) {
			case *ast.FuncDecl:
				if n.Recv == nil {
					add(n.Name.Name, "", n.Type)
				} else {
					add("."+n.Name.Name, source.FunctionName(n), n.Type)
				}
			case *ast.ValueSpec:
				for _, name := range n.Names {
					add(name.Name, "", n.Type)
				}
			case *ast.TypeSpec:
				fields, ok := n.Type.(*ast.StructType)
				if !ok {
					add(n.Name.Name, "", n.Type)
					continue
				}
				add(n.Name.Name, "struct", nil)
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						add("."+name.Name, n.Name.Name, field.Type)
					}
				}
			}
		}
	}
	joined := make(map[string]string)
	for name, texts := range all {
		slices.Sort(texts)
		joined[name] = strings.Join(texts, "\n")
	}
	delete(joined, "_")
	delete(joined, "init")
	return joined
}

// typeText leaves out the names of a function's parameters.
func typeText(e ast.Expr) string {
	fn, ok := e.(*ast.FuncType)
	if e == nil {
		return ""
	} else if !ok {
		return types.ExprString(e)
	}
	text := ""
	for _, fields := range []*ast.FieldList{fn.Params, fn.Results} {
		text += ";"
		for _, field := range cmp.Or(fields, new(ast.FieldList)).List {
			text += strings.Repeat(" "+types.ExprString(field.Type), max(1, len(field.Names)))
		}
	}
	return text
}

// A redeclaration is how a change alters the names that some files declare.
type redeclaration struct {
	lost  map[string]bool // removed, or given another type
	added map[string]bool
}

func redeclared(from, to edit.Snapshot, paths []string) redeclaration {
	before, after := signatures(source.ParseAll(from, paths)), signatures(source.ParseAll(to, paths))
	r := redeclaration{map[string]bool{}, map[string]bool{}}
	for name, signature := range before {
		// A member keeps its name when another type gains one of the same.
		kept := strings.Split(after[name], "\n")
		r.lost[name] = slices.ContainsFunc(strings.Split(signature, "\n"), func(s string) bool { return !slices.Contains(kept, s) })
	}
	for name := range after {
		r.added[name] = before[name] == ""
	}
	return r
}

// otherBuildGaps describes how a change may break the builds for other systems and tags.
func (c *Checker) otherBuildGaps(change *Built) (gaps []string) {
	const remedy = "; judge that part on its own, with the --tags or on the system that it is for"
	inv := change.files
	byPackage := make(map[*gotool.Package]redeclaration)
	isBuilt := make(map[string]bool)
	for _, pkg := range inv.packages {
		for _, path := range slices.Concat(pkg.Sources(), pkg.TestSources()) {
			isBuilt[path] = true
		}
		var paths []string
		for _, f := range inv.goFiles {
			if filepath.Dir(f.Path) != pkg.Dir || gotool.IsTest(f.Path) {
				continue
			}
			paths = append(paths, f.Path)
			if constraintOf(f.Path, f.Before) != constraintOf(f.Path, f.After) {
				gaps = append(gaps, "the change alters which builds have "+c.Project.Relative(f.Path)+remedy)
			}
		}
		if paths != nil {
			byPackage[pkg] = redeclared(change.From, change.To, paths)
		}
	}
	excluded := slices.DeleteFunc(change.To.Sources(), func(path string) bool {
		return isBuilt[path] || filepath.Ext(path) != ".go" || slices.Contains(inv.unbuilt, path) || isHidden(path, inv.packages)
	})
	for _, file := range source.ParseAll(change.To, excluded) {
		if ignoreConstraint.Match(file.Text) {
			continue
		}
		var needs []string
		for pkg, r := range byPackage {
			needs = append(needs, r.namesIn(file, pkg)...)
		}
		// A nested module chooses its own versions.
		if owner := nearestModule(change.To, file.Path); slices.ContainsFunc(inv.packages, func(pkg *gotool.Package) bool { return pkg.Module != nil && pkg.Module.Dir == owner }) {
			needs = append(needs, slices.DeleteFunc(slices.Clone(inv.modules), func(module string) bool { return !importsFrom(file, module) })...)
		}
		if slices.Sort(needs); len(needs) > 0 {
			gaps = append(gaps, fmt.Sprintf("this build leaves out %s, which depends on the change to %s%s", c.Project.Relative(file.Path), list(slices.Compact(needs)), remedy))
		}
	}
	return gaps
}

func nearestModule(tree edit.Snapshot, path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if text, _ := tree.Read(filepath.Join(dir, "go.mod")); text != nil {
			return dir
		}
	}
	return ""
}

func importsFrom(file *source.File, module string) bool {
	return slices.ContainsFunc(file.Syntax.Imports, func(spec *ast.ImportSpec) bool { return strings.HasPrefix(source.ImportPath(spec)+"/", module+"/") })
}

// namesIn returns the lost names of pkg that a file mentions, and the added ones that it declares too.
func (r redeclaration) namesIn(file *source.File, pkg *gotool.Package) (names []string) {
	isInside := filepath.Dir(file.Path) == pkg.Dir && file.Syntax.Name.Name == pkg.Name
	if !isInside && !slices.ContainsFunc(file.Syntax.Imports, func(spec *ast.ImportSpec) bool { return source.ImportPath(spec) == pkg.ImportPath }) {
		return nil
	}
	for c := range file.Cursor.Preorder((*ast.Ident)(nil)) {
		id, kind := c.Node().(*ast.Ident), c.ParentEdgeKind()
		mayBeMember := kind == edge.SelectorExpr_Sel || kind == edge.KeyValueExpr_Key
		mayBeTopLevel := isInside != (kind == edge.SelectorExpr_Sel)
		if (isInside || id.IsExported()) && (mayBeMember && r.lost["."+id.Name] || mayBeTopLevel && r.lost[id.Name]) {
			names = append(names, id.Name)
		}
	}
	for name := range signatures([]*source.File{file}) {
		if isInside && r.added[name] && name[0] != '.' {
			names = append(names, name)
		}
	}
	return names
}

// constraintOf returns what keeps a Go file out of some builds: its //go:build line, and the end of its name.
func constraintOf(path string, text []byte) string {
	file, err := source.Parse(path, text)
	if err != nil { // it is absent
		return ""
	}
	limits := ""
	for _, group := range file.Syntax.Comments {
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil && constraint.IsGoBuild(comment.Text) && comment.Pos() < file.Syntax.Package {
				limits = expr.String()
			}
		}
	}
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	if matches, _ := nowhere.MatchFile(filepath.Split(path)); !matches {
		limits += " " + filepath.Base(path)
	}
	return limits
}
