package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Place is a line of a file.
type Place struct {
	File string
	Line int
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

func heaviestFirst(weights map[Place]float64) []Place {
	return slices.SortedFunc(maps.Keys(weights), func(a, b Place) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), comparePlaces(a, b))
	})
}

// A Finding is a cause with the cost that it accounts for.
type Finding struct {
	*rule.Rule
	Place                   // usually, the line with the most cost
	Others          []Place // with the rest of it
	Edit            Place   // where the fix goes, if the rule names a place
	Function        string
	Stale           bool // see hotspot.Spot
	Summary, Remedy string
	Samples         []hotspot.Sample
	// Shared is cost that an earlier rule accounts for, and that this one's
	// rewrite could save too.
	Shared []hotspot.Sample

	file    *source.File
	match   rule.Match
	weights map[Place]float64
	written func() ([]Candidate, error)
}

// Shares adds up samples for each workload that has any.
func Shares(samples ...[]hotspot.Sample) map[int]result.Share {
	shares := make(map[int]result.Share)
	for _, list := range samples {
		for _, s := range list {
			shares[s.Workload] = shares[s.Workload].Plus(s.Share)
		}
	}
	return shares
}

// AnchorPlace returns the line that stands for the finding, whichever of its lines is hottest.
func (f *Finding) AnchorPlace() Place {
	if !f.match.Anchor.IsValid() {
		return f.Place
	}
	file := f.file.Package.Program.FileAt(f.match.Anchor)
	return Place{file.Path, file.Line(f.match.Anchor)}
}

// Anchor returns the code from where the finding starts to the end of that
// line, which tells two findings on one line apart.
func (f *Finding) Anchor() string {
	if !f.match.Anchor.IsValid() {
		return ""
	}
	file := f.file.Package.Program.FileAt(f.match.Anchor)
	text, _, _ := strings.Cut(file.Between(f.match.Anchor, file.Syntax.FileEnd), "\n")
	return text
}

// Unexplained reports whether the finding allocates for no known cause, so that
// the compiler's escapes may name one.
func (f *Finding) Unexplained() bool {
	return f.Rule == HotLine && slices.ContainsFunc(f.Samples, func(s hotspot.Sample) bool { return s.ObjectSize > 0 || s.Callees.Has("runtime.mallocgc") })
}

// Untouchable says why the finding's lines may not be rewritten, if so. The
// edit itself may be on another line than the comment that protects them.
func (f *Finding) Untouchable() error {
	if f.file == nil {
		return errors.New("the file is not Go source")
	}
	if f.file.Generated() {
		return source.ErrGenerated
	}
	for _, at := range append([]Place{f.Place}, f.Others...) {
		if at.File == f.File && slices.ContainsFunc(f.file.Protected(), func(lines edit.Span) bool { return lines.Contains(at.Line) }) {
			return source.ErrProtected
		}
	}
	return nil
}

// A Candidate is a rewrite, as the files that it changes.
type Candidate struct {
	Description string
	Files       edit.Tree
	of          *Finding
}

// Candidates returns the rewrites to try, best first. If the cause has
// rewrites but none is safe here, the error says why.
func (f *Finding) Candidates() ([]Candidate, error) {
	if f.written == nil {
		f.written = sync.OnceValues(f.writeCandidates)
	}
	return f.written()
}

func (f *Finding) writeCandidates() (candidates []Candidate, err error) {
	defer recoverAs(&err, f.Cause, f.Place)
	if f.match.Plan == nil {
		return nil, nil
	}
	if err := f.Untouchable(); err != nil {
		return nil, err
	}
	fixes, err := f.match.Plan()
	if err == nil {
		err = f.checkUnit()
	}
	if err != nil {
		return nil, err
	}
	for _, fix := range fixes {
		rewrite := refactor.New(f.file)
		fix.Write(rewrite)
		var files edit.Tree
		if files, err = rewrite.Finish(); err == nil {
			err = f.checkFunctionValues(files)
		}
		if err == nil {
			candidates = append(candidates, Candidate{fix.Description, files, f})
		}
	}
	if len(candidates) > 0 {
		return candidates, nil
	}
	return nil, err
}

// checkFunctionValues refuses a rewrite that replaces a call of a function value, as its variable may be left over.
func (f *Finding) checkFunctionValues(files edit.Tree) error {
	for c := range f.file.Cursor.Preorder((*ast.CallExpr)(nil)) {
		call := c.Node().(*ast.CallExpr)
		if f.file.Package.FunctionValue(call) == nil || files[f.file.Path] == nil {
			continue
		}
		if start := []byte(f.file.Source(call.Fun) + "("); bytes.Count(files[f.file.Path], start) < bytes.Count(f.file.Text, start) {
			return fmt.Errorf("the call goes through the variable %s", source.Brief(call.Fun))
		}
	}
	return nil
}

// newFinding returns the finding of a match on a line of file, with no cost yet.
func newFinding(r *rule.Rule, file *source.File, at Place, m rule.Match) *Finding {
	f := &Finding{Rule: r, Place: at, Summary: m.Summary, Remedy: m.Remedy, file: file, match: m}
	if file == nil {
		return f
	}
	locate := func(pos token.Pos) (*source.File, Place) {
		holder := file.Package.Program.FileAt(pos)
		return holder, Place{holder.Path, holder.Line(pos)}
	}
	if m.At.IsValid() {
		f.file, f.Place = locate(m.At)
	}
	if m.EditAt.IsValid() {
		_, f.Edit = locate(m.EditAt)
	}
	f.Function = f.file.FunctionAt(f.Line)
	return f
}

// absorb joins a finding on another line, and speaks of the costlier one.
func (f *Finding) absorb(other *Finding) {
	heaviest := slices.Max(slices.Collect(maps.Values(f.weights)))
	samples, shared, weights := append(f.Samples, other.Samples...), append(f.Shared, other.Shared...), f.weights
	for at, weight := range other.weights {
		if weights[at] += weight; weight > heaviest {
			*f = *other
		}
	}
	f.Samples, f.Shared, f.weights = samples, shared, weights
}

// listOthers names the other lines with a part of the cost that is worth a look.
func (f *Finding) listOthers() {
	const most, negligible = 6, 0.03
	total := rule.Weigh(f.Samples)
	for _, at := range heaviestFirst(f.weights) {
		if at != f.Place && len(f.Others) < most && f.weights[at] >= negligible*total {
			f.Others = append(f.Others, at)
		}
	}
	slices.SortFunc(f.Others, comparePlaces)
}
