package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

var runeSlice = types.NewSlice(types.Typ[types.Rune])

// matchRuneRange is for []rune(s) and bytes.Runes(b), if the result is only ranged over.
func matchRuneRange(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	pkg := s.Package
	fromBytes := pkg.Callee(call) == "bytes.Runes"
	if !fromBytes && (!pkg.IsConversion(call) || !source.IsString(pkg.Info.TypeOf(call.Args[0])) || !types.Identical(pkg.Info.TypeOf(call), runeSlice)) {
		return rule.Match{}, false
	}
	ranged := c
	var d source.Declaration
	v, isHeld := pkg.HolderOf(c)
	if isHeld && len(pkg.Uses(v)) == 1 {
		ranged = pkg.Uses(v)[0]
		d, _ = pkg.DeclarationOf(v)
	}
	if ranged.ParentEdgeKind() != edge.RangeStmt_X {
		return rule.Match{}, false
	}
	loop, text := ranged.Parent().Node().(*ast.RangeStmt), source.Argument(c, 0)
	return rule.Match{
		Anchor: call.Pos(), Claims: rule.Either(copyingIn(s, call), rule.Calling("bytes.Runes")),
		Summary: fmt.Sprintf("%s is decoded into a slice of runes, only to be ranged over.", source.Brief(call.Args[0])),
		Remedy:  "Range over the string, which yields the same runes.",
		Plan: func() ([]rule.Fix, error) {
			switch {
			case loop.Key != nil && !source.IsBlank(loop.Key):
				return nil, errors.New("the loop's index counts runes, and would count bytes")
			case isHeld && (!d.Statement.Valid() || !effects.IsSimple(pkg, text.Node()) || effects.May(pkg, effects.Panic, text.Node()) || !effects.SameAtUse(s.File, text, d.Statement, ranged)):
				return nil, fmt.Errorf("%s may change or panic before the loop", source.Brief(call.Args[0]))
			case fromBytes && (!s.Predeclared(loop.Pos(), "string") || isHeld && !onlyDeclarationsBetween(pkg, d.Statement, ranged.Parent())):
				return nil, fmt.Errorf("the bytes of %s may change before the loop", source.Brief(call.Args[0]))
			}
			return rule.OneFix("range over the string itself", func(r *refactor.Rewrite) {
				if isHeld {
					r.Remove(d.Statement)
				}
				if fromBytes {
					r.Replace(loop.X, "string("+s.Source(text.Node())+")")
				} else {
					r.Replace(loop.X, s.Source(text.Node()))
				}
			}), nil
		},
	}, true
}

func onlyDeclarationsBetween(pkg *source.Package, first, last inspector.Cursor) bool {
	next, ok := first.NextSibling()
	for ok && next != last && effects.OnlyDeclares(pkg, next.Node()) {
		next, ok = next.NextSibling()
	}
	return ok && next == last
}
