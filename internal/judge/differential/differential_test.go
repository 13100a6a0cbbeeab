package differential

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// A suite is a module in whose files p.go a line that starts with "-" is only in the old version, and one with "+" only in the new.
type suite struct {
	project     *gotool.Project
	newVersions map[string]string // by folder
}

func openSuite(t *testing.T, text []byte) suite {
	archive, s := txtar.Parse(text), suite{newVersions: map[string]string{}}
	for i, f := range archive.Files {
		if path.Base(f.Name) == "p.go" {
			archive.Files[i].Data, s.newVersions[path.Dir(f.Name)] = []byte(testmodule.Side(f.Data, false)), testmodule.Side(f.Data, true)
		}
	}
	s.project = testmodule.Open(t, string(txtar.Format(archive)))
	return s
}

func (s suite) run(ctx context.Context, pkg *gotool.Package, version edit.Snapshot, env []string, args ...string) (proc.Outcome, error) {
	cmd, err := s.project.TestCommand(ctx, gotool.Build{Snapshot: version}, pkg)
	if err != nil {
		return proc.Outcome{}, err
	}
	cmd.Env, cmd.Args = append(cmd.Env, env...), args
	return proc.Run(ctx, cmd)
}

func (s suite) request(t *testing.T, name string) Request {
	file := filepath.Join(s.project.Root, name, "p.go")
	pkg := s.project.PackageOf(file)
	r := Request{
		Project: s.project, From: s.project.Disk, To: s.project.Disk.With(edit.Tree{file: []byte(s.newVersions[name])}), Diff: new(source.Diff),
		Changed: []*gotool.Package{pkg}, Affected: []*gotool.Package{pkg}, Effort: 5 * time.Second, Overtime: 5 * time.Second / 2, Seed: 1, Confine: proc.CanConfine() == nil,
	}
	var versions [2]*source.Program
	for side, tree := range []edit.Snapshot{r.From, r.To} {
		var err error
		if versions[side], err = source.Load(t.Context(), s.project.Tool, tree, pkg.ImportPath); err != nil {
			t.Fatal(err)
		}
	}
	r.Diff.Add(versions[1].Packages[0], versions[0].Packages[0], nil)
	if pkg.HasTests() {
		r.Benchmarks = []Caller{{pkg, result.BenchmarkName{Benchmark: "all"}, "", func(ctx context.Context, version edit.Snapshot, env string) error {
			_, err := s.run(ctx, pkg, version, []string{env}, "-test.bench=.", "-test.benchtime=3x")
			return err
		}}}
	}
	return r
}

