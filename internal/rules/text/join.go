package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// NeedlessJoin finds strings that a loop makes only for strings.Join:
//
//	parts = append(parts, k+"="+v)  =>  buf = append(buf, k...); buf = append(buf, '='); ...
var NeedlessJoin = &rule.Rule{
	Cause: "needless-join",
	Title: "Strings are made one by one, only to be joined",
	Why: "Each part is allocated, the slice that holds them is too, and Join then copies them all. " +
		"If the parts are appended to one buffer, only the result is allocated.",
	Before: "var parts []string\nfor _, id := range ids {\n\tparts = append(parts, strconv.Itoa(id))\n}\nreturn strings.Join(parts, \",\")",
	After: "buf := make([]byte, 0, 128)\nfor _, id := range ids {\n\tif len(buf) > 0 {\n\t\tbuf = append(buf, ',')\n\t}\n" +
		"\tbuf = strconv.AppendInt(buf, int64(id), 10)\n}\nreturn string(buf)",
	Traps: []string{
		"The first part can be empty, so an empty buffer does not mean that there has been none.",
		"The parts are sorted or counted before they are joined.",
		"The parts exist already. Join then allocates once, at the exact size, and a growing buffer does worse.",
	},
	Rewrite: "Appends the parts to one buffer, if a loop formats or concatenates each of them and the slice has no other use. " +
		"If the parts can be long, a loop ahead adds up their lengths.",
	OnlyAllocation: true,
	Match:          rule.EachNode(matchJoin),
}

// A joining is a local slice of strings that is filled and then joined.
type joining struct {
	*source.File
	v         *types.Var
	value     inspector.Cursor // that it starts with; may be not valid
	declaring inspector.Cursor // the statement
	separator piece
	join      inspector.Cursor
	parts     []joinedPart
}

// A joinedPart is a statement that adds a string to the slice.
type joinedPart struct {
	statement, value inspector.Cursor
	pieces           []piece
}

// matchJoin starts from any mention of the slice.
func matchJoin(s rule.Site, _ inspector.Cursor, id *ast.Ident) (rule.Match, bool) {
	j, ok := joiningOf(s.File, s.Package.Var(id))
	if !ok {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: j.v.Pos(), EditAt: j.v.Pos(),
		Claims: rule.Either(rule.AllocatesDirectly, rule.Calling("strings.Join", "fmt.Sprint", "strconv.Itoa", "strconv.Format", "strconv.Quote",
			"runtime.concatstring", "runtime.convT", "runtime.growslice", "runtime.makeslice")),
		Summary: fmt.Sprintf("Each string in %s is made only for strings.Join to copy it.", j.v.Name()),
		Remedy:  "Append the parts to one buffer, with strconv's Append functions for the numbers.",
		Plan:    j.plan,
	}, true
}

func joiningOf(file *source.File, v *types.Var) (*joining, bool) {
	pkg := file.Package
	if v == nil || !source.IsLocal(v) || !types.Identical(v.Type().Underlying(), types.NewSlice(types.Typ[types.String])) {
		return nil, false
	}
	j := &joining{File: file, v: v}
	d, isDeclared := pkg.DeclarationOf(v)
	if !isDeclared {
		return nil, false
	}
	def, _ := pkg.Def(v)
	j.value = d.Value
	j.declaring, _ = source.Statement(def)
	for _, use := range pkg.Uses(v) {
		parent := use.Parent()
		switch {
		case pkg.Callee(parent.Node()) == "strings.Join" && !j.join.Valid():
			j.join = parent
		case pkg.SelfAppend(parent.Node()) != nil: // the same statement has the use below
		case pkg.SelfAppend(parent.Parent().Node()) == parent.Node() && len(parent.Node().(*ast.CallExpr).Args) == 2 && !parent.Node().(*ast.CallExpr).Ellipsis.IsValid():
			j.add(parent.Parent(), source.Argument(parent, 1))
		case use.ParentEdgeKind() == edge.IndexExpr_X && parent.ParentEdgeKind() == edge.AssignStmt_Lhs:
			j.add(parent.Parent(), parent.Parent().ChildAt(edge.AssignStmt_Rhs, 0))
		default:
			return nil, false
		}
	}
	return j, j.join.Valid() && slices.ContainsFunc(j.parts, func(p joinedPart) bool {
		return len(source.LoopsWithin(p.statement, v)) > 0 && (len(p.pieces) > 1 || len(p.pieces) == 1 && p.pieces[0].function != "")
	})
}

