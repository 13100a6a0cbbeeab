package rules

import (
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	anchored "github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// TestRules runs each archive in testdata against the rule that its name
// starts with. An archive is a module whose p.go holds the cases:
//
//   - A function with the comment "// declines: REGEXP" gets no rewrite, for a
//     reason that matches.
//   - One with "// no finding" is not matched at all.
//   - Any other exported function must be rewritten, as the .diff file shows,
//     unless its comment is "// calls a case".
//
// Then the old and new exported functions run on the same seeded inputs.
func TestRules(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatal("no archives:", err)
	}
	for _, path := range archives {
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cause, _, _ := strings.Cut(name, "_")
			if Lookup(cause) == nil {
				t.Fatalf("%s is named after %q, and no rule in All has that cause", path, cause)
			}
			testArchive(t, Lookup(cause), path)
		})
	}
}

func loadArchive(t *testing.T, path string) (*txtar.Archive, *gotool.Project, *source.File) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	project := testmodule.Open(t, string(txtar.Format(archive)))
	program, err := source.Load(t.Context(), project.Tool, project.Disk, project.Targets[0].ImportPath)
	if err != nil {
		t.Fatal(err)
	}
	return archive, project, program.File(filepath.Join(project.Root, "p.go"))
}

func testArchive(t *testing.T, r *rule.Rule, path string) {
	archive, project, file := loadArchive(t, path)
	program, cases := file.Package.Program, file.Path
	original := file.Raw

	var exported []string
	for _, fn := range functions(file) {
		name := source.FunctionName(fn)
		if name == "init" { // which a rewrite may remove
			continue
		}
		fixed, reasons, matched := firstRewrite(r, file, name)
		if want, ok := strings.CutPrefix(strings.TrimSpace(fn.Doc.Text()), "declines: "); ok {
			if fixed != nil || !slices.ContainsFunc(reasons, regexp.MustCompile(want).MatchString) {
				t.Errorf("%s: rewritten: %t, reasons %q; want a refusal that matches %q", name, fixed != nil, reasons, want)
			}
			continue
		}
		if fn.Doc.Text() == "no finding\n" && matched {
			t.Errorf("%s is matched", name)
		}
		if fn.Doc.Text() == "no finding\n" || !fn.Name.IsExported() || fn.Recv != nil && !matched {
			continue
		}
		if fn.Recv == nil && fn.Type.TypeParams == nil && !strings.Contains(types.ExprString(fn.Type), "io.") {
			exported = append(exported, name)
		}
		if fixed == nil && fn.Doc.Text() != "calls a case\n" {
			t.Errorf("%s is not rewritten: %q", name, reasons)
		}
		for rewrites := 0; fixed != nil; rewrites++ {
			if rewrites == 20 {
				t.Fatalf("%s is rewritten without end", name)
			}
			var err error
			if program, err = program.With(t.Context(), edit.Tree{cases: fixed}); err != nil {
				t.Fatalf("%s: %v\n%s", name, err, udiff.Unified("before", "after", string(file.Raw), string(fixed)))
			}
			file = program.File(cases)
			fixed, _, _ = firstRewrite(r, file, name)
		}
	}
	compareGolden(t, archive, path, file.Raw)
	if formatted, err := format.Source(file.Raw); err != nil || string(formatted) != string(file.Raw) {
		t.Errorf("the result is not formatted (%v)", err)
	}
	if out := runAgree(t, project, original, file.Raw, exported); out != fmt.Sprintln(len(exported), "agree") {
		t.Errorf("old and new disagree:\n%s", out)
	}
}

func functions(file *source.File) []*ast.FuncDecl {
	var found []*ast.FuncDecl
	for _, decl := range file.Syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			found = append(found, fn)
		}
	}
	return found
}

// firstRewrite takes every line of a function for hot.
func firstRewrite(r *rule.Rule, file *source.File, function string) (content []byte, reasons []string, matched bool) {
	all := functions(file)
	lines := file.Lines(all[slices.IndexFunc(all, func(fn *ast.FuncDecl) bool { return source.FunctionName(fn) == function })])
	for line := lines.Start; line < lines.End; line++ {
		for _, m := range r.Match(rule.NewProfile(nil).SiteAt(file, &hotspot.Spot{File: file.Path, Line: line})) {
			matched = true
			candidates, err := newFinding(r, file, Place{file.Path, line}, m).Candidates()
			if len(candidates) > 0 {
				return candidates[0].Files[file.Path], nil, true
			}
			reasons = append(reasons, fmt.Sprint(err))
		}
	}
	return nil, reasons, matched
}

// compareGolden keeps the expected change as a diff, which is what a reader
// wants to judge.
func compareGolden(t *testing.T, archive *txtar.Archive, path string, rewritten []byte) {
	t.Helper()
	original := archive.Files[slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == "p.go" })].Data
	diff := string(anchored.Diff("p.go", original, "p.go", rewritten)) // udiff gives up on so many edits
	golden := strings.TrimSuffix(path, ".txtar") + ".diff"
	if *update {
		if err := os.WriteFile(golden, []byte(diff), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(golden); string(edit.Normalize(want)) != diff {
		t.Errorf("the rewrites differ from %s (see -update):\n%s", golden, udiff.Unified("want", "got", string(want), diff))
	}
}

// runAgree runs both versions of the functions under testdata/agree, and returns what that prints.
func runAgree(t *testing.T, project *gotool.Project, before, after []byte, functions []string) string {
	t.Helper()
	driver, err := os.ReadFile("testdata/agree/main.go")
	if err != nil {
		t.Fatal(err)
	}
	module := project.Targets[0].ImportPath
	pairs := fmt.Sprintf("package main\nimport (before %q; after %q)\nfunc init() {\n", module+"/before", module+"/after")
	for _, name := range functions {
		pairs += fmt.Sprintf("agree(%[1]q, before.%[1]s, after.%[1]s)\n", name)
	}
	testmodule.Write(t, project.Root, map[string]string{
		"before/p.go": string(before), "after/p.go": string(after), "agree/main.go": string(driver), "agree/pairs.go": pairs + "}\n",
	})
	cmd := exec.CommandContext(t.Context(), "go", "run", "./agree")
	cmd.Dir = project.Root
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// TestAgreeCatchesWrongRewrites gives the oracle pairs that return equal values, and
// differ only in what they do to memory.
func TestAgreeCatchesWrongRewrites(t *testing.T) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/agree/wrong.txtar")
	if err != nil {
		t.Fatal(err)
	}
	before, after := archive.Files[0].Data, archive.Files[1].Data
	var names []string
	for _, found := range regexp.MustCompile(`(?m)^func (\w+)`).FindAllSubmatch(before, -1) {
		names = append(names, string(found[1]))
	}
	out := runAgree(t, testmodule.Open(t, "-- p.go --\npackage p\n"), before, after, names)
	for _, name := range names {
		if !strings.Contains(out, name+", seed ") {
			t.Errorf("%s is not caught", name)
		}
	}
}
