package rules

// This file lets counts from a short run add to what a profile and the syntax have shown.

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"math"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules/repeated"
	"github.com/hotline/hotline/internal/rules/rule"
)

// A Question asks for counts.
type Question struct {
	Counters []instrument.Counter
	// Answer rewords the finding, given each count for one operation.
	Answer func(perOp []float64)
}

// mostlyFails is the share of failures from which a cheap test is worth a thought.
const mostlyFails = 0.8

// Questions returns those of a finding, to be answered in order.
func (f *Finding) Questions() (questions []Question) {
	if len(f.match.Counted) > 0 {
		q := Question{Answer: func(perOp []float64) {
			if slices.Min(perOp) > 0 {
				f.Summary, f.Remedy = f.match.Retell(perOp)
			}
		}}
		for _, c := range f.match.Counted {
			q.Counters = append(q.Counters, f.counterAt(c))
		}
		questions = append(questions, q)
	}
	for _, c := range f.nodes() {
		if _, isCall := c.Node().(*ast.CallExpr); !isCall {
			continue
		}
		attempt, ok := repeated.AttemptAt(f.file.Package, c)
		if ok && slices.ContainsFunc(f.Samples, rule.Calling(rule.ProfileName(f.file.Package.Callee(attempt.Call)))) {
			counter := instrument.Counter{Point: instrument.Point{File: f.file}, Condition: attempt.Condition}
			return append(questions, Question{[]instrument.Counter{counter}, func(perOp []float64) { f.tellOfFailures(attempt, perOp[0], perOp[1]) }})
		}
	}
	return questions
}

// nodes returns those on the finding's line, innermost first.
func (f *Finding) nodes() []inspector.Cursor {
	if f.file == nil {
		return nil
	}
	return rule.NewProfile(nil).SiteAt(f.file, &hotspot.Spot{File: f.File, Line: f.Line}).Nodes
}

func (f *Finding) counterAt(c inspector.Cursor) instrument.Counter {
	return instrument.Counter{Point: instrument.Point{File: f.file.Package.Program.FileAt(c.Node().Pos()), At: c.Node().Pos()}}
}

// Statement returns a counter of the statement on the finding's line.
func (f *Finding) Statement() (instrument.Counter, bool) {
	if nodes := f.nodes(); len(nodes) > 0 {
		if statement, ok := rule.Countable(nodes[0]); ok {
			return f.counterAt(statement), true
		}
	}
	return instrument.Counter{}, false
}

// recast gives the finding a cause that counts have shown. One that has a rewrite keeps its own, and only gains the sentence.
func (f *Finding) recast(r *rule.Rule, summary, remedy string) {
	if candidates, _ := f.Candidates(); len(candidates) > 0 || r == repeated.Superlinear && f.Rule != HotLine {
		f.Summary += " " + summary
		return
	}
	if f.Rule == HotLine {
		summary += " " + cmp.Or(f.match.Summary, f.Summary) // the match's has no count in it
	}
	f.Rule, f.Summary, f.Remedy, f.Edit = r, summary, remedy, Place{}
}

const cheapTestFirst = "Rule most inputs out first, with a cheap test of the length, the first byte or a literal part."

func (f *Finding) tellOfFailures(attempt repeated.Attempt, held, notHeld float64) {
	failures := notHeld
	if attempt.FailsIf {
		failures = held
	}
	// With one try in an operation, the benchmark is of that very failure.
	if all := held + notHeld; all >= 2 && failures >= mostlyFails*all {
		f.recast(repeated.FailingParse, describeFailures(source.Brief(attempt.Call.Fun), failures, all), cheapTestFirst)
	}
}

func describeFailures(what string, failures, all float64) string {
	return fmt.Sprintf("%s is called %s an operation, and %.0f%% of those calls fail.", what, result.Times(all), math.Floor(100*failures/all+1e-9))
}

// A Sized is a finding in a benchmark whose name has a size.
type Sized struct {
	Size, Nanoseconds float64
	Runs              float64 // of its statement; 0 if that is not known
}

// Exponent returns the power of the size with which the time grows.
func Exponent(small, large Sized) float64 {
	return math.Log(large.Nanoseconds/small.Nanoseconds) / math.Log(large.Size/small.Size)
}

// TellOfGrowth is for a finding whose cost grows faster than the size.
func (f *Finding) TellOfGrowth(small, large Sized) {
	grouped := func(n float64) string { return result.Grouped(int64(math.Round(n))) }
	summary := fmt.Sprintf("From size %s to %s, the time here grows %s-fold, about as n^%.1f.", grouped(small.Size), grouped(large.Size), grouped(large.Nanoseconds/small.Nanoseconds), Exponent(small, large))
	if min(small.Runs, large.Runs) >= 1 {
		summary += fmt.Sprintf(" The line runs %s an operation at the first size, and %s at the second.", result.Times(small.Runs), result.Times(large.Runs))
	}
	f.recast(repeated.Superlinear, summary, "Find the work that each item does for all the others, and do it once: keep an index or a running result, or sort first.")
}

