package rules

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

var corpus = flag.String("corpus", "go/doc/comment,text/tabwriter,mime", "the packages for the tests on real code, such as std")

// TestRewritesOfRealCodeCompile takes every line of real packages for hot. No
// rule may panic, and every rewrite must type-check. With -v it prints them.
func TestRewritesOfRealCodeCompile(t *testing.T) {
	t.Parallel()
	project := openCorpus(t)
	program, err := source.Load(t.Context(), project.Tool, project.Disk, gotool.ImportPaths(project.Targets)...)
	if err != nil {
		t.Fatal(err)
	}
	rewrites := 0
	for _, pkg := range program.Packages {
		for _, file := range pkg.Files {
			for _, files := range everyRewrite(t, file) {
				rewrites++
				changes, _ := edit.Changes(project.Disk, project.Disk.With(files))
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

// TestRewritesOfRealCodeKeepItsTests applies every rewrite at once, hot or not,
// and runs the package's own tests. With no checks to catch a mistake, it shows
// whether the rules' conditions suffice.
func TestRewritesOfRealCodeKeepItsTests(t *testing.T) {
	t.Parallel()
	project := openCorpus(t)
	if !project.CanOverlay(project.Targets[0]) {
		t.Skip("a downloaded toolchain cannot be overlaid")
	}
	passes := func(pkg *gotool.Package, tree edit.Tree) error {
		cmd, err := project.TestCommand(t.Context(), gotool.Build{Snapshot: project.Disk.With(tree)}, pkg)
		if err != nil {
			return err
		}
		cmd.Args, cmd.Timeout = []string{"-test.short"}, 2*time.Minute
		outcome, err := proc.Run(t.Context(), cmd)
		if err == nil && !outcome.OK() {
			err = errors.New(outcome.Output)
		}
		return err
	}
	tested := 0
	for _, pkg := range slices.DeleteFunc(slices.Clone(project.Targets), func(pkg *gotool.Package) bool { return !pkg.HasTests() }) {
		tree, rewrites := rewriteAll(t, project, pkg)
		if rewrites == 0 {
			continue
		}
		// Low in the standard library, a new import may be a cycle.
		if err := passes(pkg, tree); err == nil {
			t.Logf("%s passes with %d rewrites", pkg.ImportPath, rewrites)
			tested++
		} else if !strings.Contains(err.Error(), "import cycle") && passes(pkg, nil) == nil {
			changes, _ := edit.Changes(project.Disk, project.Disk.With(tree))
			t.Errorf("%s: %v\n%s", pkg.ImportPath, err, edit.Patch(project.Root, changes))
		}
	}
	if tested == 0 {
		t.Error("no rewrite was tested")
	}
}

func rewriteAll(t *testing.T, project *gotool.Project, pkg *gotool.Package) (tree edit.Tree, rewrites int) {
	const mostOnALine = 20
	program, err := source.Load(t.Context(), project.Tool, project.Disk, pkg.ImportPath)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Sources() {
		for line, again := 1, 0; line <= program.File(path).Line(program.File(path).Syntax.End()); {
			found := rewritesOn(t, program.File(path), line)
			if len(found) == 0 {
				line, again = line+1, 0
				continue
			}
			if program, err = program.With(t.Context(), found[0]); err != nil || again == mostOnALine {
				t.Errorf("%s:%d, after %d rewrites there: %v", path, line, again, err)
				return nil, 0
			}
			tree, rewrites, again = tree.With(found[0]), rewrites+1, again+1
		}
	}
	return tree, rewrites
}

var ownFault = regexp.MustCompile(`has a bug|edits conflict|not valid Go`)

func everyRewrite(t *testing.T, file *source.File) []edit.Tree {
	var all []edit.Tree
	for line := range file.Line(file.Syntax.End()) {
		for _, files := range rewritesOn(t, file, line+1) {
			if !slices.ContainsFunc(all, func(earlier edit.Tree) bool { return maps.EqualFunc(earlier, files, bytes.Equal) }) {
				all = append(all, files)
			}
		}
	}
	return all
}

func rewritesOn(t *testing.T, file *source.File, line int) (found []edit.Tree) {
	s := rule.NewProfile(nil).SiteAt(file, &hotspot.Spot{File: file.Path, Line: line})
	for _, r := range All() {
		if r == HotLine || r.Match == nil {
			continue
		}
		for _, m := range matchesOf(t, r, s) {
			candidates, err := newFinding(r, file, Place{file.Path, line}, m).Candidates()
			if err != nil && ownFault.MatchString(err.Error()) {
				t.Errorf("%s:%d: %v", file.Path, line, err)
			}
			for _, c := range candidates {
				found = append(found, c.Files)
			}
		}
	}
	return found
}

func matchesOf(t *testing.T, r *rule.Rule, s rule.Site) []rule.Match {
	defer func() {
		if fault := recover(); fault != nil {
			t.Errorf("%s:%d: %s panics: %v\n%s", s.Path, s.Spot.Line, r.Cause, fault, debug.Stack())
		}
	}()
	return r.Match(s)
}

func openCorpus(t *testing.T) *gotool.Project {
	// From this folder, text/... and io/... would name the families of rules.
	dir, err := filepath.Abs("rule")
	if err != nil {
		t.Fatal(err)
	}
	return testmodule.OpenTargets(t, dir, strings.Split(*corpus, ",")...)
}
