package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// A pooling replaces a constructor by a function that tries a pool first. The
// Put is deferred at once, so it runs after any Close that is deferred later.
type pooling struct {
	*source.File
	c    inspector.Cursor
	call *ast.CallExpr
	resettable
}

// checkDeferrable makes sure that a Put can be deferred at c.
func checkDeferrable(file *source.File, c inspector.Cursor) error {
	if _, inFunction := source.Function(c); !inFunction || len(source.LoopsAround(c)) > 0 || source.HasGoto(c) {
		return errors.New("in a loop, a deferred Put would hold every buffer until the function returns")
	}
	if !file.KeepsPredeclared(c, "nil", "error", "new", "byte") {
		return errors.New("a predeclared name has another meaning here")
	}
	return nil
}

// isPackageConstant reports whether e is a constant that means the same outside its function.
func isPackageConstant(file *source.File, c inspector.Cursor, e ast.Expr) bool {
	return file.Package.Info.Types[e].Value != nil && file.MeansSameAt(e, source.TopLevel(c).Node().Pos())
}

func (p *pooling) plan() ([]rule.Fix, error) {
	fixes, err := p.planReuse()
	if sized, ok := p.planSized(); ok {
		return append(fixes, sized...), nil
	}
	return fixes, err
}

func (p *pooling) planReuse() ([]rule.Fix, error) {
	pkg := p.Package
	if loops := source.LoopsAround(p.c); len(loops) > 0 {
		return p.planReset(loops[len(loops)-1])
	}
	if err := checkDeferrable(p.File, p.c); err != nil {
		return nil, err
	}
	if err := p.checkSetting(); err != nil {
		return nil, err
	}
	if err := flow.Confined(p.File, p.c).Value(p.c); err != nil {
		return nil, err
	}
	description := fmt.Sprintf("take the %s.%s from a pool", p.pooledLibrary(), p.kind)
	v, held := pkg.HolderOf(p.c)
	statement := p.c.Parent()
	if assign, ok := statement.Node().(*ast.AssignStmt); held && ok && len(assign.Rhs) == 1 && source.InList(statement) && p.library != "encoding/csv" && !p.mayBeBuffered() {
		last, err := p.afterErrorCheck(statement)
		if err != nil {
			return nil, err
		}
		return rule.OneFix(description, func(r *refactor.Rewrite) {
			get, pool := p.declare(r)
			r.Replace(p.call, get+"("+p.Source(p.call.Args[0])+")")
			r.InsertAfter(last, fmt.Sprintf("defer %s.Put(%s)", pool, v.Name()))
		}), nil
	}
	statement, ok := effects.StatementBefore(pkg, p.c)
	if !ok || source.Is[*types.Tuple](pkg.Info.TypeOf(p.call)) || p.mayBeBuffered() && (!effects.IsSimple(pkg, p.call.Args[0]) || !types.IsInterface(pkg.Info.TypeOf(p.call.Args[0])) || !p.Allows("go1.10")) {
		return nil, errors.New("the value has no variable of its own, or may be the caller's own buffer")
	}
	return rule.OneFix(description, func(r *refactor.Rewrite) { p.writeBefore(r, statement) }), nil
}

// checkSetting makes sure that a level or a size is the same on every call.
func (p *pooling) checkSetting() error {
	if len(p.call.Args) > 1 && !isPackageConstant(p.File, p.c, p.call.Args[1]) {
		return errors.New("the level or size is not a constant, and Reset keeps the old one")
	}
	return nil
}

// hasValidLevel is for a compressor's constructor, which then cannot fail.
func (p *pooling) hasValidLevel() bool {
	const lowest, highest = -2, 9
	level, _ := p.Package.ConstantInt(p.call.Args[len(p.call.Args)-1])
	return lowest <= level && level <= highest
}

func (p *pooling) pooledLibrary() string {
	if p.library == "encoding/csv" {
		return "bufio"
	}
	return path.Base(p.library)
}

// mayBeBuffered reports whether bufio's constructor may return its argument.
func (p *pooling) mayBeBuffered() bool {
	t := p.Package.Info.TypeOf(p.call.Args[0])
	buffered := p.Package.Info.TypeOf(p.call)
	if p.library == "encoding/csv" {
		return types.IsInterface(t) && !source.HasMethods(t, "Close", "Header", "Seek") || strings.HasPrefix(t.String(), "*bufio.")
	}
	return p.library == "bufio" && types.AssignableTo(buffered, t)
}

// afterErrorCheck returns the statement after which the value is known not to be nil.
func (p *pooling) afterErrorCheck(statement inspector.Cursor) (ast.Node, error) {
	assign := statement.Node().(*ast.AssignStmt)
	if len(assign.Lhs) == 1 {
		return assign, nil
	}
	if next, ok := statement.NextSibling(); ok {
		guard, isIf := next.Node().(*ast.IfStmt)
		if isIf && guard.Init == nil && p.Package.ComparesWithNil(guard.Cond, p.Package.Var(assign.Lhs[1]), token.NEQ) && p.Package.Leaves(guard.Body) && guard.Else == nil {
			return guard, nil
		}
	}
	if p.kind == "Writer" && p.hasValidLevel() {
		return assign, nil
	}
	return nil, errors.New("the error is not checked at once, so nil might go into the pool")
}

