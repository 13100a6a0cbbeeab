package containers

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
)

// A term is what one statement of a block adds to a container.
type term struct {
	statement inspector.Cursor // the outermost loop, or the fill itself
	bounds    []bound          // to be multiplied
	each      int
	// certain means that it adds something whenever its bounds are positive.
	certain bool
	// mayFallShort means that its bound is a mere number, which the loop may
	// never reach: a count from a corrupt file must not be allocated at once.
	mayFallShort bool
}

// termOf returns the term that f belongs to.
func (box *container) termOf(f fill) (term, error) {
	loops := slices.DeleteFunc(source.LoopsAround(f.statement), func(loop inspector.Cursor) bool {
		return loop.Contains(box.origin.statement)
	})
	t := term{statement: f.statement, each: max(f.count, 1), certain: true}
	if f.spread != nil {
		if !effects.IsSimple(box.Package, f.spread) {
			return t, fmt.Errorf("the length of %s is not known beforehand", source.Brief(f.spread))
		}
		t.bounds = append(t.bounds, lengthOf(box.Source(f.spread), f.spread))
	}
	for _, loop := range loops {
		b, err := boundOf(box.File, loop)
		if err != nil {
			return t, err
		}
		if slices.ContainsFunc(t.bounds, func(inner bound) bool { return !inner.steadyFrom(box.File, loop.Node().Pos()) }) || len(t.bounds) > 0 && !b.isLength {
			return t, errors.New("the number of elements differs from turn to turn")
		}
		e := source.ExitsOf(loop)
		if len(e.Breaks)+len(e.Jumps) > 0 || !b.isLength && len(e.Returns) > 0 {
			return t, errors.New("the loop may stop long before its bound")
		}
		skips := slices.ContainsFunc(e.Continues, func(c inspector.Cursor) bool { return c.Node().Pos() < f.statement.Node().Pos() })
		direct := t.statement.Parent().Node() == ast.Node(source.LoopBody(loop))
		t.certain = t.certain && !skips && (direct || t.statement == f.statement && len(e.Continues) == 0 && box.alwaysFills(source.LoopBody(loop)))
		t.mayFallShort = !b.isLength && (!t.certain || effects.May(box.Package, effects.Overrun, source.LoopBody(loop)))
		t.statement, t.bounds = source.WithLabel(loop), slices.Insert(t.bounds, 0, b)
	}
	if len(t.bounds) > 1 && !t.certain {
		return t, errors.New("the product of the bounds may be far more room than is needed, or than there is")
	}
	if len(loops) > 0 && f.spread == nil {
		t.each = 0
		for _, other := range box.fills {
			if other.statement.Parent() == f.statement.Parent() {
				t.each += other.count
			}
		}
	}
	return t, nil
}

func (box *container) alwaysFills(stmt ast.Stmt) bool {
	return source.OnEveryPath(stmt, func(s ast.Stmt) bool {
		return slices.ContainsFunc(box.fills, func(f fill) bool { return f.statement.Node() == s && f.spread == nil })
	})
}

// A reservation is the size to give a container, and where.
type reservation struct {
	*container
	hot   term
	terms []term           // hot among them
	at    inspector.Cursor // the first statement that uses the container
}

