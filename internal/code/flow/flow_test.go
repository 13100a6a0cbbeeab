package flow

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/source/sourcetest"
)

var useNames = strings.Fields("Changed ElementAddressed Measured Extended NilTested Compared Written Lent Aliased Wrapped Stored Returned Late Escapes")

func firstParameter(file *source.File, fn *ast.FuncDecl) *types.Var {
	return file.Package.Info.Defs[fn.Name].(*types.Func).Signature().Params().At(0)
}

// The comment of each case lists the uses of its first parameter, up to any escape.
func TestUses(t *testing.T) {
	file := sourcetest.Load(t, `package p

import ("bytes"; "io"; "regexp"; "slices")

var global []byte

type box struct{ b []byte; re *regexp.Regexp }

func set(b []byte)         { b[0] = 1 }
func same(b []byte) []byte { return b }

// nothing
func Reads(b []byte) bool { for range b {}; return len(b) > 0 && b[0] == 1 && string(b[1:]) == "" && bytes.Equal(b, nil) }

// nothing
func CopiedFrom(b, to []byte) []byte { copy(to, b); return append(to, b...) }

// Changed
func Sets(b []byte) { b[0]++ }

// Changed
func Sorts(b []byte) { slices.Sort(b) }

// Changed ElementAddressed
func Points(b []byte) *byte { return &b[0] }

// Measured Extended
func Extends(b []byte) int { return len(b[:cap(b)]) }

// NilTested
func TestsNil(b []byte) bool { return b == nil }

// Compared
func Compares(p, q *int) bool { return p == q }

// Written Lent
func Streams(b []byte, rw io.ReadWriter) { rw.Write(b); rw.Read(b) }

// Changed Aliased
func SetsInCallee(b []byte) { c := b; set(c) }

// Changed Aliased Returned
func SetsResult(b []byte) { same(b)[0] = 1 }

// Lent Wrapped
func Wraps(b []byte) { bytes.NewReader(b).Len() }

// Lent Stored
func Stores(re *regexp.Regexp, x *box) { x.re = re; x.re.Longest() }

// Changed Late Aliased
func Starts(b []byte) { go set(b) }

// Escapes
func Keeps(b []byte) { global = b }

// Escapes
func Appends(b []byte) int { return len(append(b, 1)) }

// Escapes
func PassesToUnknown(b []byte, f func([]byte)) { f(b) }

// Returned Escapes
func Exported(b []byte) []byte { return b }
`)
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		var got []string
		for i, name := range useNames {
			trace := &trace{Query: Query{File: file, Forbid: 1 << i}, pkg: file.Package, seen: make(map[types.Object]bool)}
			trace.variable(firstParameter(file, fn))
			if trace.found == 1<<i {
				got = append(got, name)
			}
		}
		wanted := strings.Fields(strings.TrimPrefix(want, "nothing"))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(wanted))) {
			t.Errorf("%s: got %s, want %s", fn.Name, got, want)
		}
	}
}

// Each case builds a value in its first statement. Its comment is a part of the refusal, or "ok".
func testQuery(t *testing.T, text string, query func(*source.File, inspector.Cursor) Query) {
	file := sourcetest.Load(t, text)
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		value, _ := c.FindNode(fn.Body.List[0].(*ast.AssignStmt).Rhs[0])
		got := "ok"
		if err := query(file, value).Value(value); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", fn.Name, got, want)
		}
	}
}

func TestReadOnly(t *testing.T) {
	testQuery(t, `package p

import "regexp"

// ok
func Looks(k string) int { m := map[string][]int{"a": {1}}; if v, ok := m[k]; ok { return v[0] }; return 0 }

// changes the value
func SetsInner(k string) { m := map[string][]int{"a": {1}}; for _, v := range m { v[0] = 2 } }

// reaches code that could change it
func ReturnsInner(k string) []int { m := map[string][]int{"a": {1}}; return m[k] }

// reaches code that could change it
func CopiesInner(to [][]int) { s := [][]int{{1}}; copy(to, s) }

// ok
func Matches(s string) []string { re, err := regexp.Compile("a"); if err != nil { panic(err) }; return re.FindStringSubmatch(s) }

// changes the value
func RenamesGroup() { re := regexp.MustCompile("a"); re.SubexpNames()[0] = "" }

// Longest on line
func Configures() { re := regexp.MustCompile("a"); re.Longest() }
`, func(file *source.File, value inspector.Cursor) Query { return ReadOnly(file, value.Node().(ast.Expr)) })
}

func TestConfined(t *testing.T) {
	testQuery(t, `package p

import ("bytes"; "encoding/json"; "io")

type failure struct{ b *bytes.Buffer }

func (*failure) Error() string { return "" }

// ok
func Encodes(w io.Writer) (int, error) { b := new(bytes.Buffer); json.NewEncoder(b).Encode(1); return w.Write(b.Bytes()) }

// ok
func DefersLater() string { b := new(bytes.Buffer); defer func() { b.Reset() }(); return b.String() }

// may outlive the call
func ReturnsBytes() []byte { b := new(bytes.Buffer); return bytes.TrimSpace(b.Bytes()) }

// may outlive the call
func ReturnsClosure() func() { b := new(bytes.Buffer); return func() { b.Reset() } }

// may outlive the call
func Starts() { b := new(bytes.Buffer); go b.Reset() }

// may outlive the call
func Fails() error { b := new(bytes.Buffer); var err error = &failure{b}; return err }

// may outlive the call
func AsksCapacity() int { b := new(bytes.Buffer); return b.Cap() }

// past its length
func Extends(n int) string { b := new(bytes.Buffer); return string(b.Bytes()[:n]) }

// ok
func ExtendsZeroed(n int) string { b := make([]byte, 1024); return string(b[:n]) }
`, Confined)
}

func TestOccurrences(t *testing.T) {
	file := sourcetest.Load(t, `package p

type T struct{ items []int; n int }

// 3 true
func Direct(t *T) { t.items = nil; t.n = len(t.items) + t.items[0] }

// 1 false
func HandsOnHolder(t *T) { t.items = nil; Direct(t) }
`)
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		found, all := Occurrences(file.Package, c.Child(fn.Body), fn.Body.List[0].(*ast.AssignStmt).Lhs[0])
		if got := fmt.Sprint(len(found), all); got != want {
			t.Errorf("%s: got %s, want %s", fn.Name, got, want)
		}
	}
}
