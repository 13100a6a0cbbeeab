package bench

// This file writes a benchmark for a package that has only tests.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/rt/calls"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An Argument is what the tests have passed to a function.
type Argument struct {
	Kind string // as package calls has it
	Text string
	File string // that holds just this text, if any, from the function's directory
}

// LargestCall runs the tests that stand in for benchmarks, and returns the largest arguments that they give a function, or none.
func (s *Suite) LargestCall(ctx context.Context, file *source.File, decl *ast.FuncDecl, benchmarks []*workload.Benchmark) ([]Argument, error) {
	pkg := file.Package.Listed
	if s.Project.ReadOnly(pkg) != "" || decl.Type.Params.NumFields() == 0 {
		return nil, nil
	}
	benchmarks = slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool { return b.Name != workload.TestsBenchmark })
	own := max(0, slices.IndexFunc(benchmarks, func(b *workload.Benchmark) bool { return b.Package.Dir == pkg.Dir }))
	dir, err := s.Project.TempDir("largest")
	if err != nil {
		return nil, err
	}
	var in instrument.Instrumenter
	in.KeepLargestCall(file, decl)
	cmd, err := s.Command(ctx, gotool.Build{Snapshot: s.Project.Disk.With(in.Files())}, benchmarks[own], 1)
	if errors.As(err, new(*gotool.Error)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, calls.LargestVariable+"="+filepath.Join(dir, "call"))
	if _, err := proc.Run(ctx, cmd); err != nil {
		return nil, err
	}
	saved, err := edit.ReadDisk(filepath.Join(dir, "call"))
	var arguments []Argument
	for line := range strings.Lines(string(saved)) {
		kind, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, _ := strconv.Unquote(quoted) // the runtime wrote it
		arguments = append(arguments, Argument{kind, text, fileHolding(text, s.Project.Root, pkg.Dir)})
	}
	return arguments, err
}

// fileHolding returns the path from dir of a file below root that has a long text, or "".
func fileHolding(text, root, dir string) string {
	const worthAFile = 200
	if len(text) < worthAFile {
		return ""
	}
	for _, file := range edit.FilesBelow(root) {
		if info, err := os.Stat(file); err != nil || info.Size() != int64(len(text)) {
			continue
		}
		if content, _ := os.ReadFile(file); bytes.Equal(content, []byte(text)) {
			relative, _ := filepath.Rel(dir, file) // both are absolute
			return filepath.ToSlash(relative)
		}
	}
	return ""
}

// CanSuggest reports whether a benchmark can call a function.
func CanSuggest(file *source.File, decl *ast.FuncDecl) bool {
	signature := file.Package.Info.Defs[decl.Name].(*types.Func).Signature()
	isStart := decl.Recv == nil && (decl.Name.Name == "init" || decl.Name.Name == "main")
	return !isStart && signature.TypeParams().Len()+signature.RecvTypeParams().Len() == 0
}

// A draft is a benchmark that is being written.
type draft struct {
	*source.File
	imports     map[string]string // names by path
	taken       map[string]bool
	setup, each strings.Builder // before the loop, and in it
}

// SuggestBenchmark returns a test file with a benchmark of a function. The user has to fill in what arguments lacks.
func SuggestBenchmark(file *source.File, decl *ast.FuncDecl, arguments []Argument) string {
	d := &draft{File: file, imports: map[string]string{"testing": "testing"}, taken: map[string]bool{"b": true, "i": true, "err": true, "_": true, "": true, "testing": true}}
	signature := file.Package.Info.Defs[decl.Name].(*types.Func).Signature()
	comment, call := "// Set up inputs like those of production.", decl.Name.Name
	if len(arguments) > 0 {
		comment = "// These are the largest inputs that the tests have. Make them like those of production."
	}
	if signature.Recv() != nil {
		call = d.declare(signature.Recv(), Argument{}) + "." + call
	}
	var args []string
	for i, v := range slices.Collect(signature.Params().Variables()) {
		var given Argument
		if i < len(arguments) {
			given = arguments[i]
		}
		args = append(args, d.declare(v, given))
	}
	if signature.Variadic() {
		args[len(args)-1] += "..."
	}
	loop := "b.ResetTimer()\nfor i := 0; i < b.N; i++"
	if file.Allows("go1.24") {
		loop = "for b.Loop()"
	}
	name := refactor.UpperFirst(strings.NewReplacer("(", "", "*", "", ")", "", ".", "_").Replace(source.FunctionName(decl)))
	text, _ := format.Source(fmt.Appendf(nil, "package %s\n\nimport (\n%s\n)\n\nfunc Benchmark%s(b *testing.B) {\n%s\n%sb.ReportAllocs()\n%s {\n%s%s(%s)\n}\n}\n",
		file.Package.Listed.Name, d.importLines(), name, comment, &d.setup, loop, &d.each, call, strings.Join(args, ", ")))
	return string(text)
}

