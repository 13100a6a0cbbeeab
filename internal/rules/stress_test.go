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
// rule may panic, and every rewrite must compile. With -v it prints them.
func TestRewritesOfRealCodeCompile(t *testing.T) {
	t.Parallel()
	project, err := gotool.OpenProject(t.Context(), strings.Split(*corpus, ","), gotool.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	defer project.Close()
	if !project.CanOverlay(project.Targets[0]) {
		t.Skip("a downloaded toolchain cannot be overlaid")
	}
	program, err := source.Load(t.Context(), project.Tool, nil, gotool.ImportPaths(project.Targets)...)
	if err != nil {
		t.Fatal(err)
	}
	rewrites := 0
	for _, pkg := range program.Packages {
		for _, file := range pkg.Files {
			for _, content := range everyRewrite(t, file) {
				rewrites++
				patch := edit.Patch(project.Root, []edit.Change{{Path: file.Path, Before: file.Raw, After: content}})
				t.Log(patch)
				_, err := project.Compile(t.Context(), edit.Tree{file.Path: content}, pkg.Listed.ImportPath)
				// Low in the standard library, a new import may be a cycle.
				if err != nil && !strings.Contains(err.Error(), "import cycle") {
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

func everyRewrite(t *testing.T, file *source.File) [][]byte {
	var contents [][]byte
	seen := make(map[string]bool)
	for line := range file.Line(file.Syntax.End()) {
		s := newSite(file, &hotspot.Spot{File: file.Path, Line: line + 1})
		for _, rule := range All() {
			if rule == hotLine {
				continue
			}
			for _, m := range rule.match(s) {
				candidates, err := (&Finding{Cause: rule.Cause, File: file.Path, Line: line + 1, file: file, match: m}).Candidates()
				if err != nil && ownFault.MatchString(err.Error()) {
					t.Errorf("%s:%d: %v", file.Path, line+1, err)
				}
				for _, c := range candidates {
					if content := c.Files[file.Path]; !seen[string(content)] {
						seen[string(content)], contents = true, append(contents, content)
					}
				}
			}
		}
	}
	return contents
}