func compare(t *testing.T, r Request) *Report {
	t.Helper()
	report, err := Compare(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// TestCompare runs the packages of testdata/cases.txtar. The first line of each is a comment with a regexp that the summary of the report must match.
func TestCompare(t *testing.T) {
	testmodule.SkipSlow(t)
	text, err := os.ReadFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	s := openSuite(t, text)
	for name, text := range s.newVersions {
		t.Run(name, func(t *testing.T) {
			r := s.request(t, name)
			want, _, _ := strings.Cut(strings.TrimPrefix(text, "// "), "\n")
			if r.Confine = r.Confine && name != "unconfined"; !r.Confine && name != "unconfined" && strings.Contains(text, `"os"`) {
				t.Skip(proc.CanConfine())
			} else if strings.Contains(want, "race") && s.project.Env.CGOEnabled != "1" {
				t.Skip("the race detector needs cgo")
			}
			report := compare(t, r)
			got := summarize(r, report)
			if t.Log(got); !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("the report does not match %s", want)
			}
			if _, err := os.Stat(filepath.Join(r.Changed[0].Dir, "touched")); err == nil {
				t.Error("generated input has written a file in the package")
			}
			for _, c := range report.Counterexamples {
				if c.Test == "" && c.Kind != result.KindAtomicity && c.Kind != result.KindRace {
					t.Errorf("the difference of the kind %s has no test", c.Kind)
				}
			}
		})
	}
}

func summarize(r Request, report *Report) string {
	if all := report.Counterexamples; len(all) > 0 {
		text := fmt.Sprintf("%s: %s => %s: %s | %s", all[0].Kind, strings.ReplaceAll(all[0].Input, "\n", "; "), all[0].What, all[0].Old, all[0].New)
		for _, c := range all[1:] {
			if c.Kind.CanBeAllowed() {
				text += "; also " + string(c.Kind)
			}
		}
		return text
	}
	var left, blind, unreached, varied []string
	for _, fn := range r.Diff.Functions {
		if f := report.Functions[fn]; f.Cases == 0 && fn.Edited != nil {
			left = append(left, fn.Name+": "+f.Why)
		} else if !f.IsRefutable {
			blind = append(blind, fn.Name)
		}
		for _, statement := range fn.Statements {
			if report.Functions[fn].Cases > 0 && !fn.Excused[statement] && !report.New[Point{sites.PlaceOf(fn.File, statement.Node()), sites.Statement}] {
				unreached = append(unreached, fn.File.Source(statement.Node()))
			}
		}
	}
	for _, v := range report.Varied {
		varied = append(varied, v.Function+map[bool]string{true: " is a special case", false: " is no special case"}[v.SpecialCase])
	}
	text := "same: " + strings.Join(slices.Sorted(slices.Values(report.Called)), " ")
	for i, part := range [][]string{left, blind, unreached, report.Doubts, varied} {
		if len(part) > 0 {
			text += "; " + []string{"left", "blind", "unreached", "doubts", "varied"}[i] + ": " + strings.Join(part, "; ")
		}
	}
	return text
}

// needle differs only for a text that no search can find.
const needle = `
-- p/p.go --
package p

import "hash/crc32"

func Sum(s string) uint32 {
	sum := crc32.ChecksumIEEE([]byte(s))
-	return sum
+	return sum - uint32((uint64(sum^0x414fa339)-1)>>63)
}
`

func TestACounterexampleFromTheCorpusIsKeptForTheNextTry(t *testing.T) {
	s := openSuite(t, []byte(needle))
	r := s.request(t, "p")
	r.Effort, r.Kept = time.Second, store.New(t.TempDir(), 1<<20, "")
	if found := compare(t, r).Counterexamples; len(found) > 0 {
		t.Fatalf("found without the corpus: %+v", found)
	}
	r.Corpus = []corpus.Input{{Data: []byte("The quick brown fox jumps over the lazy dog")}}
	first := compare(t, r).Counterexamples
	if len(first) != 1 || first[0].Input != `got := Sum("The quick brown fox jumps over the lazy dog")` {
		t.Fatalf("with the corpus: %+v", first)
	}
	r.Corpus = nil
	if again := compare(t, r).Counterexamples; !reflect.DeepEqual(again, first) {
		t.Errorf("the next try: %+v", again)
	}
	pasted := edit.Tree{filepath.Join(r.Changed[0].Dir, "pasted_test.go"): []byte(first[0].Test)}
	for version, want := range map[*edit.Snapshot]bool{&r.From: true, &r.To: false} {
		if outcome, err := s.run(t.Context(), r.Changed[0], version.With(pasted), nil); err != nil || outcome.OK() != want {
			t.Errorf("the test passes: %t, want %t\n%v%s", outcome.OK(), want, err, outcome.Output)
		}
	}
}

func TestTheSameSeedGivesTheSameSearch(t *testing.T) {
	testmodule.SkipSlow(t)
	r := openSuite(t, []byte(needle)).request(t, "p")
	// The search ends when it finds nothing new, long before its time, however slow the machine is.
	r.Effort, r.Patience = 2*time.Minute, 3000
	cases := func(seed uint64) int {
		r.Seed = seed
		return compare(t, r).Cases
	}
	if first, again, other := cases(1), cases(1), cases(2); first != again || first == other {
		t.Errorf("%d cases, then %d, and %d with another seed", first, again, other)
	}
}
