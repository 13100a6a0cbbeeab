package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// An outcome is what a test of the number of pieces says of one, two, and more.
type outcome struct{ one, two, more bool }

// A cutPlan replaces a split by one or two cuts.
type cutPlan struct {
	*split
	statement inspector.Cursor
	tests     map[inspector.Cursor]outcome
	// cutsTwice means that field 1 is used where a third piece may follow it.
	cutsTwice bool
}

func (sp *split) planCut() ([]rule.Fix, error) {
	_, err := sp.separator()
	if err != nil {
		return nil, err
	}
	limit, err := sp.limit()
	if err != nil {
		return nil, err
	}
	if last := slices.Max(append(slices.Collect(maps.Keys(sp.fields)), 0)); last > 1 {
		return nil, fmt.Errorf("field %d is used, and SplitSeq needs Go 1.24", last)
	}
	isAssigned := slices.ContainsFunc(slices.Concat(sp.fields[0], sp.fields[1]), source.Assigned)
	if isAssigned && (sp.v == nil || len(sp.rests) > 0 || !sp.readsAssignedFields()) || !sp.KeepsPredeclared(sp.c, "len", "string", "bool", "byte") {
		return nil, errors.New("a field is assigned to")
	}
	p := &cutPlan{split: sp, tests: make(map[inspector.Cursor]outcome)}
	for _, use := range sp.fields[1] {
		if sp.v == nil || sp.Package.ReachedWith(use, sp.v, 1) {
			return nil, fmt.Errorf("without the separator, field 1 panics on line %d, where Cut would give nothing", sp.Line(use.Node().Pos()))
		}
		p.cutsTwice = p.cutsTwice || limit > 2 && slices.ContainsFunc([]int{3, 4, limit}, func(n int) bool { return sp.Package.ReachedWith(use, sp.v, n) })
	}
	if sp.v == nil {
		return p.planDirect()
	}
	for _, count := range sp.counts {
		tests, ok := sp.testsOf(count)
		needed := fmt.Errorf("line %d needs the number of pieces", sp.Line(count.Node().Pos()))
		if !ok {
			return nil, needed
		}
		for at, test := range tests {
			o := outcome{test.HoldsFor(1), test.HoldsFor(2), test.HoldsFor(min(3, limit))}
			if test.Bound > 3 && limit > 3 || o.more != test.HoldsFor(limit) || o.one == o.two && o.two == o.more && !sp.canDrop(count) {
				return nil, needed
			}
			p.tests[at] = o
			p.cutsTwice = p.cutsTwice || o.two != o.more && (sp.library == "bytes" || isAssigned) // the rest may change before the test
		}
	}
	if p.statement, err = sp.holderStatement(); err == nil && p.cutsTwice && !source.InList(p.statement) {
		err = errors.New("field 1 ends at the next separator, and there is no place for a second cut")
	}
	if err != nil {
		return nil, err
	}
	return rule.OneFix("cut out the fields that are used", p.write), nil
}

// readsAssignedFields reports whether each field that is used is read too, as a variable must be.
func (sp *split) readsAssignedFields() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(sp.fields)), func(uses []inspector.Cursor) bool {
		return !slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return !source.Assigned(use) })
	})
}

// fixedOutcome returns that of a test of the count, if it is the same for any number of pieces.
func (sp *split) fixedOutcome(count inspector.Cursor) (holds, isFixed bool) {
	test, ok := sp.Package.AsLengthTest(count.Parent().Node(), sp.v)
	if !ok || test.Bound > 1 {
		return false, false
	}
	return test.HoldsFor(1), test.HoldsFor(1) == test.HoldsFor(2)
}

// canDrop reports whether a test of the count holds or fails for any number of
// pieces, and can go. Its sibling in a condition must stay.
func (sp *split) canDrop(count inspector.Cursor) bool {
	holds, isFixed := sp.fixedOutcome(count)
	if !isFixed || !refactor.New(sp.File).ReplaceCondition(count.Parent(), holds) {
		return false
	}
	_, isGuard := count.Parent().Parent().Node().(*ast.IfStmt)
	return isGuard || !slices.ContainsFunc(sp.counts, func(other inspector.Cursor) bool {
		return other != count && other.Parent().Parent() == count.Parent().Parent()
	})
}

// cut returns a call that cuts text, given as source, at the separator.
func (sp *split) cut(r *refactor.Rewrite, text string) string {
	if sp.Allows("go1.18") {
		return fmt.Sprintf("%s(%s, %s)", r.Qualify(sp.call.Pos(), sp.library, "Cut"), text, sp.Source(sp.call.Args[1]))
	}
	const helper = `// %s is %s.Cut, which needs Go 1.18.
func %[1]s(s, sep %[3]s) (before, after %[3]s, found bool) {
	if i := %s(s, sep); i >= 0 {
		return s[:i], s[i+len(sep):], true
	}
	return s, %s, false
}`
	kind, empty, wanted := "string", `""`, []string{"cut", "cutString"}
	if sp.library == "bytes" {
		kind, empty, wanted = "[]byte", "nil", []string{"cutBytes"}
	}
	name := r.AddFunction(sp.c, func(name string) string {
		return fmt.Sprintf(helper, name, sp.library, kind, r.Qualifier(sp.c)(sp.library, "Index"), empty)
	}, wanted...)
	return fmt.Sprintf("%s(%s, %s)", name, text, sp.Source(sp.call.Args[1]))
}