// reserve plans for the fill at c, and for others in the same block whose size
// is known by then. Capacity is only a hint, so those that are not can be left.
func (box *container) reserve(c inspector.Cursor) (*reservation, error) {
	i := slices.IndexFunc(box.fills, func(f fill) bool { return f.statement == c })
	hot, err := box.termOf(box.fills[i])
	if err != nil {
		return nil, err
	}
	if hot.mayFallShort && (!box.Allows("go1.21") || !box.Predeclared(hot.statement.Node().Pos(), "min", "max")) {
		return nil, errors.New("the loop may stop long before its bound")
	}
	if source.HasGoto(c) || box.v == nil && box.sharedIn(hot.statement) {
		return nil, fmt.Errorf("a goto, or other code that sees %s, comes between its making and its filling", source.Brief(box.target))
	}
	if !source.InList(hot.statement) || !box.Predeclared(hot.statement.Node().Pos(), "make", "len") {
		return nil, errors.New("there is no place to reserve the room")
	}
	res := &reservation{container: box, hot: hot, at: hot.statement}
	if box.v != nil {
		for _, use := range slices.Backward(box.Package.Uses(box.v)) {
			if pos := use.Node().Pos(); box.origin.statement.Node().Pos() < pos && pos < res.at.Node().Pos() && !box.isOrigin(use) {
				if res.at = source.SiblingAround(use, hot.statement); !res.at.Valid() {
					return nil, fmt.Errorf("%s is already in use on line %d", box.v.Name(), box.Line(pos))
				}
			}
		}
	}
	steady := func(t term) bool {
		return !slices.ContainsFunc(t.bounds, func(b bound) bool { return !b.steadyFrom(box.File, res.at.Node().Pos()) })
	}
	if res.at != hot.statement && !steady(hot) {
		return nil, fmt.Errorf("the size is not yet known where %s is first used", source.Brief(box.target))
	}
	for _, f := range box.fills {
		t, err := box.termOf(f)
		switch {
		case f.statement == c:
			res.terms = append(res.terms, hot)
		case err != nil || t.statement == hot.statement || t.statement.Parent() != hot.statement.Parent() || !res.isLength():
		case slices.ContainsFunc(res.terms, func(counted term) bool { return counted.statement == t.statement }):
		case t.certain && (steady(t) || t.statement == res.at && len(t.bounds) == 1 && t.bounds[0].isLength && t.bounds[0].unnamed == nil):
			res.terms = append(res.terms, t)
		}
	}
	if from := box.origin; from.elements > 0 && (!res.isLength() || from.statement.Parent() != res.at.Parent() || !res.knownAtOrigin()) {
		return nil, fmt.Errorf("the size is not yet known where %s is made", source.Brief(box.target))
	}
	if len(res.terms) == 1 && len(hot.bounds) == 0 {
		return nil, errors.New("it is not filled by a loop in this function")
	}
	return res, nil
}

func (box *container) isOrigin(use inspector.Cursor) bool {
	return box.origin.value != nil && box.origin.statement.Contains(use)
}

func (res *reservation) isLength() bool {
	return len(res.hot.bounds) == 0 || res.hot.bounds[0].isLength
}

// nameRange gives a variable to the call that the loop ranges over, if need be.
func (res *reservation) nameRange(r *refactor.Rewrite) {
	if len(res.hot.bounds) == 0 || res.hot.bounds[0].unnamed == nil {
		return
	}
	b, wanted := &res.hot.bounds[0], []string{"items"}
	loop := source.Within[*ast.RangeStmt](res.hot.statement)[0].Node().(*ast.RangeStmt)
	if id, ok := loop.Value.(*ast.Ident); ok && len(id.Name) > 2 && !strings.HasSuffix(id.Name, "s") && !strings.HasSuffix(id.Name, "y") {
		wanted = slices.Insert(wanted, 0, id.Name+"s")
	}
	if call, ok := b.unnamed.(*ast.CallExpr); ok && refactor.Meaningful(source.CalledName(call)) && strings.HasSuffix(source.CalledName(call), "s") {
		wanted = slices.Insert(wanted, len(wanted)-1, refactor.Unexported(source.CalledName(call)))
	}
	name, over := r.Name(res.at, nil, wanted...), b.unnamed
	r.InsertBefore(res.at.Node(), name+" := "+r.Source(over))
	r.Replace(over, name)
	*b = lengthOf(name)
	b.unnamed = over
}

