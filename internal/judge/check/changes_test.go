package check

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// TestChanges checks each change in testdata/changes twice: with the new version on disk, as for --base,
// and with the old one there, as for --patch. The second time, processes are confined, so code that does I/O gets generated input.
// A line that starts with "-" is only in the old version, and one with "+" only in the new. The archive's comment has
// a regexp that the outcome must match, after "want: ". One after "confined: " takes its place the second time.
func TestChanges(t *testing.T) {
	testmodule.SkipSlow(t)
	files, _ := filepath.Glob("testdata/changes/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for name, newOnDisk := range map[string]bool{"base": true, "patch": false} {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar")+"/"+name, func(t *testing.T) {
				t.Parallel()
				want := wanted(archive, "want")
				if want == "" {
					t.Fatalf("%s has no line such as \"want: ^all clear$\" before its first file", file)
				}
				confine := !newOnDisk && proc.CanConfine() == nil
				if confine {
					want = cmp.Or(wanted(archive, "confined"), want)
				}
				got := checkArchive(t, archive, newOnDisk, confine, 2*time.Second)
				if strings.Contains(got, "had time for only") { // the other cases' builds have taken the cores
					got = checkArchive(t, archive, newOnDisk, confine, 20*time.Second)
				}
				if !regexp.MustCompile(want).MatchString(got) {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			})
		}
	}
}

func wanted(archive *txtar.Archive, key string) string {
	_, rest, _ := strings.Cut(string(archive.Comment), "\n"+key+": ")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// checkArchive returns the first failure or, if there is none, what was not checked.
func checkArchive(t *testing.T, archive *txtar.Archive, newOnDisk, confine bool, effort time.Duration) string {
	has := func(line string) bool { return strings.Contains(string(archive.Comment), "\n"+line+"\n") }
	dir := filepath.Join(testmodule.Extract(t, ""), "m")
	if err := os.Remove(filepath.Join(dir, "..", "go.mod")); err != nil {
		t.Fatal(err)
	}
	testmodule.Write(t, dir, map[string]string{"go.mod": "module example.com/m\n\ngo 1.24\n"})
	other := make(edit.Tree)
	for _, f := range archive.Files {
		disk, laidOver := testmodule.Side(f.Data, newOnDisk), testmodule.Side(f.Data, !newOnDisk)
		if disk != "" {
			testmodule.Write(t, dir, map[string]string{f.Name: disk})
		}
		if other[filepath.Join(dir, f.Name)] = nil; laidOver != "" {
			other[filepath.Join(dir, f.Name)] = []byte(laidOver)
		}
	}
	project := testmodule.OpenTargets(t, dir, ".")
	if has("needs: cgo") && project.Env.CGOEnabled != "1" {
		t.Skip("it needs cgo")
	}
	change := Change{From: project.Disk, To: project.Disk.With(other)}
	if newOnDisk {
		change = Change{From: change.To, To: change.From}
	}
	checker := &Checker{Project: project, Workload: &bench.Suite{Project: project, Patience: time.Minute}, Baseline: change.From, Timeout: time.Minute, Effort: effort, CanConfine: confine}
	if has("workload: program") {
		main, err := program.NewMain(project, program.Options{Dir: dir}, time.Minute, nil)
		if err != nil {
			t.Fatal(err)
		}
		checker.Workload = program.Program{Main: main}
	}
	if has("without: cgo") {
		project.Env.CGOEnabled, project.Env.GOOS = "0", "linux"
	}
	built, check, err := checker.Build(t.Context(), change)
	if err != nil {
		t.Fatal(err)
	}
	if check.Status == result.Failed {
		return "build: " + check.Detail
	}
	gaps := check.NotChecked
	var earlier Earlier
	for _, step := range checker.Steps(built) {
		if step.Name == result.CheckVet || step.Name == result.CheckRace && !has("without: cgo") {
			continue // TestChecks has those
		}
		evidence, err := step.Run(t.Context(), earlier)
		if err != nil {
			t.Fatal(err)
		}
		check := evidence.Summary()
		if check.Status == result.Failed && len(check.NotChecked) == 0 {
			return string(step.Name) + ": " + check.Detail
		}
		earlier, gaps = append(earlier, evidence), append(gaps, check.NotChecked...)
	}
	if len(gaps) > 0 {
		return "not checked: " + strings.Join(gaps, " | ")
	}
	return "all clear"
}
