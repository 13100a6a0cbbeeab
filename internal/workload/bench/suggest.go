package bench

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/code/source"
)

// SuggestBenchmark returns a test file with a benchmark of the function on a
// line, whose arguments are for the user to fill in; or "" if there is none to call.
func SuggestBenchmark(file *source.File, line int) string {
	nodes := file.OnLine(line)
	if len(nodes) < 2 {
		return ""
	}
	decl, ok := nodes[1].Node().(*ast.FuncDecl)
	if !ok || decl.Recv == nil && (decl.Name.Name == "init" || decl.Name.Name == "main") {
		return ""
	}
	pkg := file.Package
	signature := pkg.Info.Defs[decl.Name].(*types.Func).Signature()
	if signature.TypeParams().Len()+signature.RecvTypeParams().Len() > 0 {
		return ""
	}
	imports, taken := map[string]string{"testing": "testing"}, map[string]bool{"b": true, "i": true, "_": true, "": true, "testing": true}
	qualify := func(other *types.Package) string {
		if other == pkg.Types {
			return ""
		}
		for name, n := other.Name(), 2; imports[other.Path()] == ""; name, n = other.Name()+strconv.Itoa(n), n+1 {
			if !taken[name] {
				imports[other.Path()], taken[name] = name, true
			}
		}
		return imports[other.Path()]
	}
	var inputs strings.Builder
	declare := func(v *types.Var) string {
		name, kind := v.Name(), types.TypeString(v.Type(), qualify)
		for n := 1; taken[name] || pkg.Types.Scope().Lookup(name) != nil; n++ {
			name = "input" + strconv.Itoa(n)
		}
		taken[name] = true
		switch pointee, isPointer := strings.CutPrefix(kind, "*"); {
		case isPointer:
			fmt.Fprintf(&inputs, "%s := new(%s)\n", name, pointee)
		case kind == "io.Writer" && file.Allows("go1.16"):
			fmt.Fprintf(&inputs, "%s := io.Discard\n", name)
		case kind == "context.Context":
			fmt.Fprintf(&inputs, "%s := context.Background()\n", name)
		default:
			fmt.Fprintf(&inputs, "var %s %s\n", name, kind)
		}
		return name
	}
	call := decl.Name.Name
	if signature.Recv() != nil {
		call = declare(signature.Recv()) + "." + call
	}
	var args []string
	for v := range signature.Params().Variables() {
		args = append(args, declare(v))
	}
	if signature.Variadic() {
		args[len(args)-1] += "..."
	}
	call += "(" + strings.Join(args, ", ") + ")"
	loop := "b.ResetTimer()\nfor i := 0; i < b.N; i++"
	if file.Allows("go1.24") {
		loop = "for b.Loop()"
	}
	var standard, others []string
	for _, importPath := range slices.Sorted(maps.Keys(imports)) {
		spec := strconv.Quote(importPath)
		if imports[importPath] != path.Base(importPath) {
			spec = imports[importPath] + " " + spec
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others = append(others, spec)
		} else {
			standard = append(standard, spec)
		}
	}
	quoted := slices.Concat(standard, []string{""}, others)
	name := strings.NewReplacer("(", "", "*", "", ")", "", ".", "_").Replace(source.FunctionName(decl))
	_, initial := utf8.DecodeRuneInString(name)
	text, _ := format.Source(fmt.Appendf(nil, "package %s\n\nimport (\n%s\n)\n\nfunc Benchmark%s(b *testing.B) {\n// Set up inputs like those of production.\n%sb.ReportAllocs()\n%s {\n%s\n}\n}\n",
		pkg.Listed.Name, strings.Join(quoted, "\n"), strings.ToUpper(name[:initial])+name[initial:], &inputs, loop, call))
	return string(text)
}
