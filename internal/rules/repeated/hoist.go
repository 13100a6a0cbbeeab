package repeated

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// A hoist moves a value from a function to a package-level variable.
type hoist struct {
	rule.Site
	at    inspector.Cursor // the expression that is replaced
	moved ast.Expr         // the part of it that goes to the package level
	// fallible means that at also yields an error, which is known to be nil.
	fallible bool
	what     string // such as "parse the template"
	names    []string

	// initial returns the variable's initialiser; by default, moved itself.
	initial func(r *refactor.Rewrite, moved string) string
	// use returns what replaces at; by default, the variable itself.
	use func(variable string) string
}

func (h hoist) plan() ([]rule.Fix, error) {
	if _, inFunction := source.Function(h.at); !inFunction {
		return nil, errors.New("it is not in a function")
	}
	if err := h.checkConstant(h.moved); err != nil {
		return nil, err
	}
	if err := h.checkOnlyRead(); err != nil {
		return nil, err
	}
	if h.fallible && !canDropError(h.Package, h.at) || h.at.ParentEdgeKind() == edge.ExprStmt_X {
		return nil, errors.New("the results are used in a way that has no rewrite")
	}
	before, err := placeVariable(h.File, source.TopLevel(h.at), h.references(h.moved))
	if err != nil {
		return nil, err
	}
	return rule.OneFix(h.what+" once", func(r *refactor.Rewrite) { h.write(r, before) }), nil
}

// outside returns the objects that e uses and does not itself declare.
func (h hoist) outside(e ast.Node) map[*ast.Ident]types.Object {
	objects := make(map[*ast.Ident]types.Object)
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok {
			if obj := h.Package.Info.Uses[id]; obj != nil && !(obj.Pkg() == h.Package.Types && source.Holds(e, obj.Pos())) {
				objects[id] = obj
			}
		}
	}
	return objects
}

// localValue returns the expression that can stand in for a local name.
func (h hoist) localValue(obj types.Object) (source.Declaration, bool) {
	d, ok := h.Package.DeclarationOf(obj)
	if !ok || !d.Value.Valid() {
		return d, false
	}
	if v, isVar := obj.(*types.Var); isVar {
		immutable := source.BasicKind(v.Type()) != types.Invalid
		canGo := d.Statement.Valid() || h.Package.AnyUse(v, func(use inspector.Cursor) bool { return !h.at.Contains(use) })
		ok = canGo && h.Package.NeverModified(v) && (immutable || len(h.Package.Uses(v)) == 1 && isFuncMap(v.Type()))
	}
	_, nameable := h.conversionTo(obj)
	return d, ok && nameable
}

// conversionTo returns the type that a local's value must be converted to, to
// mean the same without the name: 5/2 is not float64(5)/2.
func (h hoist) conversionTo(obj types.Object) (string, bool) {
	basic, isBasic := obj.Type().(*types.Basic)
	if isBasic && (basic.Kind() == types.String || basic.Info()&types.IsUntyped != 0) || isFuncMap(obj.Type()) {
		return "", true
	}
	return h.TypeName(obj.Type(), source.TopLevel(h.at).Node().Pos())
}

func isFuncMap(t types.Type) bool { return types.Unalias(t).String() == "text/template.FuncMap" }

// checkConstant makes sure that e has the same value on every call.
func (h hoist) checkConstant(e ast.Node) error {
	var err error
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			for id, obj := range h.outside(n) {
				if source.IsLocal(obj) {
					err = fmt.Errorf("a function in it uses the local %s", id.Name)
				}
			}
			return false
		case *ast.CallExpr:
			_, step := templateStep(h.Package, n)
			if n != h.moved && step == "" && !h.Package.IsConversion(n) && h.Package.Info.Types[n].Value == nil {
				err = fmt.Errorf("%s is not a constant", source.Brief(n))
			}
		case *ast.Ident:
			if obj := h.Package.Info.Uses[n]; obj != nil && !h.isConstant(obj) {
				err = fmt.Errorf("%s is not a constant", n.Name)
			}
		}
		return err == nil
	})
	return err
}