func (j *joining) add(statement, value inspector.Cursor) {
	var pieces pieceList
	for _, term := range j.Package.Summands(value.Node().(ast.Expr)) {
		pieces.addText(j.File, term)
	}
	j.parts = append(j.parts, joinedPart{statement, value, pieces})
}

// addText adds a string, as what it is formatted from if that can be appended directly.
func (l *pieceList) addText(file *source.File, e ast.Expr) {
	pkg := file.Package
	call, _ := e.(*ast.CallExpr)
	callee := pkg.Callee(e)
	if _, isLiteral := e.(*ast.BasicLit); isLiteral {
		text, _ := pkg.ConstantString(e)
		l.addLiteral(text)
		return
	}
	switch {
	case call == nil || call.Ellipsis.IsValid() || pkg.Spreads(call):
	case strings.HasPrefix(callee, "fmt.Sprint"):
		if pieces, err := piecesOf(file, source.LastName(callee), call.Args); err == nil {
			*l = append(*l, pieces...)
			return
		}
	case callee == "strconv.Itoa":
		*l = append(*l, piece{operand: call.Args[0], importPath: "strconv", function: "Itoa"})
		return
	case strings.HasPrefix(callee, "strconv.") && stdfacts.Of(callee).Has(stdfacts.HasAppendForm) && !slices.ContainsFunc(call.Args[1:], func(e ast.Expr) bool { return pkg.Info.Types[e].Value == nil }):
		*l = append(*l, piece{operand: call.Args[0], argument: file.Between(call.Args[0].Pos(), call.Args[len(call.Args)-1].End()), importPath: "strconv", function: source.LastName(callee)})
		return
	}
	*l = append(*l, piece{operand: e, argument: file.Source(e)})
}

// isNeverEmpty holds for a part with literal text in it, or with what strconv writes.
func (p joinedPart) isNeverEmpty() bool {
	return slices.ContainsFunc(p.pieces, func(p piece) bool { return p.literal != "" || p.importPath == "strconv" })
}

func (j *joining) plan() ([]rule.Fix, error) {
	if err := j.check(); err != nil {
		return nil, err
	}
	var between pieceList
	if between.addText(j.File, j.join.Node().(*ast.CallExpr).Args[1]); len(between) > 0 {
		j.separator = between[0]
	}
	hasSeparator := len(between) > 0
	loop, index := j.onePerIteration()
	mayBeEmpty := slices.ContainsFunc(j.parts, func(p joinedPart) bool { return !p.isNeverEmpty() })
	if hasSeparator && mayBeEmpty && loop == nil {
		return nil, errors.New("a part can be empty, and nothing else tells whether it is the first")
	}
	size, err := j.planSize()
	if err != nil {
		return nil, err
	}
	return rule.OneFix("build the joined text in one buffer", func(r *refactor.Rewrite) {
		buf := j.nameBuffer(r)
		isLater := "len(" + buf + ") > 0"
		switch ranged, _ := loop.(*ast.RangeStmt); {
		case hasSeparator && index != nil:
			isLater = index.Name() + " > 0"
		case hasSeparator && mayBeEmpty:
			name := r.LocalName(loop, nil, "i", "j", "index")
			r.Replace(ranged.Key, name)
			isLater = name + " > 0"
		case ranged != nil && j.isOnlyForSlice(index):
			r.Replace(ranged.Key, "_")
		}
		j.declareBuffer(r, buf, size)
		for i, p := range j.parts {
			var lines []string
			if isFirst := i == 0 && len(source.LoopsWithin(p.statement, j.v)) == 0; hasSeparator && !isFirst {
				lines = append(lines, fmt.Sprintf("if %s {\n%s = %s\n}", isLater, buf, j.separator.appendedTo(r, p.value.Node(), buf)))
			}
			for _, piece := range p.pieces {
				lines = append(lines, buf+" = "+piece.appendedTo(r, p.value.Node(), buf))
			}
			r.Replace(p.statement.Node(), strings.Join(lines, "\n"))
		}
		if write, ok := j.join.Parent().Node().(*ast.CallExpr); ok && j.Package.Calls(write, "(*strings.Builder).WriteString", "(*bytes.Buffer).WriteString") && j.Package.ReceiverOf(write) != nil {
			r.Replace(write, j.Source(j.Package.ReceiverOf(write))+".Write("+buf+")")
		} else {
			r.Replace(j.join.Node(), "string("+buf+")")
		}
	}), nil
}

