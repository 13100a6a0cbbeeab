package bench

import (
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Timed returns a version with the calls of package gate in each benchmark of the targets.
func (s *Suite) Timed(ctx context.Context, version edit.Snapshot) (edit.Snapshot, error) {
	return s.timed.Get(version.ID()+s.harness.ID(), func() (edit.Snapshot, error) { return s.withGates(ctx, version) })
}

func (s *Suite) withGates(ctx context.Context, version edit.Snapshot) (edit.Snapshot, error) {
	targets, err := s.Project.TargetsIn(ctx, version)
	if err != nil {
		return version, err
	}
	version = s.Project.WithTrueLines(version).With(s.harness)
	var in instrument.Instrumenter
	for _, pkg := range targets {
		if s.Project.ReadOnly(pkg) != "" {
			continue
		}
		if pkg.HasTests() {
			in.AddTestFile(pkg, "rate") // for a profile
		}
		for _, path := range append(pkg.TestSources(), filepath.Join(pkg.Dir, harnessFile)) {
			content, _ := version.Read(path)
			if file, err := source.Parse(path, content); err == nil { // or it is absent, or the build reports it
				addGates(&in, file, instrument.RuntimeIn(pkg, "gate"))
			}
		}
	}
	return version.With(in.Files()), nil
}

// addGates puts a gate at the start of every func(b *testing.B) of a file, and in each loop that may be a benchmark's.
func addGates(in *instrument.Instrumenter, file *source.File, gate instrument.Runtime) {
	at := func(n ast.Node) instrument.Point { return instrument.Point{File: file, At: n.Pos() + 1} }
	for n := range ast.Preorder(file.Syntax) {
		var signature *ast.FuncType
		var body *ast.BlockStmt
		switch fn := n.(type) {
		case *ast.FuncDecl:
			signature, body = fn.Type, fn.Body
		case *ast.FuncLit:
			signature, body = fn.Type, fn.Body
		}
		if body == nil {
			continue
		}
		b, pb := parameter(signature, "*testing.B"), parameter(signature, "*testing.PB")
		if b != "" && signature.Params.NumFields() == 1 && signature.Results.NumFields() == 0 {
			in.Call(at(body), gate, "Enter", b)
		}
		loops := timedLoops(body, b, pb)
		if len(loops) > 0 {
			in.Insert(at(body), "var hotlineLeft int; ")
		}
		for _, loop := range loops {
			// The count stays in a register, so an iteration costs two instructions more.
			in.Insert(at(loop), fmt.Sprintf("if hotlineLeft--; hotlineLeft < 0 { hotlineLeft = %s.Tick(%t) }; ", in.Use(file, gate), pb != ""))
			in.Insert(instrument.Point{File: file, At: loop.End()}, fmt.Sprintf("; %s.End(hotlineLeft); hotlineLeft = 0", in.Use(file, gate)))
		}
	}
}

// parameter returns the name of a function's parameter of a type, or "".
func parameter(signature *ast.FuncType, typ string) string {
	for _, param := range signature.Params.List {
		if types.ExprString(param.Type) == typ && len(param.Names) == 1 && param.Names[0].Name != "_" {
			return param.Names[0].Name
		}
	}
	return ""
}

// timedLoops returns the bodies of a function's own loops that go by b.N, b.Loop or pb.Next, but for those that
// come before the timer starts. It may guess wrong, as a survey checks that the iterations add up.
func timedLoops(body *ast.BlockStmt, b, pb string) (loops []*ast.BlockStmt) {
	names := func(n ast.Node, selectors ...string) bool {
		selector, ok := n.(*ast.SelectorExpr)
		return ok && slices.Contains(selectors, types.ExprString(selector))
	}
	counts := func(parts ...ast.Node) bool {
		return slices.ContainsFunc(parts, func(part ast.Node) bool {
			return part != nil && source.Any(part, func(n ast.Node) bool { return names(n, b+".N", b+".Loop", pb+".Next") })
		})
	}
	ast.Inspect(body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ForStmt:
			// A loop with no condition may have to be the function's last statement.
			if n.Cond != nil && counts(n.Init, n.Cond) {
				loops = append(loops, n.Body)
				return false
			}
		case *ast.RangeStmt:
			if counts(n.X) {
				loops = append(loops, n.Body)
				return false
			}
		}
		if names(n, b+".ResetTimer", b+".StartTimer") {
			loops = nil
		}
		return true
	})
	return loops
}