// declare adds a variable for a parameter, and returns its name.
func (d *draft) declare(v *types.Var, given Argument) string {
	const longestLiteral = 4 << 10
	if given.File == "" && len(given.Text) > longestLiteral && given.Kind == calls.Literal {
		given = Argument{}
	}
	kind := types.TypeString(v.Type(), func(other *types.Package) string { return other.Name() })
	typeName := func() string { return types.TypeString(v.Type(), d.qualify) }
	name := d.name(v.Name())
	switch {
	case given.Kind == calls.Text && kind == "io.Reader":
		text := d.name("text")
		d.declareText(text, "string", given)
		fmt.Fprintf(&d.each, "%s := %s.NewReader(%s)\n", name, d.use("strings"), text)
	case given.Kind == calls.Text && source.IsText(v.Type()):
		d.declareText(name, typeName(), given)
	case given.Kind == calls.Text && types.IsInterface(v.Type()) && v.Type().Underlying().(*types.Interface).Empty():
		d.declareText(name, "string", given)
	case given.Kind == calls.Literal && source.BasicKind(v.Type()) != types.Invalid && kind != "int" && kind != "bool":
		fmt.Fprintf(&d.setup, "%s := %s(%s)\n", name, typeName(), given.Text)
	case given.Kind == calls.Literal && !strings.HasSuffix(given.Text, "(nil)"):
		fmt.Fprintf(&d.setup, "%s := %s\n", name, given.Text)
	case d.constructorOf(v.Type()) != "":
		fmt.Fprintf(&d.setup, "%s := %s()\n", name, d.constructorOf(v.Type()))
	case strings.HasPrefix(kind, "*"):
		fmt.Fprintf(&d.setup, "%s := new(%s)\n", name, typeName()[1:])
	case kind == "io.Writer" && d.Allows("go1.16"):
		fmt.Fprintf(&d.setup, "%s := %s.Discard\n", name, d.use("io"))
	case kind == "context.Context":
		fmt.Fprintf(&d.setup, "%s := %s.Background()\n", name, d.use("context"))
	default:
		fmt.Fprintf(&d.setup, "var %s %s\n", name, typeName())
	}
	return name
}

func (d *draft) declareText(name, kind string, given Argument) {
	value, valueKind := strconv.Quote(given.Text), "string"
	if strings.Contains(given.Text, "\n") && strconv.CanBackquote(strings.ReplaceAll(given.Text, "\n", "")) {
		value = "`" + given.Text + "`"
	}
	if given.File != "" {
		if value, valueKind = name, "[]byte"; kind != valueKind {
			value = d.name("data")
		}
		library := map[bool]string{true: "os", false: "io/ioutil"}[d.Allows("go1.16")]
		fmt.Fprintf(&d.setup, "%s, err := %s.ReadFile(%q)\nif err != nil {\nb.Fatal(err)\n}\n", value, d.use(library), given.File)
	}
	if kind != valueKind {
		value = kind + "(" + value + ")"
	}
	if value != name {
		fmt.Fprintf(&d.setup, "%s := %s\n", name, value)
	}
}

// constructorOf returns a function of the package, such as NewT, that makes a t out of nothing; or "".
func (d *draft) constructorOf(t types.Type) string {
	scope := d.Package.Types.Scope()
	for _, name := range scope.Names() {
		fn, ok := scope.Lookup(name).(*types.Func)
		if !ok || !strings.HasPrefix(name, "New") || fn.Signature().TypeParams().Len() > 0 {
			continue
		}
		params, results := fn.Signature().Params(), fn.Signature().Results()
		if (params.Len() == 0 || params.Len() == 1 && fn.Signature().Variadic()) && results.Len() == 1 && types.Identical(results.At(0).Type(), t) {
			return name
		}
	}
	return ""
}

func (d *draft) name(wanted string) string {
	name := wanted
	for n := 1; d.taken[name] || d.Package.Types.Scope().Lookup(name) != nil; n++ {
		name = "input" + strconv.Itoa(n)
	}
	d.taken[name] = true
	return name
}

func (d *draft) use(importPath string) string {
	return d.qualify(types.NewPackage(importPath, path.Base(importPath)))
}

func (d *draft) qualify(other *types.Package) string {
	if other == d.Package.Types {
		return ""
	}
	for name, n := other.Name(), 2; d.imports[other.Path()] == ""; name, n = other.Name()+strconv.Itoa(n), n+1 {
		if !d.taken[name] {
			d.imports[other.Path()], d.taken[name] = name, true
		}
	}
	return d.imports[other.Path()]
}

func (d *draft) importLines() string {
	var standard, others []string
	for _, importPath := range slices.Sorted(maps.Keys(d.imports)) {
		spec := strconv.Quote(importPath)
		if d.imports[importPath] != path.Base(importPath) {
			spec = d.imports[importPath] + " " + spec
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others = append(others, spec)
		} else {
			standard = append(standard, spec)
		}
	}
	return strings.Join(slices.Concat(standard, []string{""}, others), "\n")
}