func (h hoist) isConstant(obj types.Object) bool {
	v, isVar := obj.(*types.Var)
	if isVar && v.IsField() || !isVar && !source.IsLocal(obj) {
		return obj != types.Universe.Lookup("iota")
	}
	d, ok := h.localValue(obj)
	return ok && h.checkConstant(d.Value.Node()) == nil
}

// references returns the package-level objects that e will use once moved.
func (h hoist) references(e ast.Node) []types.Object {
	var objects []types.Object
	for _, obj := range h.outside(e) {
		if d, ok := h.localValue(obj); ok && source.IsLocal(obj) {
			objects = append(objects, h.references(d.Value.Node())...)
		} else {
			objects = append(objects, obj)
		}
	}
	return objects
}

func (h hoist) checkOnlyRead() error {
	if h.use != nil {
		return nil
	}
	return flow.ReadOnly(h.File, h.moved).Value(h.at)
}

// movedText returns e with the values of its local names in their place. It
// removes the declarations that have no other use, and returns their comments.
func (h hoist) movedText(r *refactor.Rewrite, e ast.Node) (text, comments string) {
	objects := h.outside(e)
	from := e.Pos()
	var removed []types.Object
	for n := range ast.Preorder(e) {
		id, _ := n.(*ast.Ident)
		obj := objects[id]
		if obj == nil || !source.IsLocal(obj) {
			continue
		}
		d, _ := h.localValue(obj)
		value, inner := "", ""
		onlyHere := !h.Package.AnyUse(obj, func(use inspector.Cursor) bool { return !source.Holds(e, use.Node().Pos()) })
		if onlyHere && d.Statement.Valid() && !slices.Contains(removed, obj) {
			removed = append(removed, obj)
			value, inner = h.movedText(r, d.Value.Node())
			comments += inner + r.Cut(d.Statement.Node())
		} else {
			value, _ = h.movedText(refactor.New(h.File), d.Value.Node())
		}
		_, compound := d.Value.Node().(*ast.BinaryExpr)
		if conversion, _ := h.conversionTo(obj); conversion != "" || compound && !source.IsString(obj.Type()) {
			value = conversion + "(" + value + ")"
		}
		text, from = text+h.Between(from, id.Pos())+value, id.End()
	}
	return text + h.Between(from, e.End()), comments
}

// holder returns the local variable that only ever holds the value, and the
// statement that declares it, if the new variable can take its place.
func (h hoist) holder() (*types.Var, ast.Node) {
	parent := h.at.Parent()
	var name ast.Node
	switch n := parent.Node().(type) {
	case *ast.AssignStmt:
		if len(n.Rhs) == 1 && source.InList(parent) {
			name = n.Lhs[0]
		}
	case *ast.ValueSpec:
		if d, _ := h.Package.DeclarationOf(h.Package.Info.Defs[n.Names[0]]); d.Statement.Valid() && n.Type == nil {
			name, parent = n.Names[0], d.Statement
		}
	}
	v := h.Package.Var(name)
	if h.use != nil || v == nil || v.Pos() != name.Pos() || v.Name() == "_" || !h.Package.NeverModified(v) {
		return nil, nil
	}
	return v, parent.Node()
}

func (h hoist) write(r *refactor.Rewrite, before ast.Node) {
	value, comments := h.movedText(r, h.moved)
	if h.initial != nil {
		value = h.initial(r, value)
	}
	holder, statement := h.holder()
	name := ""
	if statement == nil || !r.HasComment(statement) { // which needs a declaration to stand on
		name = h.existingVariable(value, before)
	}
	if name == "" || comments != "" {
		name = r.Name(h.at, holder, h.wantedNames(holder)...)
	} else {
		before = nil
	}
	if holder != nil {
		for _, use := range h.Package.Uses(holder) {
			r.Replace(use.Node(), name)
		}
		instead := ""
		if h.fallible {
			instead = settleError(r, h.at.Parent())
		}
		if instead == "" {
			comments += r.Cut(statement)
		} else {
			r.Replace(statement, instead)
		}
	} else {
		replacement := name
		if h.use != nil {
			replacement = h.use(name)
		}
		if h.fallible {
			dropError(r, h.at, replacement)
		} else {
			r.Replace(h.at.Node(), replacement)
		}
	}
	if before != nil {
		r.InsertBefore(before, fmt.Sprintf("%svar %s = %s\n", comments, name, value))
	}
}

