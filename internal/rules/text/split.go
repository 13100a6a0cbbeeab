package text

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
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

// NeedlessSplit finds a split whose slice is not needed:
//
//	key := strings.Split(s, "=")[0]  =>  key, _, _ := strings.Cut(s, "=")
var NeedlessSplit = &rule.Rule{
	Cause: "needless-split",
	Title: "Text is split into a slice that is not needed",
	Why: "Split, SplitN and Fields scan all of the text and allocate a slice for the pieces. To take " +
		"one or two of them, count them or range over them, no slice is needed.",
	Before: "kv := strings.SplitN(tag, \":\", 2)\nif len(kv) == 2 {\n\tlabels[kv[0]] = kv[1]\n}",
	After:  "key, value, found := strings.Cut(tag, \":\")\nif found {\n\tlabels[key] = value\n}",
	Traps: []string{
		"Field 1 of Split ends at the next separator; what Cut returns does not.",
		"Without the separator, field 1 panicked, where Cut gives an empty string.",
		"An empty separator splits into runes.",
		"bytes.Split clips the capacity of its pieces and bytes.Cut does not, so an append overwrites the rest.",
	},
	Rewrite: "Uses Cut for two fields, LastIndex for the last, Count for their number, and SplitSeq or FieldsSeq (Go 1.24) " +
		"or one small helper to range over them. With Go 1.24, a fixed number of fields is gathered on the stack.",
	EdgeCases: []string{"a:b:c", "a=b=c", "a,b,c", ":", "=", "a/", " a  b "},
	Signs:     []string{"strings.Split", "strings.Fields", "bytes.Split", "bytes.Fields"},
	Match:     rule.EachNode(matchSplit),
}

// A split is a call that splits text, with the uses of its result by kind.
type split struct {
	*source.File
	c                 inspector.Cursor
	call              *ast.CallExpr
	library, function string
	v                 *types.Var // that holds the result, if any

	fields                       map[int][]inspector.Cursor // parts[k]
	lasts, rests, ranges, counts []inspector.Cursor         // parts[len(parts)-1]; Join(parts[1:], sep); the range; len(parts)
}

func matchSplit(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	sp := &split{File: s.File, c: c, call: call, fields: make(map[int][]inspector.Cursor)}
	sp.library, sp.function, _ = strings.Cut(callee, ".")
	if sp.library != "strings" && sp.library != "bytes" || !slices.Contains([]string{"Split", "SplitN", "Fields"}, sp.function) || s.Package.Spreads(call) {
		return rule.Match{}, false
	}
	if v, held := s.Package.HolderOf(c); held {
		sp.v = v
	}
	for _, use := range s.Package.UsesOfValue(c) {
		if !sp.classify(use) {
			return rule.Match{}, false
		}
	}
	m := rule.Match{Anchor: call.Lparen, Claims: rule.Calling(callee), Plan: sp.plan, Kind: "split"}
	purpose := "to take a few of them"
	switch seq := s.Allows("go1.24"); {
	case len(sp.ranges) > 0 && seq:
		purpose, m.Remedy = "to range over them", fmt.Sprintf("Range over %s.%sSeq.", sp.library, strings.TrimSuffix(sp.function, "N"))
	case len(sp.ranges) > 0:
		purpose, m.Remedy = "to range over them", "Cut the pieces off one at a time, in the loop."
	case sp.onlyCounted():
		purpose, m.Remedy = "to count them", fmt.Sprintf("Count the separators with %s.Count.", sp.library)
	case s.Allows("go1.18"):
		m.Remedy = fmt.Sprintf("Cut out the fields that are used, with %s.Cut.", sp.library)
	default:
		m.Remedy = fmt.Sprintf("Find the separator with %s.Index, and slice the text.", sp.library)
	}
	m.Summary = fmt.Sprintf("%s allocates a slice of all the pieces of %s, only %s.", callee, source.Brief(call.Args[0]), purpose)
	return m, true
}

