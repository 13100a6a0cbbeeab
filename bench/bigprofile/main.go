// Bigprofile holds "hotline diagnose FILE" against "go tool pprof -top" on a CPU
// profile of a million distinct stacks, in interleaved runs:
//
//	go run ./bench/bigprofile
//
// Run it from the repository's root, on Linux. The stacks are random walks over
// the functions of hotline's own packages, so the source is found and analysed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/code/source"
)

var (
	stacks = flag.Int("stacks", 1_000_000, "how many stacks the profile has")
	rounds = flag.Int("rounds", 3, "how many runs to make of each tool")
)

func main() { harness.Main(compare) }

func compare(dir string) error {
	file := filepath.Join(dir, "cpu.pprof")
	pprof, err := harness.Output("go", "tool", "-n", "pprof")
	if err != nil {
		return err
	}
	if err := writeProfile(file); err != nil {
		return err
	}
	for range *rounds {
		ours, err := harness.Measure("hotline", "diagnose", file, "--out", filepath.Join(dir, "out"))
		if err != nil {
			return err
		}
		theirs, err := harness.Measure(pprof, "-top", file)
		if err != nil {
			return err
		}
		fmt.Printf("hotline %v, pprof %v: %.2f of the time, %.2f of the memory\n", ours, theirs, ours.Wall.Seconds()/theirs.Wall.Seconds(), ours.PeakMB/theirs.PeakMB)
	}
	return nil
}

func writeProfile(path string) error {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}, Period: 1e7,
	}
	if err := addLocations(p); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	popular := rand.NewZipf(random, 1.1, 1, uint64(len(p.Location)-1))
	random.Shuffle(len(p.Location), func(i, j int) { p.Location[i], p.Location[j] = p.Location[j], p.Location[i] })
	for range *stacks {
		stack := make([]*profile.Location, 8+random.IntN(16))
		for i := range stack {
			stack[i] = p.Location[popular.Uint64()]
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: stack, Value: []int64{1, 1e7}})
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(p.Write(f), f.Close())
}

// addLocations adds one for each outermost statement of each function.
func addLocations(p *profile.Profile) error {
	upper, _ := filepath.Glob("internal/*/*.go")
	lower, _ := filepath.Glob("internal/*/*/*.go")
	fset := token.NewFileSet()
	for _, path := range slices.DeleteFunc(append(upper, lower...), func(path string) bool { return strings.Contains(path, "_") || strings.Contains(path, "testdata") }) {
		file, err := parser.ParseFile(fset, path, nil, 0)
		if err != nil {
			return err
		}
		for _, decl := range file.Decls {
			decl, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			fn := &profile.Function{
				ID: uint64(len(p.Function) + 1), Filename: "/build/" + path, StartLine: int64(fset.Position(decl.Pos()).Line),
				Name: "github.com/hotline/hotline/" + filepath.Dir(path) + "." + source.FunctionName(decl),
			}
			p.Function = append(p.Function, fn)
			for _, statement := range decl.Body.List {
				line := profile.Line{Function: fn, Line: int64(fset.Position(statement.Pos()).Line)}
				p.Location = append(p.Location, &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{line}})
			}
		}
	}
	return nil
}