// nameBuffer keeps the slice's name where that tells it from another, or a comment may use it.
func (j *joining) nameBuffer(r *refactor.Rewrite) string {
	hasOther := source.Any(source.TopLevel(j.join).Node(), func(n ast.Node) bool {
		return n != j.join.Node() && j.Package.Callee(n) == "strings.Join" || j.Package.Callee(n) == "make" && source.IsBytes(j.Package.Info.TypeOf(n.(ast.Expr)))
	})
	if hasOther || r.HasComment(j.declaring.Node()) {
		return j.v.Name()
	}
	return r.Name(j.join, j.v, "buf", j.v.Name())
}

func (j *joining) declareBuffer(r *refactor.Rewrite, buf string, size *sizing) {
	d, _ := j.Package.DeclarationOf(j.v)
	next, _ := j.declaring.NextSibling()
	text := buf + " := " + scratch
	if size != nil {
		lines, name := size.text(r)
		text = fmt.Sprintf("%s\n%s := make([]byte, 0, %s)", lines, buf, name)
	}
	switch {
	case d.Statement.Valid() && (size == nil || next.Node() == size.loop):
		r.Replace(d.Statement.Node(), text)
	case size == nil:
		r.DeleteDeclaration(j.v)
		r.InsertAfter(j.declaring.Node(), text)
	default:
		r.DeleteDeclaration(j.v)
		r.InsertBefore(size.loop, text)
	}
}

func (j *joining) check() error {
	const mostParts = 2
	pkg := j.Package
	def, _ := pkg.Def(j.v)
	spec, _ := def.Parent().Node().(*ast.ValueSpec)
	d, _ := pkg.DeclarationOf(j.v)
	switch {
	case !d.Statement.Valid() && (spec == nil || len(spec.Names) > 1):
		return fmt.Errorf("%s is declared together with other variables", j.v.Name())
	case !pkg.IsPrivate(j.v):
		return fmt.Errorf("a closure can see %s", j.v.Name())
	case source.HasGoto(j.join):
		return errors.New("the function has a goto")
	case source.IsPostponed(j.join) || source.IsPostponed(j.join.Parent()) || pkg.Converted(j.join.Parent().Node()) != nil:
		return errors.New("the joined text is converted, or its use is deferred")
	case len(j.parts) > mostParts:
		return fmt.Errorf("%d places add a part, and each would need its own test for the separator", len(j.parts))
	case !j.KeepsPredeclared(j.join, "make", "append", "len", "byte", "string", "int", "int64", "uint64", "float64", "rune"):
		return errors.New("a predeclared name has another meaning here")
	case j.value.Valid() && (!effects.ChangesNothing(pkg, j.value.Node()) || pkg.HoldsLastUse(j.value, j.v)):
		return fmt.Errorf("the size of %s cannot just be dropped", j.v.Name())
	case !j.isFixed(j.join.Node().(*ast.CallExpr).Args[1]):
		return errors.New("the separator may change, or is not declared yet, while the parts are made")
	}
	for _, p := range j.parts {
		if err := j.checkPart(p); err != nil {
			return err
		}
	}
	return nil
}

