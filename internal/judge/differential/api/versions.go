package api

// This file compares the declarations of the two versions, and reads what they promise.

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
)

// earlier returns the old version of a package-level object, or nil.
func (f *finder) earlier(obj types.Object) types.Object {
	if obj.Pkg() == nil {
		return obj
	}
	old, isChanged := f.Old[obj.Pkg().Path()]
	if !isChanged {
		return obj
	} else if old == nil {
		return nil
	}
	return old.Scope().Lookup(obj.Name())
}

// isKept reports whether the old version has each name in a type.
func (f *finder) isKept(t types.Type) bool {
	kept := true
	Qualify(spell(t), func(path, name string) string {
		if old, isChanged := f.Old[path]; isChanged {
			kept = kept && old != nil && isTypeName(old.Scope().Lookup(name))
		}
		return ""
	})
	if named, ok := t.(*types.Named); ok && kept {
		old := reach.Named(f.earlier(named.Obj()).Type())
		return old != nil && old.TypeParams().Len() == named.TypeParams().Len() && types.IsInterface(old) == types.IsInterface(named)
	}
	return kept
}

func isTypeName(obj types.Object) bool {
	_, ok := obj.(*types.TypeName)
	return ok
}

func (f *finder) oldUnderlying(named *types.Named) types.Type {
	return f.earlier(named.Obj()).Type().Underlying()
}

// isUnaltered reports whether a kept type has the same underlying type in both versions.
func (f *finder) isUnaltered(named *types.Named) bool {
	return spell(f.oldUnderlying(named)) == spell(named.Origin().Underlying())
}

// hasSameForm reports whether one literal suits both versions.
func (f *finder) hasSameForm(named *types.Named) bool {
	return f.isUnaltered(named) || source.Is[*types.Struct](named) && source.Is[*types.Struct](f.oldUnderlying(named))
}

func (f *finder) isReshaped(named *types.Named) bool { return !f.isUnaltered(named) }

// holdsReshaped reports whether a value of t has a struct in it whose private fields are not the same in both versions.
func (f *finder) holdsReshaped(t types.Type, seen map[types.Type]bool) bool {
	if t = types.Unalias(t); seen[t] {
		return false
	}
	seen[t] = true
	switch t := t.(type) {
	case *types.Named:
		if t.Obj().Pkg() == nil || f.isStandard(t.Obj().Pkg()) {
			return false
		}
		return !f.isKept(t) || f.isReshaped(t) && !f.hasPublicFields(t) || f.holdsReshaped(t.Underlying(), seen)
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return f.holdsReshaped(v.Type(), seen) })
	case interface{ Elem() types.Type }:
		return f.holdsReshaped(t.Elem(), seen)
	}
	return false
}

// hasPublicFields reports whether a struct is data that callers may well hand to an encoder.
func (f *finder) hasPublicFields(named *types.Named) bool {
	fields, ok := named.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(fields.Fields()), (*types.Var).Exported) && !f.isMutable(named)
}

func (f *finder) isKeptField(owner *types.Named, field *types.Var) bool {
	old, _ := f.oldUnderlying(owner).(*types.Struct)
	return old != nil && hasField(old, field.Origin())
}

func hasField(fields *types.Struct, field *types.Var) bool {
	return slices.ContainsFunc(slices.Collect(fields.Fields()), func(other *types.Var) bool {
		return other.Name() == field.Name() && spell(other.Type()) == spell(field.Type())
	})
}

// findHidden lists the exported fields of a struct that only one version has.
func (f *finder) findHidden(obj *types.TypeName) {
	old := f.earlier(obj)
	if old == nil || !source.Is[*types.Struct](old.Type()) || !source.Is[*types.Struct](obj.Type()) {
		return
	}
	both := [2]*types.Struct{old.Type().Underlying().(*types.Struct), obj.Type().Underlying().(*types.Struct)}
	for side, fields := range both {
		for field := range fields.Fields() {
			if field.Exported() && !hasField(both[1-side], field) {
				f.hidden = append(f.hidden, obj.Name()+"."+field.Name())
			}
		}
	}
}

// oldMethod returns a kept type's method if both versions have it alike. It also says whether either needs a pointer to call it.
func (f *finder) oldMethod(owner *types.Named, method *types.Func) (isKept, needsPointer bool) {
	var signatures [2]string
	for side, t := range []types.Type{f.earlier(owner.Obj()).Type(), owner.Origin()} {
		pkg := method.Pkg()
		if named := reach.Named(t); !method.Exported() && named.Obj().Pkg().Path() == pkg.Path() {
			pkg = named.Obj().Pkg()
		}
		found, _, _ := types.LookupFieldOrMethod(t, true, pkg, method.Name())
		if _, isFunc := found.(*types.Func); !isFunc {
			return false, false
		}
		signatures[side] = spell(found.Type())
		needsPointer = needsPointer || types.NewMethodSet(t).Lookup(pkg, method.Name()) == nil
	}
	return signatures[0] == signatures[1], needsPointer
}