// Calls are those of one function, in a short run.
type Calls struct {
	PerOp, FailedPerOp float64
	// Distinct and Varying are of the whole run. They count arguments, and answers that the same arguments did not give before.
	Distinct, Varying float64
	// Repeats is how often in an operation the benchmark itself makes the same call of the code above.
	Repeats     float64
	Nanoseconds float64 // of each
}

// MayRepeatOrFail reports whether FindInCalls can have anything to say of a function.
func MayRepeatOrFail(decl *ast.FuncDecl) bool {
	return decl.Body != nil && decl.Type.Results.NumFields() > 0
}

// FindInCalls returns a finding for a function that repeats its answers or nearly always fails, or nil. It has no samples.
func FindInCalls(file *source.File, decl *ast.FuncDecl, calls Calls) *Finding {
	// A lookup in a cache, or a cheap test, would save next to nothing of a quicker call.
	const worthSaving, often = 80, 5
	c, _ := file.Cursor.FindNode(decl)
	name, own := source.FunctionName(decl), calls.PerOp/max(calls.Repeats, 1)
	f := &Finding{Place: Place{file.Path, file.Line(decl.Pos())}, Function: name, file: file}
	switch {
	case calls.Nanoseconds < worthSaving || len(effects.Of(file.Package, c).Writes) > 0:
		return nil
	case calls.Varying == 0 && calls.Distinct > 0 && own >= often*calls.Distinct && answersWithValue(file.Package, c) && !isConstructor(file.Package, decl):
		f.Rule = repeated.RepeatedCall
		f.Summary = fmt.Sprintf("%s gets %s calls an operation, with %s, and gives the same answer for each every time.",
			name, result.Grouped(int64(math.Round(calls.PerOp))), result.Count(int(calls.Distinct), "distinct argument"))
		f.Remedy = "Work each answer out once: call it before the loop, or keep its results in a map."
	case own >= 2 && calls.FailedPerOp >= mostlyFails*calls.PerOp && readsText(file.Package, decl) && parses(file.Package, decl, 2):
		f.Rule, f.Summary, f.Remedy = repeated.FailingParse, describeFailures(name, calls.FailedPerOp, calls.PerOp), cheapTestFirst
	default:
		return nil
	}
	return f
}

// answersWithValue reports whether a function is there for its results. One that may do unseen things must
// return more than a count, a flag or an error, as a write does.
func answersWithValue(pkg *source.Package, decl inspector.Cursor) bool {
	if !effects.May(pkg, effects.Unknown, decl.Node()) {
		return true
	}
	return slices.ContainsFunc(decl.Node().(*ast.FuncDecl).Type.Results.List, func(field *ast.Field) bool {
		t := pkg.Info.TypeOf(field.Type)
		return source.IsString(t) || source.BasicKind(t) == types.Invalid && !source.IsErrorType(t)
	})
}

// isConstructor reports whether a function is there to return a new object, which its callers then fill or change.
func isConstructor(pkg *source.Package, decl *ast.FuncDecl) bool {
	made := pkg.Info.TypeOf(decl.Type.Results.List[0].Type)
	if source.IsString(made) || !source.HoldsReferences(made) {
		return false
	}
	return decl.Recv == nil && decl.Type.Params.NumFields() == 0 || source.HasAnyPrefix(strings.ToLower(decl.Name.Name), "new", "make", "clone", "copy")
}

func readsText(pkg *source.Package, decl *ast.FuncDecl) bool {
	return slices.ContainsFunc(decl.Type.Params.List, func(field *ast.Field) bool {
		return source.IsText(pkg.Info.TypeOf(field.Type))
	})
}

// parses reports whether a function, or one that it calls within some depth, looks into text.
func parses(pkg *source.Package, decl ast.Node, depth int) bool {
	return source.Any(decl, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.RangeStmt:
			return source.IsText(pkg.Info.TypeOf(n.X))
		case *ast.IndexExpr:
			return source.IsText(pkg.Info.TypeOf(n.X))
		case *ast.CallExpr:
			if callee, isOwn := pkg.Declaration(n); isOwn {
				return depth > 0 && parses(pkg, callee.Node(), depth-1)
			}
			return pkg.Facts(n).Has(stdfacts.Parses) || pkg.Calls(n, "(*regexp.Regexp).", "regexp.Match", "fmt.Sscan", "encoding/json.Unmarshal")
		}
		return false
	})
}
