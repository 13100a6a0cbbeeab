package rules

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/hotspot"
	"github.com/hotline/hotline/internal/source"
)

var corpus = flag.String("corpus", "go/doc/comment,text/tabwriter,mime", "the packages for TestRewritesOfRealCodeCompile, such as std")

// TestRewritesOfRealCodeCompile takes every line of real packages for hot. No
// rule may panic, and every rewrite must type-check. With -v it prints them.
func TestRewritesOfRealCodeCompile(t *testing.T) {
	t.Parallel()
	project, err := gotool.OpenProject(t.Context(), strings.Split(*corpus, ","), gotool.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	defer project.Close()
	program, err := source.Load(t.Context(), project.Tool, nil, gotool.ImportPaths(project.Targets)...)
	if err != nil {
		t.Fatal(err)
	}
	rewrites := 0
	for _, pkg := range program.Packages {
		for _, file := range pkg.Files {
			for _, files := range everyRewrite(t, file) {
				rewrites++
				changes, _ := edit.Changes(nil, files)
				patch := edit.Patch(project.Root, changes)
				t.Log(patch)
				if _, err := pkg.With(t.Context(), files); err != nil {
					t.Errorf("%v\n%s", err, patch)
				}
			}
		}
	}
	if rewrites == 0 {
		t.Error("nothing was rewritten")
	}
}

var ownFault = regexp.MustCompile(`has a bug|edits conflict|not valid Go`)

func everyRewrite(t *testing.T, file *source.File) []edit.Tree {
	var contents []edit.Tree
	seen := make(map[string]bool)
	for line := range file.Line(file.Syntax.End()) {
		s := newSurvey(nil).site(file, &hotspot.Spot{File: file.Path, Line: line + 1})
		for _, rule := range All() {
			if rule.Rewrite == "" {
				continue
			}
			for _, m := range rule.match(s) {
				candidates, err := newFinding(rule, file, Place{file.Path, line + 1}, m).Candidates()
				if err != nil && ownFault.MatchString(err.Error()) {
					t.Errorf("%s:%d: %v", file.Path, line+1, err)
				}
				for _, c := range candidates {
					if !seen[c.Files.ID()] {
						seen[c.Files.ID()], contents = true, append(contents, c.Files)
					}
				}
			}
		}
	}
	return contents
}