// planDirect is for Split(s, sep)[0].
func (p *cutPlan) planDirect() ([]rule.Fix, error) {
	const description = "cut out the first field"
	field := p.c.Parent()
	if len(p.fields[0]) == 0 {
		return nil, errors.New("the result has no variable")
	}
	if assign, ok := field.Parent().Node().(*ast.AssignStmt); ok && len(assign.Lhs) == 1 && (assign.Tok == token.DEFINE || assign.Tok == token.ASSIGN) {
		return rule.OneFix(description, func(r *refactor.Rewrite) {
			r.Insert(assign.Lhs[0].End(), ", _, _")
			r.Replace(field.Node(), p.cut(r, p.Source(p.call.Args[0])))
		}), nil
	}
	statement, ok := effects.StatementBefore(p.Package, field)
	if !ok {
		return nil, errors.New("there is no place for the statement that cuts")
	}
	return rule.OneFix(description, func(r *refactor.Rewrite) {
		name := r.Name(p.c, nil, "first", "before", "head")
		r.InsertBefore(statement.Node(), name+", _, _ := "+p.cut(r, p.Source(p.call.Args[0])))
		r.Replace(field.Node(), name)
	}), nil
}

func (p *cutPlan) write(r *refactor.Rewrite) {
	wanted := map[string][]string{
		"first": {"before", "first", "head"}, "rest": {"after", "rest", "tail"}, "second": {"second", "middle", "secondPart"}, "found": {"found", "hasSeparator"}, "more": {"more", "hasMore"},
	}
	if name := strings.ToLower(p.v.Name()); name == "kv" || strings.HasPrefix(name, "keyval") {
		wanted["first"], wanted["rest"], wanted["second"] = []string{"key", "k", "before"}, []string{"value", "v", "after"}, []string{"value", "v", "second"}
	}
	if p.cutsTwice {
		wanted["rest"] = []string{"rest", "tail"}
		if wanted["first"][0] == "before" {
			wanted["first"] = []string{"first", "head", "firstPart"}
		}
	}
	names := map[string]string{"first": "_", "rest": "_", "second": "_", "found": "_", "more": "_"}
	name := func(role string) string {
		if names[role] == "_" {
			names[role] = r.Name(p.c, p.v, wanted[role]...)
		}
		return names[role]
	}
	// A test that goes takes the uses in its dead branch with it.
	var dead []inspector.Cursor
	for _, count := range p.counts {
		test := count.Parent()
		if count.ParentEdgeKind() == edge.SwitchStmt_Tag {
			p.writeCases(r, count, name)
		} else if o := p.tests[test]; o.one != o.two || o.two != o.more {
			text, op := p.testText(r, o, name)
			r.ReplaceExpression(test, text, op)
		} else if r.ReplaceCondition(test, o.one); !o.one && source.InList(test.Parent()) {
			dead = append(dead, test.Parent())
		}
	}
	replace := func(uses []inspector.Cursor, role string) {
		for _, use := range uses {
			if !slices.ContainsFunc(dead, func(code inspector.Cursor) bool { return code.Contains(use) }) {
				r.Replace(use.Node(), name(role))
			}
		}
	}
	replace(p.fields[0], "first")
	if p.cutsTwice {
		replace(p.fields[1], "second")
	} else {
		replace(p.fields[1], "rest")
	}
	replace(p.rests, "rest")
	subject, again := p.cut(r, p.Source(p.call.Args[0])), ""
	if names["second"] != "_" || names["more"] != "_" {
		function, _, _ := strings.Cut(subject, "(")
		again = fmt.Sprintf("\n%s, _, %s := %s(%s, %s)", names["second"], names["more"], function, name("rest"), p.Source(p.call.Args[1]))
	}
	r.Replace(p.statement.Node(), fmt.Sprintf("%s, %s, %s := %s%s", names["first"], names["rest"], names["found"], subject, again))
}

// writeCases turns a switch on the number of pieces into one on conditions.
func (p *cutPlan) writeCases(r *refactor.Rewrite, count inspector.Cursor, name func(role string) string) {
	r.Replace(count.Node(), "")
	isOneTaken := false // by an earlier case
	for clause := range count.Parent().ChildAt(edge.SwitchStmt_Body, -1).Children() {
		for _, e := range clause.Node().(*ast.CaseClause).List {
			o := p.tests[clause.Child(e)]
			if isOneTaken && o.two != o.more {
				o.one = o.two
			}
			isOneTaken = isOneTaken || o.one
			text, _ := p.testText(r, o, name)
			r.Replace(e, text)
		}
	}
}

// testText returns the condition that has an outcome, and its operator.
func (p *cutPlan) testText(r *refactor.Rewrite, o outcome, name func(role string) string) (string, token.Token) {
	is := func(wanted bool, condition string) string {
		if wanted {
			return condition
		}
		return "!" + condition
	}
	if o.two == o.more {
		return is(o.two, name("found")), token.ILLEGAL
	}
	var more string
	if p.cutsTwice {
		more = name("more")
	} else {
		more = fmt.Sprintf("%s(%s, %s)", r.Qualify(p.call.Pos(), p.library, "Contains"), name("rest"), p.Source(p.call.Args[1]))
	}
	switch {
	case o.one == o.two:
		return is(o.more, more), token.ILLEGAL
	case o.two:
		return name("found") + " && !" + more, token.LAND
	}
	return "!" + name("found") + " || " + more, token.LOR
}
