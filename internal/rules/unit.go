package rules

// This file makes a rewrite take in its neighbours, so that a function is not left in two styles.

import (
	"context"
	"fmt"
	"go/ast"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules/rule"
)

// kinIn returns the matches in the finding's function that are of its kind, hot or not, in a version of its file.
func (f *Finding) kinIn(file *source.File) (kin []*Finding) {
	i := slices.IndexFunc(file.Syntax.Decls, func(decl ast.Decl) bool {
		fn, ok := decl.(*ast.FuncDecl)
		return ok && source.FunctionName(fn) == f.Function && f.Function != "init"
	})
	if i < 0 || f.match.Kind == "" {
		return nil
	}
	lines, profile := file.Lines(file.Syntax.Decls[i]), rule.NewProfile(nil)
	for line := lines.Start; line < lines.End; line++ {
		for _, m := range f.Match(profile.SiteAt(file, &hotspot.Spot{File: file.Path, Line: line})) {
			if m.Kind == f.match.Kind && !slices.ContainsFunc(kin, func(other *Finding) bool { return other.match.Anchor == m.Anchor }) {
				kin = append(kin, newFinding(f.Rule, file, Place{file.Path, line}, m))
			}
		}
	}
	return kin
}

// checkUnit refuses a rewrite that would leave a statement of the same kind, in the same block, as it is.
func (f *Finding) checkUnit() error {
	if !f.match.AllOrNone {
		return nil
	}
	blockOf := func(other *Finding) ast.Node {
		c, _ := f.file.Cursor.FindByPos(other.match.Anchor, other.match.Anchor)
		statement, _ := source.Statement(c)
		return statement.Parent().Node()
	}
	for _, other := range f.kinIn(f.file) {
		if other.match.Anchor == f.match.Anchor || blockOf(other) != blockOf(f) {
			continue
		}
		if _, err := other.match.Plan(); err != nil {
			return fmt.Errorf("line %d would be left in the old style, as %w", other.Line, err)
		}
	}
	return nil
}

// WithNeighbours returns the candidate with the rewrites of the other matches of its kind in its function.
func (candidate Candidate) WithNeighbours(ctx context.Context) Candidate {
	const most = 60
	f := candidate.of
	if f == nil || len(f.kinIn(f.file)) < 2 {
		return candidate
	}
	whole, pkg := candidate, f.file.Package
	for places, files := 1, candidate.Files; files != nil && places <= most; places++ {
		var err error
		if pkg, err = pkg.Edited(ctx, files); err != nil {
			break
		}
		if whole.Files, files = whole.Files.With(files), nil; places > 1 {
			whole.Description = fmt.Sprintf("%s, and likewise in %s of %s", candidate.Description, result.Count(places-1, "more place"), f.Function)
		}
		for _, other := range f.kinIn(pkg.Program.File(f.file.Path)) {
			if candidates, _ := other.Candidates(); len(candidates) > 0 {
				alike := slices.IndexFunc(candidates, func(c Candidate) bool { return c.Description == candidate.Description })
				if alike < 0 {
					alike = len(candidates) - 1 // the plainest
				}
				files = candidates[alike].Files
				break
			}
		}
	}
	return whole
}