func (j *joining) checkPart(p joinedPart) error {
	assign := p.statement.Node().(*ast.AssignStmt)
	_, startsEmpty := textbuf.Of(j.File, j.v)
	switch isAppend := j.Package.SelfAppend(assign) != nil; {
	case !source.InList(p.statement) || len(assign.Lhs) > 1 || assign.Tok != token.ASSIGN || len(p.pieces) == 0:
		return fmt.Errorf("line %d does more than add a part", j.Line(assign.Pos()))
	case isAppend && !startsEmpty:
		return fmt.Errorf("%s does not start empty", j.v.Name())
	case !isAppend && !j.fillsEachIndex():
		return fmt.Errorf("%s may have elements that no part fills", j.v.Name())
	case slices.ContainsFunc(p.pieces, func(p piece) bool { return p.importPath == "encoding/hex" }) && !j.Allows("go1.22"):
		return errors.New("hex.AppendEncode needs Go 1.22")
	}
	return checkOperandOrder(j.Package, p.value, p.pieces)
}

// isFixed reports whether the separator means the same wherever a part is added.
func (j *joining) isFixed(separator ast.Expr) bool {
	v := j.Package.Var(separator)
	isSettled := j.Package.Info.Types[separator].Value != nil || v != nil && j.Package.IsPrivate(v) && j.Package.NeverModified(v)
	return isSettled && !slices.ContainsFunc(j.parts, func(p joinedPart) bool { return !j.MeansSameAt(separator, p.statement.Node().Pos()) })
}

// onePerIteration returns the loop over each index that adds a part on each iteration, if there are no other parts. Its index may be nil.
func (j *joining) onePerIteration() (loop ast.Node, index *types.Var) {
	statement := j.parts[0].statement
	loops := source.LoopsWithin(statement, j.v)
	if len(j.parts) > 1 || len(loops) != 1 || len(source.ExitsOf(loops[0]).Continues) > 0 || statement.Parent().Node() != source.LoopBody(loops[0]) {
		return nil, nil
	}
	over, index := j.Package.IndexLoop(loops[0])
	if over == nil || index != nil && j.Lookup(index.Name(), statement.Node().Pos()) != index {
		return nil, nil
	}
	return loops[0].Node(), index
}

// fillsEachIndex recognises make([]string, len(x)), and then a loop over x that assigns to each index.
func (j *joining) fillsEachIndex() bool {
	pkg := j.Package
	loop, index := j.onePerIteration()
	next, _ := j.declaring.NextSibling()
	if index == nil || !next.Valid() || next.Node() != loop || next.Contains(j.join) || !j.value.Valid() || pkg.Callee(j.value.Node()) != "make" {
		return false
	}
	if ranged, ok := loop.(*ast.RangeStmt); ok && j.isOnlyForSlice(index) && (ranged.Value == nil || source.IsBlank(ranged.Value)) {
		return false // the loop would be left with no variable
	}
	over, _ := pkg.IndexLoop(next)
	_, isRange := loop.(*ast.RangeStmt)
	exits, element := source.ExitsOf(next), j.parts[0].statement.Node().(*ast.AssignStmt).Lhs[0].(*ast.IndexExpr)
	return len(exits.Breaks)+len(exits.Jumps) == 0 && pkg.Var(element.Index) == index && effects.IsSimple(pkg, over) &&
		(isRange || pkg.Var(over) != nil && pkg.NeverModified(pkg.Var(over))) && j.Source(j.value.Node().(*ast.CallExpr).Args[1]) == "len("+j.Source(over)+")"
}

// isOnlyForSlice reports whether a loop's index has no use but to say where a part goes.
func (j *joining) isOnlyForSlice(index *types.Var) bool {
	return index != nil && j.Package.SelfAppend(j.parts[0].statement.Node()) == nil && len(j.Package.Uses(index)) == 1
}