// writeBefore takes the value in statements of its own, ahead of the one that uses it.
func (p *pooling) writeBefore(r *refactor.Rewrite, statement inspector.Cursor) {
	get, pool := p.declare(r)
	initial := "z" + strings.ToLower(p.kind[:1])
	if p.pooledLibrary() == "bufio" {
		initial = "b" + initial[1:]
	}
	v, held := p.Package.HolderOf(p.c)
	replacesHolder := held && p.library == "bufio" && p.c.Parent() == statement && len(statement.Node().(*ast.AssignStmt).Lhs) == 1 && !source.Shadows(p.call, v)
	var name string
	if replacesHolder {
		name = v.Name()
	} else {
		name = r.Name(p.c, nil, initial, "pooled")
	}
	from := p.call.Args[0]
	text := fmt.Sprintf("%s := %s(%s)\ndefer %s.Put(%[1]s)", name, get, p.Source(from), pool)
	if p.mayBeBuffered() {
		size, ok := "4096", r.Name(p.c, nil, "ok", "buffered")
		if len(p.call.Args) > 1 {
			size = p.Source(p.call.Args[1])
		}
		text = fmt.Sprintf("%[1]s, %[2]s := %[3]s.(*%[4]s)\nif !%[2]s || %[1]s.Size() < %[5]s {\n%[6]s\n}",
			name, ok, p.Operand(from), r.Qualify(p.call.Pos(), "bufio", p.kind), size, strings.Replace(text, ":=", "=", 1))
	}
	switch {
	case replacesHolder:
		r.Replace(statement.Node(), text)
		return
	case p.library == "encoding/csv":
		r.Replace(from, name)
	default:
		r.Replace(p.call, name)
	}
	r.InsertBefore(statement.Node(), text)
}

const poolWithGetter = `var %[1]s %[2]s

// %[3]s is %[4]s, but reuses one from %[1]s.
func %[3]s(%[5]s %[6]s) %[7]s {
	if old, ok := %[1]s.Get().(%[8]s); ok {
		%[9]s
	}
	return %[4]s(%[10]s)
}
`

// declare adds the pool and the function that takes from it, and returns their names.
func (p *pooling) declare(r *refactor.Rewrite) (get, pool string) {
	q, library := r.Qualifier(p.c), p.library
	constructor, kind := source.LastName(p.Package.Callee(p.call)), refactor.UpperFirst(p.pooledLibrary())+p.kind
	if library == "encoding/csv" {
		library = "bufio"
	}
	stream := strings.ToLower(p.kind[:1])
	args, fallible := stream, source.Is[*types.Tuple](p.Package.Info.TypeOf(p.call))
	if len(p.call.Args) > 1 {
		args += ", " + p.Source(p.call.Args[1])
	}
	var pooled, reset string
	if p.kind == "Reader" && (library == "compress/zlib" || library == "compress/flate") {
		pooled, reset = q("io", "ReadCloser"), fmt.Sprintf("old.(%s).Reset(r, nil)", q(library, "Resetter"))
	} else {
		pooled, reset = "*"+q(library, p.kind), "old.Reset("+stream+")"
	}
	results, reuse := pooled, reset+"\nreturn old"
	if fallible {
		if results, reuse = "("+pooled+", error)", reuse+", nil"; p.kind == "Reader" {
			reuse = fmt.Sprintf("if err := %s; err != nil {\nreturn nil, err\n}\nreturn old, nil", reset)
		}
	}
	names := declarePool(r, p.c, refactor.Unexported(kind)+"Pool", p.kind+"Pool", []string{"pooled"}, func(names []string) string {
		return fmt.Sprintf(poolWithGetter, names[0], q("sync", "Pool"), names[1], q(library, constructor), stream, q("io", p.kind), results, pooled, reuse, args)
	})
	return names[1], names[0]
}

// declarePool adds a pool and functions that are named after it, unless an
// earlier rewrite has added the same to the file. It returns their names.
func declarePool(r *refactor.Rewrite, at inspector.Cursor, usual, suffix string, verbs []string, text func(names []string) string) []string {
	namesFor := func(pool string, free func(string) string) []string {
		names := []string{pool}
		for _, verb := range verbs {
			names = append(names, free(verb+refactor.UpperFirst(strings.Replace(pool, "Pool", "", 1))))
		}
		return names
	}
	names := namesFor(usual, func(name string) string { return name })
	if strings.Contains(refactor.Squeezed(string(r.Text)), refactor.Squeezed(text(names))) &&
		!slices.ContainsFunc(names, func(name string) bool { return source.IsLocal(r.Lookup(name, at.Node().Pos())) }) {
		return names
	}
	names = namesFor(r.Name(at, nil, append([]string{usual}, refactor.FunctionNames(at, suffix)...)...), func(name string) string { return r.Name(at, nil, name) })
	r.InsertBefore(source.TopLevel(at).Node(), text(names))
	return names
}