// classify files a use of the result, or returns false if it needs the slice.
func (sp *split) classify(use inspector.Cursor) bool {
	pkg, parent := sp.Package, use.Parent()
	switch use.ParentEdgeKind() {
	case edge.RangeStmt_X:
		sp.ranges = append(sp.ranges, parent)
	case edge.CallExpr_Args:
		if pkg.Callee(parent.Node()) != "len" {
			return false
		}
		if !slices.ContainsFunc(sp.lasts, func(last inspector.Cursor) bool { return last.Contains(use) }) {
			sp.counts = append(sp.counts, parent)
		}
	case edge.IndexExpr_X:
		index := parent.Node().(*ast.IndexExpr).Index
		if k, constant := pkg.ConstantInt(index); constant {
			sp.fields[k] = append(sp.fields[k], parent)
		} else if sp.v != nil && types.ExprString(index) == "len("+sp.v.Name()+") - 1" {
			sp.lasts = append(sp.lasts, parent)
		} else {
			return false
		}
		return !pkg.Addressed(parent)
	case edge.SliceExpr_X:
		slice, join := parent.Node().(*ast.SliceExpr), parent.Parent()
		if pkg.Callee(join.Node()) != "strings.Join" || slice.High != nil || slice.Low == nil || types.ExprString(slice.Low) != "1" {
			return false
		}
		glue, constant := pkg.ConstantString(join.Node().(*ast.CallExpr).Args[1])
		separator, _ := sp.separator()
		sp.rests = append(sp.rests, join)
		return constant && glue == separator && sp.function != "Fields"
	default:
		return false
	}
	return true
}

func (sp *split) onlyCounted() bool {
	return len(sp.fields)+len(sp.lasts)+len(sp.rests)+len(sp.ranges) == 0
}

// separator returns the constant that the text is split at.
func (sp *split) separator() (string, error) {
	if sp.function == "Fields" {
		return "", errors.New("there is no Cut for Fields, and FieldsSeq needs Go 1.24 and a loop")
	}
	e := sp.call.Args[1]
	if sp.library == "bytes" { // its bytes may change, but not its length
		e = sp.Package.Resolve(e)
	}
	e = cmp.Or(sp.Package.Converted(e), e)
	if literal, ok := e.(*ast.CompositeLit); ok && len(literal.Elts) == 1 {
		if b, constant := sp.Package.ConstantInt(literal.Elts[0]); constant {
			return string([]byte{byte(b)}), nil
		}
	}
	text, constant := sp.Package.ConstantString(e)
	if !constant || text == "" {
		return "", errors.New("the separator may be empty, which splits into runes")
	}
	return text, nil
}

// limit returns the most pieces that there can be.
func (sp *split) limit() (int, error) {
	const unlimited = 1 << 20
	if sp.function != "SplitN" {
		return unlimited, nil
	}
	switch n, constant := sp.Package.ConstantInt(sp.call.Args[2]); {
	case constant && n < 0:
		return unlimited, nil
	case constant && n >= 2:
		return n, nil
	}
	return 0, errors.New("the limit on the number of pieces is not a constant above 1")
}

func (sp *split) plan() ([]rule.Fix, error) {
	if sp.library == "bytes" {
		if err := sp.checkPiecesOnlyRead(); err != nil {
			return nil, err
		}
	}
	first := sp.planCut
	switch {
	case len(sp.ranges) > 0:
		return sp.planRange()
	case sp.onlyCounted() && (sp.v == nil || sp.function == "Split"):
		first = sp.planCount
	case len(sp.lasts) > 0:
		first = sp.planLast
	}
	fixes, err := first()
	if err != nil && sp.canGather() {
		return rule.OneFix("gather the fields on the stack", sp.gather), nil
	}
	return fixes, err
}

func (sp *split) checkPiecesOnlyRead() error {
	check := flow.Query{File: sp.File, Forbid: flow.Changes | flow.Capacity}
	pieces := sp.lasts
	for _, uses := range sp.fields {
		pieces = slices.Concat(pieces, uses)
	}
	if slices.ContainsFunc(pieces, func(piece inspector.Cursor) bool { return source.Assigned(piece) || check.Value(piece) != nil }) ||
		slices.ContainsFunc(sp.ranges, func(loop inspector.Cursor) bool {
			return check.AssignedTo(loop.Node().(*ast.RangeStmt).Value) != nil
		}) {
		return errors.New("a piece may be appended to or extended, and would have the capacity to overwrite or show the next")
	}
	return nil
}