func (f *finder) isKeptObject(obj types.Object) bool {
	old := f.earlier(obj)
	if old == nil || reflect.TypeOf(old) != reflect.TypeOf(obj) || spell(old.Type()) != spell(obj.Type()) {
		return false
	}
	fn, isFunc := obj.(*types.Func)
	return !isFunc || old.(*types.Func).Signature().TypeParams().Len() == fn.Signature().TypeParams().Len()
}

// isHomemade reports whether only a changed package itself can make values of a type.
func (f *finder) isHomemade(named *types.Named) bool {
	pkg := named.Obj().Pkg()
	return pkg != nil && f.homes[pkg.Path()] && (!named.Obj().Exported() || pkg.Name() == "main")
}

// isRecord reports whether a struct's private fields are plain data, with the same meaning in both versions.
func (f *finder) isRecord(named *types.Named) bool {
	return f.isHomemade(named) && !f.isReshaped(named) && !f.isMutable(named) && !holdsLock(named, 1)
}

var zeroValue = regexp.MustCompile(`(?i)zero[ -]value`)

// hasUsableZero reports whether callers may write a literal of a struct that has private fields.
func (f *finder) hasUsableZero(named *types.Named, isConstructed bool) bool {
	if f.isHomemade(named) {
		return f.isRecord(named) && !isConstructed || named.Obj().Pkg().Name() == "main" && !isConstructed && (!f.isReshaped(named) || !f.needsSetUp(named))
	}
	doc := f.docOf(named.Obj())
	return !isConstructed || zeroValue.MatchString(doc) && !deniesUse.MatchString(doc)
}

// needsSetUp reports whether code outside a struct's methods uses a field or a method that the old version lacks, as it does to prepare one.
func (f *finder) needsSetUp(named *types.Named) bool {
	isNew := make(map[types.Object]bool)
	for field := range named.Underlying().(*types.Struct).Fields() {
		isNew[field] = !f.isKeptField(named, field)
	}
	for method := range named.Methods() {
		isKept, _ := f.oldMethod(named, method)
		isNew[method] = !isKept
	}
	for key, decls := range f.Graph.Decls {
		if strings.HasPrefix(key, reach.Key(named.Obj())+".") {
			continue
		}
		for _, d := range decls {
			info := d.File.Package.Info
			setsUp := func(n ast.Node) bool {
				if literal, ok := n.(*ast.CompositeLit); ok && len(literal.Elts) > 0 && reach.Named(info.TypeOf(literal)) == named {
					_, isKeyed := literal.Elts[0].(*ast.KeyValueExpr)
					return !isKeyed
				}
				name, ok := n.(*ast.Ident)
				return ok && isNew[info.Uses[name]]
			}
			if source.Any(d.Node(), setsUp) {
				return true
			}
		}
	}
	return false
}

var deniesUse = regexp.MustCompile(`(?i)zero[ -]value[^.]*\b(not|invalid|unusable)\b|\bnot\b[^.]*zero[ -]value`)

func (f *finder) docOf(obj types.Object) string {
	for _, d := range f.Graph.Decls[reach.Key(obj)] {
		if spec, ok := d.Node().(*ast.TypeSpec); ok {
			return strings.Join(strings.Fields(spec.Doc.Text()+d.Parent().Node().(*ast.GenDecl).Doc.Text()), " ")
		}
	}
	return ""
}

var (
	claimsSafety = regexp.MustCompile(`(?i)safe (for|to|from)[^.]{0,40}(concurren|goroutines)|(thread|goroutine|concurren\w+)[ -]?safe`)
	deniesSafety = regexp.MustCompile(`(?i)\b(not|non|never|isn't|unsafe)\b[^.]{0,50}(concurren|goroutine|thread)`)
)

// isShared goes by the old version: by its documentation, or else by whether it has a lock or never changes.
func (f *finder) isShared(t *Type) bool {
	named := reach.Named(t.typ)
	switch {
	case t.Has("ServeHTTP") || t.Kind == reflect.Func && !strings.Contains(t.underlying, "func(func(") || t.Name == "⟦context⟧.Context":
		return true
	case named == nil || named.Obj().Pkg() == nil || f.isStandard(named.Obj().Pkg()) || !f.isKept(named):
		return t.IsNumber() || t.Kind == reflect.String
	}
	doc := f.docOf(named.Obj())
	if deniesSafety.MatchString(doc) {
		return false
	}
	return claimsSafety.MatchString(doc) || claimsSafety.MatchString(f.Readme) && !deniesSafety.MatchString(f.Readme) ||
		holdsLock(f.earlier(named.Obj()).Type(), 3) || !f.isMutable(named)
}