// size returns the capacity, and the condition under which it is positive.
func (res *reservation) size() (text, positive string) {
	var products []string
	fixed := res.origin.elements
	for _, t := range res.terms {
		var factors []string
		for _, b := range t.bounds {
			factors = append(factors, b.factor(res.Package, t.each > 1 || t.mayFallShort || res.origin.elements > 0))
		}
		if t.mayFallShort {
			factors[0] = "min(" + factors[0] + ", 1<<16)"
		}
		switch {
		case len(factors) == 0:
			fixed += t.each
		case t.each > 1:
			products = append(products, strconv.Itoa(t.each)+"*"+strings.Join(factors, "*"))
		default:
			products = append(products, strings.Join(factors, "*"))
		}
	}
	if fixed > 0 {
		return strings.Join(append(products, strconv.Itoa(fixed)), "+"), ""
	}
	if text = strings.Join(products, "+"); len(res.terms) == 1 && len(res.hot.bounds) == 1 {
		return text, res.hot.bounds[0].positive
	}
	return text, text + " > 0"
}

// write reserves the room. With keepEmpty, a container that stays empty is
// left as its origin made it.
func (res *reservation) write(r *refactor.Rewrite, keepEmpty bool) {
	res.nameRange(r)
	size, positive := res.size()
	if res.origin.elements > 0 {
		literal := res.origin.value.(*ast.CompositeLit)
		r.Replace(literal, res.makeText(size))
		r.InsertAfter(res.origin.statement.Node(), fmt.Sprintf("%[1]s = append(%[1]s, %[2]s)", res.v.Name(), res.Between(literal.Lbrace+1, literal.Rbrace)))
		return
	}
	if !res.isLength() && positive != "" && !keepEmpty {
		if keepEmpty = !r.Allows("go1.21") || !r.Predeclared(res.at.Node().Pos(), "max"); !keepEmpty {
			size = "max(" + size + ", 0)"
		}
	}
	made, target, from := res.makeText(size), res.Source(res.target), res.origin.statement
	sameBlock := from.Parent() == res.at.Parent()
	switch {
	case keepEmpty && positive != "":
		r.InsertBefore(res.at.Node(), fmt.Sprintf("if %s {\n%s = %s\n}", positive, target, made))
	case sameBlock && res.knownAtOrigin() && res.origin.value != nil:
		r.Replace(res.origin.value, made)
	case sameBlock && res.knownAtOrigin() && res.origin.movable:
		r.Replace(from.Node(), target+" := "+made)
	case sameBlock && res.origin.movable && types.Identical(res.v.Type(), res.madeType()):
		r.InsertBefore(res.at.Node(), r.Cut(from.Node())+target+" := "+made)
	default:
		r.InsertBefore(res.at.Node(), target+" = "+made)
	}
}

func (res *reservation) madeType() types.Type {
	if res.origin.value == nil {
		return res.v.Type()
	}
	return res.Package.Info.TypeOf(res.origin.value)
}

// knownAtOrigin reports whether the size can be taken where the container is made.
func (res *reservation) knownAtOrigin() bool {
	from := res.origin.statement
	for stmt, _ := from.NextSibling(); stmt != res.at; stmt, _ = stmt.NextSibling() {
		if !effects.OnlyDeclares(res.Package, stmt.Node()) {
			return false
		}
	}
	if !effects.IsSimple(res.Package, from.Node()) {
		return false
	}
	for _, t := range res.terms {
		if slices.ContainsFunc(t.bounds, func(b bound) bool { return b.unnamed != nil || !b.sameAt(res.File, from.Node().Pos()) }) {
			return false
		}
	}
	return true
}

func (res *reservation) remedy() string {
	size := "as many elements as the loop has iterations"
	if len(res.hot.bounds) == 0 || res.hot.bounds[0].unnamed == nil {
		size, _ = res.size()
		size += " elements"
	}
	remedy := fmt.Sprintf("Make %s with room for %s", source.Brief(res.target), size)
	if !res.hot.certain {
		remedy += ", if most iterations add one"
	}
	return remedy + "."
}