const bufferPool = `var %[1]s %[2]s

// %[3]s returns an empty buffer, for %[4]s to take back.
func %[3]s() *%[5]s {
	if b, ok := %[1]s.Get().(*%[5]s); ok {
		return b
	}
	return new(%[5]s)
}

func %[4]s(b *%[5]s) {
	// A huge buffer would keep its memory for as long as the pool is in use.
	if b.Cap() <= 1<<20 {
		b.Reset()
		%[1]s.Put(b)
	}
}
`

// declaringStatement returns a buffer's own declaration, or else a var block that it can be moved below.
func declaringStatement(b *textbuf.Local) (inspector.Cursor, error) {
	if b.Statement.Valid() {
		return b.Statement, nil
	}
	def, _ := b.Package.Def(b.V)
	spec, isSpec := def.Parent().Node().(*ast.ValueSpec)
	if capacity, _ := b.Capacity(); isSpec && len(spec.Names) == 1 && capacity == nil {
		block := def.Parent().Parent().Parent()
		if source.InList(block) && !b.Package.AnyUse(b.V, block.Contains) {
			return block, nil
		}
	}
	return inspector.Cursor{}, fmt.Errorf("%s is declared together with other code", b.V.Name())
}

func planBufferPool(b *textbuf.Local) ([]rule.Fix, error) {
	pkg, uses := b.Package, b.Package.Uses(b.V)
	statement, err := declaringStatement(b)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkDeferrable(b.File, statement), flow.Confined(b.File, statement).Value(uses...)); err != nil {
		return nil, err
	}
	if n, _ := b.Capacity(); n != nil && source.Shadows(n, b.V) {
		return nil, fmt.Errorf("the capacity is that of another %s", b.V.Name())
	}
	byValue := !source.Is[*types.Pointer](b.V.Type())
	if slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		return source.Assigned(use) || !flow.RunsInTime(statement, statement, use) || pkg.Addressed(use) != byValue
	}) {
		return nil, fmt.Errorf("%s is copied or replaced, or a closure may outlive the call", b.V.Name())
	}
	return rule.OneFix("take "+b.V.Name()+" from a pool", func(r *refactor.Rewrite) {
		q := r.Qualifier(statement)
		names := declarePool(r, statement, "bufferPool", "BufferPool", []string{"get", "put"}, func(names []string) string {
			return fmt.Sprintf(bufferPool, names[0], q("sync", "Pool"), names[1], names[2], q("bytes", "Buffer"))
		})
		text := fmt.Sprintf("%s := %s()\ndefer %s(%[1]s)", b.V.Name(), names[1], names[2])
		if b.Statement.Valid() {
			r.Replace(statement.Node(), text+b.Grow())
		} else {
			r.DeleteDeclaration(b.V)
			r.InsertAfter(statement.Node(), text)
		}
		for _, use := range uses {
			if use.ParentEdgeKind() == edge.UnaryExpr_X {
				r.Replace(use.Parent().Node(), b.V.Name())
			}
		}
	}), nil
}

func planScratchPool(file *source.File, c inspector.Cursor, v *types.Var) ([]rule.Fix, error) {
	size := c.Node().(*ast.CallExpr).Args[1]
	d, _ := file.Package.DeclarationOf(v)
	if err := checkDeferrable(file, c); err != nil {
		return nil, err
	}
	if !types.Identical(v.Type(), source.ByteSlice) {
		return nil, fmt.Errorf("%s has a type of its own", v.Name())
	}
	if !d.Statement.Valid() || !isPackageConstant(file, c, size) || file.Package.AnyUse(v, func(use inspector.Cursor) bool {
		return !flow.RunsInTime(c, c, use)
	}) {
		return nil, errors.New("the size is a local constant, or a closure may outlive the call")
	}
	return rule.OneFix("take "+v.Name()+" from a pool", func(r *refactor.Rewrite) {
		array, name := "["+file.Source(size)+"]byte", r.Name(c, nil, v.Name()+"Array")
		pool := r.Name(c, nil, refactor.FunctionNames(c, refactor.UpperFirst(v.Name())+"Pool")...)
		r.InsertBefore(source.TopLevel(c).Node(), fmt.Sprintf("var %s %s\n", pool, r.Qualifier(c)("sync", "Pool")))
		r.Replace(d.Statement.Node(), fmt.Sprintf("%[1]s, _ := %[2]s.Get().(*%[3]s)\nif %[1]s == nil {\n%[1]s = new(%[3]s)\n}\ndefer %[2]s.Put(%[1]s)\n*%[1]s = %[3]s{}\n%[4]s := %[1]s[:]", name, pool, array, v.Name()))
	}), nil
}