// wantedNames prefers the local variable's own name, if it can stand alone.
func (h hoist) wantedNames(holder *types.Var) []string {
	const longEnough = 6
	if holder == nil || !refactor.Meaningful(holder.Name()) {
		return h.names
	}
	names := refactor.FunctionNames(h.at, refactor.UpperFirst(holder.Name()))
	if name := refactor.Unexported(holder.Name()); len(name) >= longEnough || name != strings.ToLower(name) {
		names = slices.Insert(names, 0, name)
	}
	return names
}

// existingVariable returns the name of an earlier variable that has the same
// value and is only read, or "".
func (h hoist) existingVariable(value string, before ast.Node) string {
	for c := range h.Cursor.Preorder((*ast.ValueSpec)(nil)) {
		spec := c.Node().(*ast.ValueSpec)
		v := h.Package.Var(spec.Names[0])
		if v == nil || source.IsLocal(v) || spec.End() > before.Pos() || len(spec.Values) != 1 || spec.Type != nil || h.Source(spec.Values[0]) != value {
			continue
		}
		visible := !slices.ContainsFunc(slices.Collect(source.TopLevel(h.at).Preorder((*ast.Ident)(nil))), func(id inspector.Cursor) bool {
			return h.Lookup(v.Name(), id.Node().Pos()) != v
		})
		if visible && h.Package.NeverModified(v) && !h.Package.NamedElsewhere(v) && flow.ReadOnly(h.File, spec.Values[0]).Variable(v) == nil {
			return v.Name()
		}
	}
	return ""
}

// placeVariable returns the declaration before which a new variable can stand,
// if user is to use it and its initialiser refers to references.
//
// Go initialises variables in the order of their declarations, but postpones
// one until those that it visibly depends on are ready. A dependency through
// an interface is not visible, and postponing reorders side effects. So the
// new variable goes before any initialiser that may run user.
func placeVariable(file *source.File, user inspector.Cursor, references []types.Object) (ast.Node, error) {
	pkg := file.Package
	own := effects.ReachOf(pkg, references...)
	if own.Has(user) {
		return nil, errors.New("the value refers to the function that builds it, which would be an initialisation cycle")
	}
	earlier := initialisersBefore(pkg, user)
	for i, initialiser := range earlier {
		reach := effects.ReachOf(pkg, pkg.Info.Defs[initialiser.Node().(*ast.ValueSpec).Names[0]])
		visible := reach.Has(user)
		if !visible && !reach.ThroughInterfaces().Has(user) {
			continue
		}
		other := pkg.FileAt(initialiser.Node().Pos())
		switch {
		case other == file && !own.HasVariable:
			return source.TopLevel(initialiser).Node(), nil
		case !visible || i < len(earlier)-1:
			return nil, fmt.Errorf("the initialiser at %s:%d may run the function before a new variable has its value",
				filepath.Base(other.Path), other.Line(initialiser.Node().Pos()))
		}
	}
	return user.Node(), nil
}

// initialisersBefore returns the package-level variables that are declared
// before end and call a function for their value.
func initialisersBefore(pkg *source.Package, end inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	for _, file := range pkg.Files {
		for decl := range file.Cursor.Children() {
			if decl == end {
				return found
			}
			if gen, ok := decl.Node().(*ast.GenDecl); !ok || gen.Tok != token.VAR {
				continue
			}
			for spec := range decl.Children() {
				if slices.ContainsFunc(source.Within[*ast.CallExpr](spec), func(call inspector.Cursor) bool {
					return pkg.IsFunctionCall(call.Node()) && !pkg.Calls(call.Node(), "errors.New", "regexp.MustCompile")
				}) {
					found = append(found, spec)
				}
			}
		}
	}
	return found
}
