package differential

// This file writes each finding as a test, and runs that on both versions.

import (
	"fmt"
	goversion "go/version"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
	"github.com/hotline/hotline/internal/workspace/edit"
)

func (s *search) reportFindings(report *Report) {
	var tests []string // so that they can all be pasted into one package
	for _, found := range s.found {
		home, label := s.home(tests...), s.blamed(found).Label
		listing, name := gotest.Write(s.api, claimOf(found), home), gotest.TestName(label)
		for home.InTests(name) {
			name += "Too"
		}
		c := result.Counterexample{
			Kind: found.Kind, Allowed: slices.Contains(s.Allow, found.Kind), Package: s.host.Listed.ImportPath, Function: label,
			Input: listing.Input, What: listing.What, Old: clip(found.Old, 2000), New: clip(found.New, 2000),
		}
		var isRefuted bool
		if c.Test, isRefuted = s.confirmedTest(found, listing, name); !isRefuted {
			tests = append(tests, c.Test)
			report.Counterexamples = append(report.Counterexamples, c)
			defer keepCounterexample(s.Kept, c.Package, keptHistory(found)) // so that the first stays first
		} else if !c.Allowed {
			s.doubts = append(s.doubts, fmt.Sprintf("%s differed in %s after `%s`, but not in a test of its own; look into that, and run again", label, c.What, clip(strings.ReplaceAll(c.Input, "\n", "; "), 300)))
		}
	}
	const often = 3
	if len(s.unrepeated) >= often && len(s.habits) == 0 && !s.api.Uses.StartTime && !s.hasGraveFinding() {
		s.doubts = append(s.doubts, "the new "+s.unrepeated[0]+" answered differently from the old, but only now and then; look for state that calls share, and run again")
	}
	report.Doubts = append(report.Doubts, s.doubts...)
}

// keptHistory marks a history that shows growth by its number of rounds.
func keptHistory(found *sighting) value.History {
	h := slices.Clone(found.history)
	if found.Check == gotest.Growth {
		h[len(h)-1].Times = growthRounds
	}
	return h
}

// claimOf leaves out the steps after the difference, and those that did not run.
func claimOf(found *sighting) gotest.Claim {
	claim := gotest.Claim{Check: found.Check, Place: found.Place, Want: found.Old, IsGoSyntax: found.IsGoSyntax}
	if found.old == nil {
		claim.History = found.history
		return claim
	}
	for i, step := range found.history[:min(found.After+1, len(found.history))] {
		if slices.Contains(found.old.Skipped, i) {
			claim.Place.After--
			continue
		}
		if ending := observationAt(found.old, worker.Place{After: i}); ending != nil && ending.Text != worker.Returns {
			claim.Panicking = append(claim.Panicking, len(claim.History))
		}
		claim.History = append(claim.History, step)
	}
	return claim
}

func (s *scope) home(otherTests ...string) gotest.Home {
	home := gotest.Home{Package: s.host.Types, Names: map[string]string{}, Importers: map[string]bool{}, HasFakeClock: goversion.Compare(s.Project.Env.GOVERSION, "go1.25") >= 0}
	for _, pkg := range s.new.program.Listed {
		home.Names[pkg.ImportPath], home.Importers[pkg.ImportPath] = pkg.Name, slices.Contains(pkg.Deps, s.host.Listed.ImportPath)
	}
	tests := []byte(strings.Join(otherTests, "\n"))
	for _, path := range s.host.Listed.TestSources() {
		text, _ := s.To.Read(path) // at worst, a name clashes when the test is pasted
		tests = append(tests, text...)
	}
	home.InTests = func(name string) bool {
		return regexp.MustCompile(`(?m)^(func |type |var |const |\t)` + name + `\b`).Match(tests)
	}
	return home
}

// confirmedTest returns a test that passes on the old version and fails on the new, or "". If a test passes on both although
// it does all that the workers did, the difference is refuted. A test cannot force goroutines to switch as they can.
func (s *search) confirmedTest(found *sighting, listing *gotest.Listing, name string) (test string, isRefuted bool) {
	if found.Subject == worker.Rounds {
		return "", false
	}
	want := listing.Want
	for range 2 {
		test = listing.File(name, want)
		var old, new proc.Outcome
		var runs errgroup.Group
		runs.Go(func() (err error) {
			old, err = s.runTest(s.old, test, found, 1)
			return err
		})
		runs.Go(func() (err error) {
			new, err = s.runTest(s.new, test, found, 1+30*btoi(found.isFlaky))
			return err
		})
		if err := runs.Wait(); err != nil {
			return "", false
		}
		got, isKnown := gotest.Got(old.Output)
		switch {
		case old.OK() && !new.OK():
			return test, false
		case old.OK():
			return "", found.Check != gotest.Serial && found.Check != gotest.Race && !found.isFlaky
		case !isKnown || found.Check != gotest.Observed && found.Check != gotest.Spare:
			return "", false
		}
		want = got
	}
	return "", false
}

func (s *search) runTest(v *version, test string, found *sighting, count int) (proc.Outcome, error) {
	files := edit.Tree{filepath.Join(s.host.Listed.Dir, "hotline_counterexample_test.go"): []byte(test)}
	cmd, err := s.buildAlone(s.ctx, v, files, found.Check == gotest.Race)
	if err != nil {
		return proc.Outcome{}, err
	}
	cmd.Args, cmd.Env, cmd.Timeout = []string{"-test.failfast", fmt.Sprint("-test.count=", count)}, []string{"GORACE=atexit_sleep_ms=0"}, 20*time.Second
	if found.Kind == result.KindHang {
		cmd.Timeout = 3 * time.Second
	}
	return proc.Run(s.ctx, cmd)
}

func clip(text string, longest int) string {
	if len(text) > longest {
		return fmt.Sprintf("%s... (%d bytes)", strings.ToValidUTF8(text[:longest], ""), len(text))
	}
	return text
}
