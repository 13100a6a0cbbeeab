package differential

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A pairing relates the declarations of the new version to those of the old.
type pairing struct {
	old, new *version
	changed  map[string]bool // import paths
	edited   map[string]bool // functions, by key
}

// oldType returns a named type's old underlying type, or nil if it had none.
func (p *pairing) oldType(named *types.Named) types.Type {
	obj := named.Origin().Obj()
	if obj.Pkg() == nil || !p.changed[obj.Pkg().Path()] {
		return named.Origin().Underlying()
	}
	if _, old := p.old.find(obj); old != nil {
		return old.Type().Underlying()
	}
	return nil
}

// keptField reports whether a field of a named struct holds the same kind of
// value in both versions.
func (p *pairing) keptField(owner *types.Named, field *types.Var) bool {
	old, _ := p.oldType(owner).(*types.Struct)
	if old == nil {
		return false
	}
	for before := range old.Fields() {
		if before.Name() == field.Name() {
			return spelled(before.Type()) == spelled(field.Origin().Type()) && p.keptType(field.Type())
		}
	}
	return false
}

// keptType reports whether the same description makes a value of t in both
// versions. Structs may differ: only their common fields are used.
func (p *pairing) keptType(t types.Type) bool {
	kept := true
	eachType(t, map[types.Type]bool{}, func(t types.Type) bool {
		named, ok := t.(*types.Named)
		if !ok {
			return true
		}
		old := p.oldType(named)
		if source.Is[*types.Struct](named) || types.IsInterface(named) {
			kept = kept && old != nil && source.Is[*types.Struct](old) == source.Is[*types.Struct](named) && types.IsInterface(old) == types.IsInterface(named)
			return false
		}
		kept = kept && old != nil && spelled(old) == spelled(named.Origin().Underlying())
		return !p.new.isStandard(named.Obj())
	})
	return kept
}

// reshaped reports whether a struct's own fields differ between the versions.
func (p *pairing) reshaped(named *types.Named) bool {
	now, isStruct := named.Underlying().(*types.Struct)
	old, _ := p.oldType(named).(*types.Struct)
	return isStruct && (old == nil || old.NumFields() != now.NumFields() ||
		slices.ContainsFunc(slices.Collect(now.Fields()), func(f *types.Var) bool { return !p.keptField(named, f) }))
}

// holdsReshaped reports whether t is, or leads to, a reshaped struct.
func (p *pairing) holdsReshaped(t types.Type) (holds bool) {
	eachType(t, map[types.Type]bool{}, func(t types.Type) bool {
		named, ok := t.(*types.Named)
		holds = holds || ok && p.reshaped(named)
		return !ok || !p.new.isStandard(named.Obj())
	})
	return holds
}

// keptSignature reports whether a function can be called alike in both versions.
func (p *pairing) keptSignature(fn *types.Func) bool {
	if p.changed[fn.Pkg().Path()] {
		_, old := p.old.find(fn)
		_, now := p.new.find(fn)
		if _, isFunc := old.(*types.Func); !isFunc || spelled(old.Type()) != spelled(now.Type()) {
			return false
		}
	}
	receiver := fn.Signature().Recv()
	return p.keptType(fn.Signature()) && (receiver == nil || p.keptType(receiver.Type()))
}

func (p *pairing) isEdited(pkg *source.Package, use inspector.Cursor) bool {
	decl := declarationAround(use)
	return decl.Valid() && slices.ContainsFunc(declared(pkg, decl), func(obj types.Object) bool { return p.edited[keyOf(obj)] })
}

// fieldUses returns where the new version of a struct's package mentions a field.
func (p *pairing) fieldUses(owner *types.Named, name string) (*source.Package, []inspector.Cursor) {
	if !p.changed[owner.Obj().Pkg().Path()] {
		return nil, nil
	}
	pkg, obj := p.new.find(owner.Origin().Obj())
	if obj == nil {
		return nil, nil
	}
	field, _, _ := types.LookupFieldOrMethod(obj.Type(), true, pkg.Types, name)
	return pkg, pkg.Uses(field)
}

// editorsOf returns the edited functions that mention a struct's private fields,
// and whether one of them sets such a field without being a method.
func (p *pairing) editorsOf(owner *types.Named) (editors []inspector.Cursor, fromOutside bool) {
	for field := range owner.Underlying().(*types.Struct).Fields() {
		pkg, uses := p.fieldUses(owner, field.Name())
		for _, use := range uses {
			if field.Exported() && p.keptField(owner, field) || !p.isEdited(pkg, use) {
				continue
			}
			decl := declarationAround(use)
			if !slices.Contains(editors, decl) {
				editors = append(editors, decl)
			}
			sets := use.ParentEdgeKind() == edge.KeyValueExpr_Key || use.ParentEdgeKind() == edge.SelectorExpr_Sel && pkg.Modified(use.Parent())
			fromOutside = fromOutside || sets && !isMethodOf(pkg, decl, owner)
		}
	}
	return editors, fromOutside
}

// hiddenFields returns the fields that are not compared: those that only one
// version has, and private ones that the change manages and only the type's own
// methods use. They may be a new form of the same state, or a scratch buffer.
// What they do to later calls of those methods is seen.
func (p *pairing) hiddenFields() map[string]bool {
	hidden := make(map[string]bool)
	for path := range p.changed {
		for _, v := range []*version{p.old, p.new} {
			pkg := v.load(path)
			if pkg == nil {
				continue
			}
			for _, name := range pkg.Types.Scope().Names() {
				obj, isType := pkg.Types.Scope().Lookup(name).(*types.TypeName)
				if !isType || obj.IsAlias() || !source.Is[*types.Struct](obj.Type()) {
					continue
				}
				for field := range obj.Type().Underlying().(*types.Struct).Fields() {
					if !p.comparable(obj, field.Name()) {
						// To reflect, a command's package is "main" unless it is under test.
						hidden[path+"."+name+"."+field.Name()], hidden[pkg.Types.Name()+"."+name+"."+field.Name()] = true, true
					}
				}
			}
		}
	}
	return hidden
}

func (p *pairing) comparable(typeName *types.TypeName, fieldName string) bool {
	pkg, obj := p.new.find(typeName)
	if obj == nil || namedOf(obj.Type()) == nil {
		return false
	}
	owner := namedOf(obj.Type())
	member, _, _ := types.LookupFieldOrMethod(owner, true, pkg.Types, fieldName)
	field, ok := member.(*types.Var)
	if !ok || !p.keptField(owner, field) {
		return false
	}
	_, uses := p.fieldUses(owner, fieldName)
	edited := func(use inspector.Cursor) bool { return p.isEdited(pkg, use) }
	return field.Exported() || pkg.NamedInTests(fieldName) || !slices.ContainsFunc(uses, edited) || slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		return !edited(use) && use.ParentEdgeKind() != edge.KeyValueExpr_Key && !isMethodOf(pkg, declarationAround(use), owner)
	})
}

func isMethodOf(pkg *source.Package, decl inspector.Cursor, owner *types.Named) bool {
	fn, _ := decl.Node().(*ast.FuncDecl)
	return fn != nil && fn.Recv != nil && keyOf(namedOf(pkg.Info.TypeOf(fn.Recv.List[0].Type)).Obj()) == keyOf(owner.Obj())
}
