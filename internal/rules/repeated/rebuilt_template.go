package repeated

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

var templateCallee = regexp.MustCompile(`^(?:\(\*)?((?:text|html)/template)\.(?:Template\)\.)?(\w+)$`)

// templateStep splits the name of a function or method of a template package.
func templateStep(pkg *source.Package, n ast.Node) (importPath, step string) {
	if m := templateCallee.FindStringSubmatch(pkg.Callee(n)); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

func buildsTemplate(step string) bool {
	return slices.Contains([]string{"New", "Must", "Funcs", "Delims", "Option"}, step) || strings.HasPrefix(step, "Parse")
}

// rebuiltTemplate finds the end of a chain such as Must(New(...).Parse(...)).
// It also starts from Execute, where html/template does its escaping.
func rebuiltTemplate(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	importPath, step := templateStep(s.Package, c.Node())
	if strings.HasPrefix(step, "Execute") {
		v := s.Package.Var(s.Package.ReceiverOf(c.Node().(*ast.CallExpr)))
		if v == nil {
			return rule.Match{}, false
		}
		def, ok := s.Package.Def(v)
		if !ok || !source.SameFunction(def, c) || def.ParentEdgeKind() != edge.AssignStmt_Lhs {
			return rule.Match{}, false
		}
		c = def.Parent().ChildAt(edge.AssignStmt_Rhs, 0)
		importPath, step = templateStep(s.Package, c.Node())
	}
	if step != "Must" && !strings.HasPrefix(step, "Parse") {
		return rule.Match{}, false
	}
	outer := c.Parent()
	if c.ParentEdgeKind() == edge.SelectorExpr_X {
		outer = outer.Parent()
	}
	if _, next := templateStep(s.Package, outer.Node()); buildsTemplate(next) {
		return rule.Match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	return rule.Match{
		Anchor: call.Lparen, EditAt: call.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			if sample.Callees.Has("html/template.escapeTemplate", "text/template.builtinFuncs") {
				return true
			}
			return sample.Callees.Enters(importPath+".") && buildsTemplate(source.LastName(sample.Callees[0].Function))
		},
		Summary: "The template is parsed on every call.",
		Remedy:  "Parse it once, in a package-level variable: a template may be executed concurrently.",
		Plan: func() ([]rule.Fix, error) {
			parsed, err := replayTemplate(s.Package, call)
			if err != nil {
				return nil, err
			}
			names := refactor.FunctionNames(c, "Template")
			if name := refactor.CamelCase(parsed.Name()); refactor.Meaningful(name) {
				names = slices.Insert(names, 0, name+"Template")
			}
			h := hoist{Site: s, at: c, moved: call, fallible: step != "Must", what: "parse the template", names: names}
			if h.fallible {
				h.initial = func(r *refactor.Rewrite, moved string) string {
					return r.Qualify(source.TopLevel(c).Node().Pos(), importPath, "Must") + "(" + moved + ")"
				}
			}
			return h.plan()
		},
	}, true
}

// replayTemplate builds the template that e builds, to prove that it parses.
func replayTemplate(pkg *source.Package, e ast.Expr) (*template.Template, error) {
	_, step := templateStep(pkg, ast.Unparen(e))
	if step == "" {
		return nil, fmt.Errorf("the template starts from %s, which is not built in the same expression", source.Brief(e))
	}
	call := ast.Unparen(e).(*ast.CallExpr)
	if step == "Must" {
		return replayTemplate(pkg, call.Args[0])
	}
	if strings.HasPrefix(step, "Parse") && step != "Parse" {
		return nil, errors.New("the template's files may change, or be missing at start-up")
	}
	t := template.New("")
	if receiver := pkg.ReceiverOf(call); receiver != nil {
		var err error
		if t, err = replayTemplate(pkg, receiver); err != nil {
			return nil, err
		}
	}
	if step == "Funcs" {
		funcs, err := standIns(pkg, call.Args[0])
		return t.Funcs(funcs), err
	}
	var args []string
	for _, arg := range call.Args {
		text, ok := pkg.ConstantString(arg)
		if !ok {
			return nil, fmt.Errorf("%s is not a constant", source.Brief(arg))
		}
		args = append(args, text)
	}
	switch step {
	case "New":
		return t.New(args[0]), nil
	case "Delims":
		return t.Delims(args[0], args[1]), nil
	case "Parse":
		if _, err := t.Parse(args[0]); err != nil {
			return nil, errors.New("the template does not parse, and would panic at start-up")
		}
		return t, nil
	case "Option":
		if !slices.ContainsFunc(args, func(option string) bool { return !templateOption.MatchString(option) }) {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%s may fail at start-up", source.Brief(call.Fun))
}

var (
	templateOption   = regexp.MustCompile(`^missingkey=(default|invalid|zero|error)$`)
	templateFuncName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
)

// standIns returns a function for each name in a FuncMap literal, if Funcs
// would accept the real ones.
func standIns(pkg *source.Package, e ast.Expr) (template.FuncMap, error) {
	if value, ok := pkg.FixedValue(e); ok && len(pkg.Uses(pkg.Var(e))) == 1 {
		e = value.Node().(ast.Expr)
	}
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return nil, fmt.Errorf("the functions in %s may change", source.Brief(e))
	}
	funcs := template.FuncMap{}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		name, _ := pkg.ConstantString(pair.Key)
		signature, ok := pkg.Info.TypeOf(pair.Value).(*types.Signature)
		if ok {
			results := signature.Results()
			ok = results.Len() == 1 || results.Len() == 2 && results.At(1).Type() == types.Universe.Lookup("error").Type()
		}
		if !ok || !templateFuncName.MatchString(name) {
			return nil, fmt.Errorf("the function %s may be refused, with a panic at start-up", source.Brief(pair.Key))
		}
		funcs[name] = strings.TrimSpace
	}
	return funcs, nil
}
