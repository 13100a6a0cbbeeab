package rules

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

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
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
func rebuiltTemplate(s site, c inspector.Cursor) (match, bool) {
	importPath, step := templateStep(s.Package, c.Node())
	if strings.HasPrefix(step, "Execute") {
		v := s.Package.Var(receiverOf(s.Package, c.Node().(*ast.CallExpr)))
		if v == nil {
			return match{}, false
		}
		def, ok := s.Package.Def(v)
		if !ok || !source.SameFunction(def, c) || def.ParentEdgeKind() != edge.AssignStmt_Lhs {
			return match{}, false
		}
		c = def.Parent().ChildAt(edge.AssignStmt_Rhs, 0)
		importPath, step = templateStep(s.Package, c.Node())
	}
	if step != "Must" && !strings.HasPrefix(step, "Parse") {
		return match{}, false
	}
	outer := c.Parent()
	if c.ParentEdgeKind() == edge.SelectorExpr_X {
		outer = outer.Parent()
	}
	if _, next := templateStep(s.Package, outer.Node()); buildsTemplate(next) {
		return match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	return match{
		anchor: call.Lparen, editAt: call.Pos(),
		claims: func(sample hotspot.Sample) bool {
			if sample.Callees.Has("html/template.escapeTemplate", "text/template.builtinFuncs") {
				return true
			}
			return sample.Callees.Enters(importPath+".") && buildsTemplate(lastName(sample.Callees[0].Function))
		},
		summary: "The template is parsed on every call.",
		remedy:  "Parse it once, in a package-level variable: a template may be executed concurrently.",
		plan: func() ([]fix, error) {
			parsed, err := replayTemplate(s.Package, call)
			if err != nil {
				return nil, err
			}
			names := functionNames(c, "Template")
			if name := camelCase(parsed.Name()); meaningful(name) {
				names = slices.Insert(names, 0, name+"Template")
			}
			h := hoist{site: s, at: c, moved: call, fallible: step != "Must", what: "parse the template", names: names}
			if h.fallible {
				h.initial = func(r *source.Rewrite, moved string) string {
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
		return nil, fmt.Errorf("the template starts from %s, which is not built in the same expression", brief(e))
	}
	call := ast.Unparen(e).(*ast.CallExpr)
	if step == "Must" {
		return replayTemplate(pkg, call.Args[0])
	}
	if strings.HasPrefix(step, "Parse") && step != "Parse" {
		return nil, errors.New("the template's files may change, or be missing at start-up")
	}
	t := template.New("")
	if receiver := receiverOf(pkg, call); receiver != nil {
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
		text, ok := constantString(pkg, arg)
		if !ok {
			return nil, fmt.Errorf("%s is not a constant", brief(arg))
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
	return nil, fmt.Errorf("%s may fail at start-up", brief(call.Fun))
}

var (
	templateOption   = regexp.MustCompile(`^missingkey=(default|invalid|zero|error)$`)
	templateFuncName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
)

// standIns returns a function for each name in a FuncMap literal, if Funcs
// would accept the real ones.
func standIns(pkg *source.Package, e ast.Expr) (template.FuncMap, error) {
	if value, ok := fixedValue(pkg, e); ok && len(pkg.Uses(pkg.Var(e))) == 1 {
		e = value.Node().(ast.Expr)
	}
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return nil, fmt.Errorf("the functions in %s may change", brief(e))
	}
	funcs := template.FuncMap{}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		name, _ := constantString(pkg, pair.Key)
		signature, ok := pkg.Info.TypeOf(pair.Value).(*types.Signature)
		if ok {
			results := signature.Results()
			ok = results.Len() == 1 || results.Len() == 2 && results.At(1).Type() == types.Universe.Lookup("error").Type()
		}
		if !ok || !templateFuncName.MatchString(name) {
			return nil, fmt.Errorf("the function %s may be refused, with a panic at start-up", brief(pair.Key))
		}
		funcs[name] = strings.TrimSpace
	}
	return funcs, nil
}
