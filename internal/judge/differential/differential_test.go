package differential

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// TestCompare runs the packages of testdata/cases.txtar. In each p.go, a line
// that starts with "-" is only in the old version and one with "+" only in the
// new. The first line is a comment with a regexp that the report must match.
//
// The test that comes with a counterexample must pass on the old version and
// fail on the new.
func TestCompare(t *testing.T) {
	testmodule.SkipSlow(t)
	archive, err := txtar.ParseFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	newVersions := make(map[string]string)
	for i, f := range archive.Files {
		if path.Base(f.Name) == "p.go" {
			archive.Files[i].Data, newVersions[path.Dir(f.Name)] = []byte(testmodule.Side(f.Data, false)), testmodule.Side(f.Data, true)
		}
	}
	project := testmodule.Open(t, string(txtar.Format(archive)))
	for name, text := range newVersions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(project.Root, name, "p.go")
			pkg, to := project.PackageOf(file), project.Disk.With(edit.Tree{file: []byte(text)})
			passes := func(ctx context.Context, tree edit.Snapshot, env ...string) (proc.Outcome, error) {
				cmd, err := project.TestCommand(ctx, gotool.Build{Snapshot: tree}, pkg)
				if err != nil {
					return proc.Outcome{}, err
				}
				cmd.Env = append(cmd.Env, env...)
				return proc.Run(ctx, cmd)
			}
			var versions [2]*source.Program
			for side, tree := range []edit.Snapshot{project.Disk, to} {
				var err error
				if versions[side], err = source.Load(t.Context(), project.Tool, tree, pkg.ImportPath); err != nil {
					t.Fatal(err)
				}
			}
			var diff source.Diff
			diff.Add(versions[1].Packages[0], versions[0].Packages[0], nil)
			report, err := Compare(t.Context(), Request{
				Functions: diff.Functions, Old: versions[0].Packages, New: versions[1].Packages,
				Project: project, From: project.Disk, To: to, Probed: to, ProbeLog: instrument.ProbeLog(filepath.Join(t.TempDir(), "log")),
				Changed: []*gotool.Package{pkg}, Affected: []*gotool.Package{pkg},
				RunTests: func(ctx context.Context, tree edit.Snapshot, _, env string) (err error) {
					if pkg.HasTests() {
						_, err = passes(ctx, tree, env)
					}
					return err
				},
			})
			if err != nil {
				t.Fatal(err)
			}
			got := summary(report)
			want, _, _ := strings.Cut(strings.TrimPrefix(text, "// "), "\n")
			if strings.HasPrefix(want, "^races") && project.Env.CGOEnabled != "1" {
				t.Skip("the race detector needs cgo")
			}
			if t.Log(got); !regexp.MustCompile(want).MatchString(got) {
				t.Fatalf("the report does not match %s", want)
			}
			if _, err := os.Stat(filepath.Join(pkg.Dir, "touched")); err == nil {
				t.Error("code that writes a file was run")
			}
			if found := report.Counterexample; found != nil {
				test := edit.Tree{filepath.Join(pkg.Dir, "pasted_test.go"): []byte(found.Test)}
				before, errBefore := passes(t.Context(), project.Disk.With(test))
				after, errAfter := passes(t.Context(), to.With(test))
				if errBefore != nil || errAfter != nil || !before.OK() || after.OK() {
					t.Errorf("the test:\n%s\nbefore: %v %s\nafter: %v %s", found.Test, errBefore, before.Output, errAfter, after.Output)
				}
			}
		})
	}
}

func summary(r *Report) string {
	if c := r.Counterexample; c != nil {
		return fmt.Sprintf("differs: %s => %s: %s | %s", strings.ReplaceAll(c.Input, "\n", "; "), c.What, c.Old, c.New)
	}
	if r.Race != nil {
		return fmt.Sprintf("races: %s with %s: %q", r.Race.Function, r.Race.Partner, r.Race.Report)
	}
	return fmt.Sprintf("same: %s; skipped: %s; notes: %s", strings.Join(r.Compared, " "), strings.Join(r.Skipped, "; "), strings.Join(r.Notes, "; "))
}
