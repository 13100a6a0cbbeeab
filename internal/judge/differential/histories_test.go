package differential

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func randomHistories(s *scope, seed uint64, n int) (all []value.History) {
	m := mutator.New(s.api, s.dictionary(), seed)
	for h := m.Generate(); len(all) < n; h = m.Mutate(h, m.Generate(), nil) {
		if len(all)%8 == 0 || len(h) == 0 || weightOf(h) > light {
			h = m.Generate()
		}
		all = append(all, h)
	}
	return all
}

// TestAnyHistoryRunsAndCanBeWritten holds the API, the sites, the mutator, the worker and the writer of tests against each other.
func TestAnyHistoryRunsAndCanBeWritten(t *testing.T) {
	text, err := os.ReadFile("testdata/awkward.txtar")
	if err != nil {
		t.Fatal(err)
	}
	r := openSuite(t, text).request(t, "p")
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	scope, err := newScope(ctx, &r, r.groups()[0])
	if err != nil {
		t.Fatal(err)
	}
	scope.temp = t.TempDir()
	pair, _, err := scope.prepare(ctx, fail)
	if err != nil {
		t.Fatal(err)
	}
	s, histories := newSearch(ctx, scope, pair, r.Effort), randomHistories(scope, 1, 1200)
	defer s.session.Close()
	if !reflect.DeepEqual(histories[:100], randomHistories(scope, 1, 100)) {
		t.Error("the same seed gives other histories")
	}
	called := make(map[string]bool)
	for i, h := range histories {
		a := s.session.Run(s.ask(question{options: s.options}, h))[0]
		if a.New == nil || a.New.IsFatal() {
			continue
		}
		h.Funcs(func(key string) { called[s.api.ByKey[key].Label] = true })
		last := a.Old.Observations[len(a.Old.Observations)-1]
		some := pick(s.random, a.Old.Observations)
		found := &sighting{history: h, old: a.Old, Difference: &mismatch.Difference{Place: some.Place, Old: some.Text}}
		listing := gotest.Write(s.api, claimOf(found), s.home())
		if mismatch.FirstStep(a.Old, a.New) >= 0 && s.confirm(h, question{options: s.options, find: mismatch.Observed}) != nil {
			t.Fatalf("the versions differ:\n%s", listing.Input)
		} else if a.Old.End == worker.Panicked && strings.Contains(last.Text, "reflect") {
			t.Fatalf("the worker %s\n%s", last.Text, listing.Input)
		}
		if i%3 == 0 && some.Subject != worker.Rounds {
			typeCheck(t, s, listing.File("TestIt", listing.Want))
		}
	}
	for _, label := range strings.Fields("(*Store).Add (*Store).Drain (*Store).ServeHTTP CollectPairs Entry Limit Pipe Show WithName") {
		if !called[label] {
			t.Errorf("no history called %s", label)
		}
	}
	if err := context.Cause(ctx); err != nil {
		t.Fatal(err)
	}
}

func typeCheck(t *testing.T, s *search, test string) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "p_test.go", test, parser.SkipObjectResolution)
	if err != nil {
		t.Fatalf("%v\n%s", err, test)
	}
	files := []*ast.File{file}
	if file.Name.Name == "p" {
		own, _ := parser.ParseFile(fset, "p.go", s.host.Files[0].Text, parser.SkipObjectResolution)
		files = append(files, own)
	}
	config := types.Config{Importer: importerFunc(func(path string) (*types.Package, error) {
		packages, err := s.new.program.Import(t.Context(), path)
		return packages[path], err
	})}
	if _, err := config.Check(file.Name.Name, fset, files, nil); err != nil {
		t.Fatalf("%v\n%s", err, strings.Split(test, "// The rest")[0])
	}
}