// holderStatement returns the statement that declares the variable, and nothing else.
func (sp *split) holderStatement() (inspector.Cursor, error) {
	if d, _ := sp.Package.DeclarationOf(sp.v); d.Statement.Valid() {
		return d.Statement, nil
	}
	if assign, ok := sp.c.Parent().Node().(*ast.AssignStmt); ok && len(assign.Lhs) == 1 {
		return sp.c.Parent(), nil
	}
	return inspector.Cursor{}, fmt.Errorf("%s is declared together with other variables", sp.v.Name())
}

// panicsAlike reports whether no panic is lost or put off if the call moves from statement to uses.
func (sp *split) panicsAlike(statement inspector.Cursor, uses []inspector.Cursor) bool {
	return !effects.May(sp.Package, effects.Panic, sp.call.Args...) || slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return effects.FollowsAtOnce(sp.Package, statement, use) })
}

// replaceCall puts a value of another type in the call's place.
func (sp *split) replaceCall(r *refactor.Rewrite, text string) {
	if spec, ok := sp.c.Parent().Node().(*ast.ValueSpec); ok && spec.Type != nil {
		r.Replace(spec.Type, "")
	}
	r.Replace(sp.call, text)
}

func (sp *split) countText(r *refactor.Rewrite) string {
	return fmt.Sprintf("%s(%s, %s) + 1", r.Qualify(sp.call.Pos(), sp.library, "Count"), sp.Source(sp.call.Args[0]), sp.Source(sp.call.Args[1]))
}

func (sp *split) planCount() ([]rule.Fix, error) {
	description := "count the pieces without making them"
	if sp.function == "Fields" && sp.v == nil && sp.Allows("go1.24") {
		if statement, ok := effects.StatementBefore(sp.Package, sp.c); ok {
			return rule.OneFix(description, func(r *refactor.Rewrite) {
				n := r.Name(sp.c, nil, "n", "count", "fields")
				r.InsertBefore(statement.Node(), fmt.Sprintf("%[1]s := 0\nfor range %s {\n%[1]s++\n}", n, sp.sequence(r)))
				r.Replace(sp.counts[0].Node(), n)
			}), nil
		}
	}
	if _, err := sp.separator(); err != nil {
		return nil, err
	}
	if sp.function == "SplitN" {
		return nil, errors.New("the number of pieces has a limit")
	}
	if sp.v == nil {
		return rule.OneFix(description, func(r *refactor.Rewrite) { r.ReplaceExpression(sp.counts[0], sp.countText(r), token.ADD) }), nil
	}
	return rule.OneFix(description, func(r *refactor.Rewrite) {
		def, _ := sp.Package.Def(sp.v)
		name := r.Name(sp.c, sp.v, "n", "num"+refactor.UpperFirst(sp.v.Name()))
		r.Replace(def.Node(), name)
		sp.replaceCall(r, sp.countText(r))
		for _, count := range sp.counts {
			r.Replace(count.Node(), name)
		}
	}), nil
}

func (sp *split) planLast() ([]rule.Fix, error) {
	separator, err := sp.separator()
	if err != nil {
		return nil, err
	}
	statement, err := sp.holderStatement()
	subject := sp.call.Args[0]
	switch {
	case err != nil:
		return nil, err
	case len(sp.fields)+len(sp.rests) > 0 || slices.ContainsFunc(sp.counts, func(count inspector.Cursor) bool { return !sp.canDrop(count) }) || sp.function != "Split" || !effects.IsSimple(sp.Package, subject) || slices.ContainsFunc(sp.lasts, source.Assigned):
		return nil, errors.New("more than the last piece is used")
	case len(separator) != 1:
		return nil, errors.New("a longer separator may overlap itself, and be found at another place from the end")
	}
	return rule.OneFix("slice off the last piece", func(r *refactor.Rewrite) {
		last := fmt.Sprintf("%s[%s(%s, %s)+1:]", sp.Operand(subject), r.Qualify(sp.call.Pos(), sp.library, "LastIndex"), sp.Source(subject), sp.Source(sp.call.Args[1]))
		for _, count := range sp.counts {
			test, _ := sp.Package.AsLengthTest(count.Parent().Node(), sp.v)
			r.ReplaceCondition(count.Parent(), test.HoldsFor(1))
		}
		if next, ok := statement.NextSibling(); ok && source.InList(statement) && len(sp.counts) == 0 && len(sp.lasts) == 1 && next.Contains(sp.lasts[0]) && effects.SameAtUse(sp.File, source.Argument(sp.c, 0), statement, sp.lasts[0]) &&
			sp.panicsAlike(statement, sp.lasts) {
			r.Remove(statement)
			r.Replace(sp.lasts[0].Node(), last)
			return
		}
		name := r.Name(sp.c, sp.v, "last", "lastPiece")
		r.Replace(statement.Node(), name+" := "+last)
		for _, use := range sp.lasts {
			r.Replace(use.Node(), name)
		}
	}), nil
}

