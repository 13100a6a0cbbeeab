package source

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func loadText(t *testing.T, project *gotool.Project, text string) *File {
	t.Helper()
	path := filepath.Join(project.Root, "p.go")
	program, err := Load(t.Context(), project.Tool, project.Disk.With(edit.Tree{path: []byte(text)}), "example.com/m")
	if err != nil {
		t.Fatal(err)
	}
	return program.File(path)
}

const emptyPackage = "-- p.go --\npackage p\n"

func TestChangedFunctions(t *testing.T) {
	const before = `package p

const limit = 3

var doubled = 2 * limit

func A() int { return doubled }

func B(s string) string {
	s += "x y"
	s += "!"
	return s
}
`
	project := testmodule.Open(t, emptyPackage)
	earlier := loadText(t, project, before).Package
	for name, c := range map[string]struct {
		old, new string
		want     []string
	}{
		"a comment":           {"func B(s string) string {", "// B adds.\nfunc B(s string) string { // here\n", nil},
		"a statement":         {`"!"`, `"?"`, []string{`B: s += "?"`}},
		"a space in a string": {`"x y"`, `"xy"`, []string{`B: s += "xy"`}},
		"a deletion":          {"\ts += \"!\"\n", "", []string{"B: return s"}},
		"a constant":          {"limit = 3", "limit = 4", []string{"A: return doubled"}},
	} {
		var got []string
		var diff Diff
		diff.Add(loadText(t, project, strings.Replace(before, c.old, c.new, 1)).Package, earlier, nil)
		for _, fn := range diff.Functions {
			for _, statement := range fn.Statements {
				got = append(got, fn.Name+": "+fn.File.Source(statement.Node()))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAlterations(t *testing.T) {
	const before = `package p

import (
	"flag"
	_ "image/png"
	"text/template"
)

const Limit = 3

var table [4]int

func init() { fill() }

func init() { flag.Parse() }

func fill() { table[1] = 1 }

func Look(i int) int { return table[i] }

type id int

func (id) String() string { return "" }

func Name() any { return id(1) }

func Page() any { return template.New("") }

func Unused() {}
`
	project := testmodule.Open(t, emptyPackage)
	earlier := loadText(t, project, before).Package
	for name, c := range map[string]struct{ old, new, want string }{
		"a public constant":     {"Limit = 3", "Limit = 4", "the declaration of Limit (visible):"},
		"another package":       {"text/template", "html/template", "Page is edited"},
		"a blank import":        {`_ "image/png"`, "", `import _ "image/png" in example.com/m (visible):`},
		"a method":              {`func (id) String() string { return "" }`, "", "the removal of id.String: Name"},
		"a public function":     {"func Unused() {}", "", "the removal of Unused, which other modules may use (visible):"},
		"a table left unfilled": {"func init() { fill() }\n\nfunc init() { flag.Parse() }", "var _ = flag.Usage", "the start-up code that set table: fill Look"},
		"a registration":        {"func init() { flag.Parse() }", "var _ = flag.Usage", "the call of flag.Parse at start-up in example.com/m (visible):"},
	} {
		var diff Diff
		diff.Add(loadText(t, project, strings.Replace(before, c.old, c.new, 1)).Package, earlier, nil)
		var got []string
		for _, a := range diff.Alterations {
			text := a.What + map[bool]string{true: " (visible)"}[a.Visible] + ":"
			for _, fn := range a.Users {
				text += " " + fn.Name
			}
			got = append(got, text)
		}
		for _, fn := range diff.Functions {
			if fn.Edited != nil {
				got = append(got, fn.Name+" is edited")
			}
		}
		if !slices.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q among them", name, got, c.want)
		}
	}
}

func TestFailureOf(t *testing.T) {
	file := loadText(t, testmodule.Open(t, emptyPackage), `package p

import "os"

func F(f *os.File, err error, n int) (int, error) {
	if err != nil {
		f.Close() // handles
		err = os.ErrClosed // handles
		n++
		return 0, err // passes on
	}
	if err != nil {
		err = nil
		return n, nil
	}
	if err != nil {
		panic(err) // handles
	}
	if n > 0 {
		return 0, os.ErrInvalid
	}
	panic(n) // asserts
}
`)
	kinds := map[string]failure{"handles": handles, "passes on": passesOn, "asserts": asserts}
	for c := range file.Cursor.Preorder() {
		line := LineText(file.Text, file.Line(c.Node().Pos()))
		_, comment, _ := strings.Cut(line, "// ")
		if InList(c) && file.Package.failureOf(c) != kinds[comment] {
			t.Errorf("wrong for %s", line)
		}
	}
}

func TestUntimedLines(t *testing.T) {
	const text = `package p

func BenchmarkReset(b *testing.B) {
	data := load(b) // untimed
	op := func() {
		work(data) // timed
	}
	b.ResetTimer()
	for range b.N {
		b.StopTimer()
		shuffle(data) // untimed
		b.StartTimer()
		op() // timed
	}
	flush() // timed
}

func BenchmarkLoop(b *testing.B) {
	b.Run("sub", func(b *testing.B) {
		data := load(b) // untimed
		for b.Loop() {
			work(data) // timed
		}
		verify(data) // untimed
	})
}

func BenchmarkOneLine(b *testing.B) { d := load(); b.ResetTimer(); for range b.N { work(d) } } // timed

func BenchmarkHelperStarts(b *testing.B) {
	b.StopTimer()
	data := load() // untimed
	drive(b, data) // timed
}

func BenchmarkStartsInLoop(b *testing.B) {
	b.StopTimer()
	for range b.N {
		data := load() // untimed
		b.StartTimer()
		work(data) // timed
		b.StopTimer()
	}
}
`
	untimed := UntimedLines([]byte(text))
	for i, line := range strings.Split(text, "\n") {
		if _, want, marked := strings.Cut(line, "// "); marked && untimed[i+1] != (want == "untimed") {
			t.Errorf("line %d is not %s: %s", i+1, want, line)
		}
	}
}
