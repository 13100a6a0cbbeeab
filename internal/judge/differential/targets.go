package differential

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/result"
)

// A target is a function to compare.
type target struct {
	*callable
	name string
	book *cookbook
	// vouchers are its callers, if it is private and they were all edited with
	// it. Its contract may then have changed, and theirs is what counts.
	vouchers []*target
	outcome  error // cannotCompare, or nil once it has been compared
	found    *result.Counterexample
	cases    []driver.Case
	duets    []duet
}

// MostFunctions is how many are compared in one change.
const MostFunctions = 200

const mostClimb = 5 // how far up the callers to look

// choose adds the function at decl as a target or, if it cannot be one, its
// callers. It returns the targets that stand for it, or why there are none.
func (c *comparison) choose(pkg *source.Package, decl inspector.Cursor, climb int) ([]*target, error) {
	if known, ok := c.chosen[decl]; ok {
		return known.targets, known.err
	}
	c.chosen[decl] = choice{err: errors.New("it is only called by itself")}
	targets, err := c.chooseAnew(pkg, decl, climb)
	c.chosen[decl] = choice{targets, err}
	return targets, err
}

type choice struct {
	targets []*target
	err     error
}

func (c *comparison) chooseAnew(pkg *source.Package, decl inspector.Cursor, climb int) ([]*target, error) {
	own, why := c.asTarget(pkg, decl)
	var targets []*target
	if own != nil {
		targets = append(targets, own)
	}
	callers := c.callers(pkg, decl)
	onlyEditedCallers := own != nil && !own.fn.Exported() && len(callers) > 0 && !pkg.NamedInTests(own.fn.Name()) &&
		!slices.ContainsFunc(callers, func(caller user) bool { return !c.isEdited(caller.pkg, caller.decl) })
	// Where a struct has changed, a function shows only a part of what it does with it.
	partial := own != nil && c.holdsReshaped(own.fn.Signature())
	if _, unsafe := errors.AsType[unsafeCall](why); unsafe || climb == mostClimb || own != nil && !onlyEditedCallers && !partial {
		return targets, why
	}
	for _, caller := range callers {
		above, err := c.choose(caller.pkg, caller.decl, climb+1)
		if targets = append(targets, above...); len(above) == 0 {
			onlyEditedCallers = false
			if _, unsafe := errors.AsType[unsafeCall](err); unsafe && why != nil {
				why = fmt.Errorf("%w, and as for its caller %s, %w", why, nameOf(caller.decl), err)
			}
		}
	}
	if onlyEditedCallers {
		own.vouchers = targets[1:]
	}
	if len(targets) > 0 {
		return targets, nil
	}
	return nil, why
}

func (c *comparison) asTarget(pkg *source.Package, decl inspector.Cursor) (*target, error) {
	syntax, ok := decl.Node().(*ast.FuncDecl)
	if !ok || syntax.Recv == nil && (syntax.Name.Name == "init" || syntax.Name.Name == "main") || syntax.Name.Name == "_" {
		return nil, errors.New("it cannot be called by name")
	}
	if c.old.load(pkg.Types.Path()) == nil {
		return nil, errors.New("its package is new")
	}
	callable := newCallable(pkg.Info.Defs[syntax.Name].(*types.Func))
	if callable == nil {
		return nil, errors.New("no simple types suit its type parameters")
	}
	book := c.cookbookFor(pkg)
	if err := book.usable(callable); err != nil {
		return nil, err
	}
	if len(c.targets) == MostFunctions {
		c.PastLimit = append(c.PastLimit, source.FunctionName(syntax))
		return nil, fmt.Errorf("at most %d functions are compared", MostFunctions)
	}
	t := &target{callable: callable, name: source.FunctionName(syntax), book: book}
	c.targets = append(c.targets, t)
	return t, nil
}

func nameOf(decl inspector.Cursor) string {
	if fn, ok := decl.Node().(*ast.FuncDecl); ok {
		return source.FunctionName(fn)
	}
	return decl.Node().(*ast.ValueSpec).Names[0].Name
}

// A user is a declaration that refers to another.
type user struct {
	pkg  *source.Package
	decl inspector.Cursor
}

// callers returns the declarations that use what decl declares or, for an init
// function, the variables that it mentions.
func (c *comparison) callers(pkg *source.Package, decl inspector.Cursor) []user {
	objects := declared(pkg, decl)
	if fn, ok := decl.Node().(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == "init" {
		for id := range decl.Preorder((*ast.Ident)(nil)) {
			if v := pkg.Var(id.Node()); v != nil && v.Parent() == pkg.Types.Scope() {
				objects = append(objects, v)
			}
		}
	}
	var users []user
	for _, obj := range objects {
		for _, listed := range c.Affected {
			if listed.ImportPath != pkg.Types.Path() && (!obj.Exported() || !slices.Contains(listed.Imports, pkg.Types.Path())) {
				continue
			}
			other := c.new.load(listed.ImportPath)
			if other == nil {
				continue
			}
			for id := range other.Root.Preorder((*ast.Ident)(nil)) {
				used := other.Info.Uses[id.Node().(*ast.Ident)]
				if used == nil || used.Name() != obj.Name() || source.IsLocal(used) || keyOf(used) != keyOf(obj) && !dispatchesTo(used, obj) {
					continue
				}
				if u := (user{other, declarationAround(id)}); u.decl.Valid() && u.decl != decl && !slices.Contains(users, u) {
					users = append(users, u)
				}
			}
		}
	}
	return users
}

// dispatchesTo reports whether a call of an interface's method may reach obj.
func dispatchesTo(used, obj types.Object) bool {
	abstract, isFunc := used.(*types.Func)
	method, isMethod := obj.(*types.Func)
	return isFunc && isMethod && method.Signature().Recv() != nil && abstract.Signature().Recv() != nil &&
		types.IsInterface(abstract.Signature().Recv().Type()) && shapeOf(abstract) == shapeOf(method)
}