// movesTo reports whether the call can be made at its uses instead, and returns
// the declaration that then goes.
func (sp *split) movesTo(uses []inspector.Cursor) (inspector.Cursor, bool) {
	if sp.v == nil {
		return inspector.Cursor{}, true
	}
	d, _ := sp.Package.DeclarationOf(sp.v)
	return d.Statement, d.Statement.Valid() && sp.panicsAlike(d.Statement, uses) && !slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		return !effects.SameAtUse(sp.File, sp.c, d.Statement, use)
	})
}

// room returns how many pieces to gather, and whether those are all that can be told apart.
func (sp *split) room() (n int, enough bool) {
	n, enough = slices.Max(append(slices.Collect(maps.Keys(sp.fields)), 0))+1, len(sp.lasts)+len(sp.rests) == 0
	for _, count := range sp.counts {
		tests, ok := sp.testsOf(count)
		for _, test := range tests {
			n = max(n, test.Bound+1)
		}
		enough = enough && ok
	}
	return n, enough
}

// testsOf returns the comparison that a count is in, or the constants of the switch on it, each as a test.
func (sp *split) testsOf(count inspector.Cursor) (map[inspector.Cursor]source.LengthTest, bool) {
	if count.ParentEdgeKind() != edge.SwitchStmt_Tag {
		test, ok := sp.Package.AsLengthTest(count.Parent().Node(), sp.v)
		return map[inspector.Cursor]source.LengthTest{count.Parent(): test}, ok
	}
	tests := make(map[inspector.Cursor]source.LengthTest)
	for clause := range count.Parent().ChildAt(edge.SwitchStmt_Body, -1).Children() {
		for _, e := range clause.Node().(*ast.CaseClause).List {
			n, constant := sp.Package.ConstantInt(e)
			if !constant {
				return nil, false
			}
			tests[clause.Child(e)] = source.LengthIs(n)
		}
	}
	return tests, true
}

func (sp *split) canGather() bool {
	const mostOnStack = 64
	if sp.v == nil || sp.function == "SplitN" || !sp.Allows("go1.24") || !sp.KeepsPredeclared(sp.c, "make", "append", "len", "cap", "string", "byte") {
		return false
	}
	d, _ := sp.Package.DeclarationOf(sp.v)
	n, enough := sp.room() // a slice that may grow would allocate more often than Split does
	return enough && d.Statement.Valid() && n <= mostOnStack && !source.Shadows(sp.call, sp.v)
}

// gather keeps the slice, so that every index means and panics as it did, but
// gives it a constant capacity, which the compiler puts on the stack.
func (sp *split) gather(r *refactor.Rewrite) {
	d, _ := sp.Package.DeclarationOf(sp.v)
	n, _ := sp.room()
	parts, piece := sp.v.Name(), r.LocalName(d.Statement.Node(), nil, "field", "piece")
	body := fmt.Sprintf("%[1]s = append(%[1]s, %s)\nif len(%[1]s) == cap(%[1]s) {\nbreak\n}", parts, piece)
	element := map[string]string{"strings": "string", "bytes": "[]byte"}[sp.library]
	r.Replace(d.Statement.Node(), fmt.Sprintf("%s := make([]%s, 0, %d)\nfor %s := range %s {\n%s\n}", parts, element, n, piece, sp.sequence(r), body))
}
