package safety

import (
	"context"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A version is one side of a change, whose packages are loaded as needed.
// Objects are matched by name, since each load has types of its own.
type version struct {
	ctx      context.Context
	project  *gotool.Project
	tree     edit.Snapshot
	packages map[string]*source.Package
	standard map[string]bool
	imports  map[string][]string
	mentions map[inspector.Cursor]map[string]bool // see survey.mentionedBy
}

func newVersion(ctx context.Context, project *gotool.Project, tree edit.Snapshot) *version {
	return &version{
		ctx: ctx, project: project, tree: tree, packages: map[string]*source.Package{},
		standard: map[string]bool{"unsafe": true}, imports: map[string][]string{}, mentions: map[inspector.Cursor]map[string]bool{},
	}
}

// load returns a package, or nil if this version has none that compiles.
func (v *version) load(importPath string) *source.Package {
	if pkg, tried := v.packages[importPath]; tried {
		return pkg
	}
	v.packages[importPath] = nil
	if program, err := source.Load(v.ctx, v.project.Tool, v.tree, importPath); err == nil && len(program.Packages) == 1 {
		v.add(program.Packages[0])
	}
	return v.packages[importPath]
}

func (v *version) add(packages ...*source.Package) {
	for _, pkg := range packages {
		v.packages[pkg.Listed.ImportPath] = pkg
		for _, listed := range pkg.Program.Listed {
			v.standard[listed.ImportPath], v.imports[listed.ImportPath] = listed.Standard, listed.Imports
		}
	}
}

// isStandard reports whether obj is of the language or its library.
func (v *version) isStandard(obj types.Object) bool {
	return obj.Pkg() == nil || v.standard[obj.Pkg().Path()]
}

// find returns this version's counterpart of a package-level object or a method.
func (v *version) find(obj types.Object) (*source.Package, types.Object) {
	pkg := v.load(obj.Pkg().Path())
	if pkg == nil {
		return nil, nil
	}
	fn, ok := obj.(*types.Func)
	if !ok || fn.Signature().Recv() == nil {
		return pkg, pkg.Types.Scope().Lookup(obj.Name())
	}
	if receiver := reach.Named(fn.Signature().Recv().Type()); receiver != nil {
		if owner, ok := pkg.Types.Scope().Lookup(receiver.Obj().Name()).(*types.TypeName); ok {
			if method, _, _ := types.LookupFieldOrMethod(owner.Type(), true, pkg.Types, fn.Name()); method != nil {
				return pkg, method
			}
		}
	}
	return pkg, nil
}

// declaration returns the FuncDecl, ValueSpec or TypeSpec of obj's counterpart.
func (v *version) declaration(obj types.Object) (*source.Package, inspector.Cursor, bool) {
	pkg, own := v.find(obj)
	if own == nil {
		return nil, inspector.Cursor{}, false
	}
	if own.Pkg() != pkg.Types { // a method that is promoted from another package
		return v.declaration(own)
	}
	name, ok := pkg.Def(own)
	if !ok {
		return nil, inspector.Cursor{}, false
	}
	return pkg, name.Parent(), true
}

// keyOf names a package-level object or a method in any load.
func keyOf(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok {
		return fn.Origin().FullName()
	}
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return obj.Pkg().Path() + "." + obj.Name()
}

// eachType calls visit for t and the types within it. It looks inside a named
// type only if visit returns true, and only once.
func eachType(t types.Type, seen map[types.Type]bool, visit func(types.Type) bool) {
	if t = types.Unalias(t); t == nil || seen[t] {
		return
	}
	if seen[t] = true; !visit(t) {
		return
	}
	switch t := t.(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			eachType(argument, seen, visit)
		}
		eachType(t.Origin().Underlying(), seen, visit)
	case *types.Map:
		eachType(t.Key(), seen, visit)
		eachType(t.Elem(), seen, visit)
	case interface{ Elem() types.Type }:
		eachType(t.Elem(), seen, visit)
	case *types.Struct:
		for field := range t.Fields() {
			eachType(field.Type(), seen, visit)
		}
	case *types.Tuple:
		for v := range t.Variables() {
			eachType(v.Type(), seen, visit)
		}
	case *types.Signature:
		eachType(t.Params(), seen, visit)
		eachType(t.Results(), seen, visit)
	}
}