// isReadAtOnce holds unless the documentation says otherwise, or a value stands for a stream, whose readers must take turns.
func (f *finder) isReadAtOnce(t *Type) bool {
	named := reach.Named(t.typ)
	if named == nil || named.Obj().Pkg() == nil || f.isStandard(named.Obj().Pkg()) || !f.isKept(named) {
		return false
	}
	fields, isStruct := f.oldUnderlying(named).(*types.Struct)
	isStream := func(v *types.Var) bool { return strings.Contains(spell(v.Type()), "io⟧.") }
	return isStruct && !slices.ContainsFunc(slices.Collect(fields.Fields()), isStream) && !deniesSafety.MatchString(f.docOf(named.Obj())) && !deniesSafety.MatchString(f.Readme)
}

// onlyReads reports whether neither the old version of a method, nor any method that it calls, writes through its receiver.
func (f *finder) onlyReads(key string, seen map[string]bool) bool {
	decls := f.OldGraph.Decls[key]
	if len(decls) == 0 {
		decls = f.Graph.Decls[key]
	}
	seen[key] = true
	for _, d := range decls {
		if WritesReceiver(d) {
			return false
		}
		for _, obj := range d.Mentions() {
			if _, isFunc := obj.(*types.Func); isFunc && !seen[reach.Key(obj)] && !f.onlyReads(reach.Key(obj), seen) {
				return false
			}
		}
	}
	return true
}

func holdsLock(t types.Type, depth int) bool {
	if named := reach.Named(t); named != nil {
		if pkg := named.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), "sync") {
			return true
		}
		t = named.Underlying()
	}
	switch t := t.(type) {
	case *types.Struct:
		return depth > 0 && slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return holdsLock(v.Type(), depth-1) })
	case *types.Chan:
		return true
	case interface{ Elem() types.Type }:
		return depth > 0 && holdsLock(t.Elem(), depth-1)
	}
	return false
}

// isMutable reports whether a method of a type's old version writes through its receiver.
func (f *finder) isMutable(named *types.Named) bool {
	old := reach.Named(f.earlier(named.Obj()).Type())
	for method := range old.Methods() {
		decls := f.OldGraph.Decls[reach.Key(method)]
		if len(decls) == 0 {
			decls = f.Graph.Decls[reach.Key(method)]
		}
		if slices.ContainsFunc(decls, WritesReceiver) {
			return true
		}
	}
	return false
}

// WritesReceiver reports whether a method assigns to a part of its receiver, or takes the address of one.
func WritesReceiver(d reach.Decl) bool {
	fn, _ := d.Node().(*ast.FuncDecl)
	if fn == nil || fn.Recv == nil || len(fn.Recv.List[0].Names) == 0 {
		return false
	}
	pkg := d.File.Package
	for _, use := range pkg.Uses(pkg.Info.Defs[fn.Recv.List[0].Names[0]]) {
		for part := use.Parent(); isPartOf(part.Node()); part = part.Parent() {
			if source.Assigned(part) || pkg.Addressed(part) || pkg.Calls(part.Parent().Node(), "delete", "clear") {
				return true
			}
		}
	}
	return false
}

func isPartOf(n ast.Node) bool {
	switch n.(type) {
	case *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr, *ast.ParenExpr:
		return true
	}
	return false
}

// allowsNil reports whether the old version of a function compares a parameter with nil. A receiver is parameter 0.
func (f *finder) allowsNil(key string, index int) bool {
	decls := f.OldGraph.Decls[key]
	if len(decls) == 0 {
		decls = f.Graph.Decls[key]
	}
	for _, d := range decls {
		fn, ok := d.Objects()[0].(*types.Func)
		if !ok {
			continue
		}
		params := slices.Collect(fn.Signature().Params().Variables())
		if receiver := fn.Signature().Recv(); receiver != nil {
			params = slices.Insert(params, 0, receiver)
		}
		pkg := d.File.Package
		for _, use := range pkg.Uses(params[min(index, len(params)-1)]) {
			if test, ok := use.Parent().Node().(*ast.BinaryExpr); ok && (test.Op == token.EQL || test.Op == token.NEQ) && pkg.Info.Types[test.Y].IsNil() {
				return true
			}
		}
	}
	return false
}
