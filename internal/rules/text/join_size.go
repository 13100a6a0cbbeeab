package text

// This file sizes the buffer of a join. One that grew by itself would allocate more for long parts than Join does.

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
)

// A sizing is a loop like the one that makes the parts, which only adds up their lengths.
type sizing struct {
	*source.File
	loop  *ast.RangeStmt
	texts []ast.Expr // whose lengths count
	fixed int        // an estimate of the rest of a part
}

// planSize returns nil if no part can be long.
func (j *joining) planSize() (*sizing, error) {
	const eachNumber, quotes = 8, 2
	pkg, part := j.Package, j.parts[0]
	if !slices.ContainsFunc(j.parts, func(p joinedPart) bool {
		return slices.ContainsFunc(p.pieces, func(p piece) bool { return p.mayBeLong(pkg) })
	}) {
		return nil, nil
	}
	unknown := errors.New("the length of the parts is not known beforehand, and a buffer that grows allocates more for long ones")
	loops := source.LoopsWithin(part.statement, j.v)
	if len(j.parts) > 1 || len(loops) != 1 || loops[0].Parent() != j.declaring.Parent() || j.join.Node().Pos() < loops[0].Node().End() {
		return nil, unknown
	}
	loop, ok := loops[0].Node().(*ast.RangeStmt)
	if !ok || loop.Tok != token.DEFINE || !effects.IsSimple(pkg, loop.X) || pkg.Mentions(loop.X, j.v) {
		return nil, unknown
	}
	if over := source.CoreType(pkg.Info.TypeOf(loop.X)); !source.Is[*types.Slice](over) && !source.Is[*types.Map](over) {
		return nil, unknown
	}
	s := &sizing{File: j.File, loop: loop}
	for _, p := range append(slices.Clone(part.pieces), j.separator) {
		switch s.fixed += len(p.literal); {
		case p.operand == nil:
		case !p.mayBeLong(pkg):
			s.fixed += eachNumber
		case !s.canMeasure(p.operand, part.statement.Node()):
			return nil, unknown
		default:
			if s.texts = append(s.texts, p.operand); p.function != "" {
				s.fixed += quotes
			}
		}
	}
	return s, nil
}

// canMeasure reports whether the length of e can be taken in a loop ahead, with no panic that the code did not have.
func (s *sizing) canMeasure(e ast.Expr, statement ast.Node) bool {
	pkg := s.Package
	isWholeBody := len(s.loop.Body.List) == 1 && s.loop.Body.List[0] == statement
	return source.IsText(pkg.Info.TypeOf(e)) && effects.IsSimple(pkg, e) && !pkg.UsesVariableOf(e, s.loop.Body) &&
		(!effects.May(pkg, effects.Panic, e) || isWholeBody && !effects.May(pkg, effects.Unknown, s.loop.Body))
}

// text returns the statements that set a new variable to the size, and its name.
func (s *sizing) text(r *refactor.Rewrite) (lines, size string) {
	at, _ := s.Cursor.FindNode(s.loop)
	size = r.Name(at, nil, "size", "length", "textSize")
	var terms []string
	for _, e := range s.texts {
		terms = append(terms, "len("+s.Source(e)+")")
	}
	if s.fixed > 0 {
		terms = append(terms, strconv.Itoa(s.fixed))
	}
	nameIfUsed := func(variable ast.Expr) string {
		if v := s.Package.Var(variable); v != nil && slices.ContainsFunc(s.texts, func(e ast.Expr) bool { return s.Package.Mentions(e, v) }) {
			return v.Name()
		}
		return "_"
	}
	variables := strings.TrimSuffix(nameIfUsed(s.loop.Key)+", "+nameIfUsed(s.loop.Value), ", _") + " :="
	return fmt.Sprintf("%[1]s := 0\nfor %s range %s {\n%[1]s += %[4]s\n}", size, strings.TrimPrefix(variables, "_ :="), s.Source(s.loop.X), strings.Join(terms, " + ")), size
}
