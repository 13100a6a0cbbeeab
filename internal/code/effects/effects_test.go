package effects

import (
	"cmp"
	"go/ast"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/code/source/sourcetest"
)

func TestEffects(t *testing.T) {
	file := sourcetest.Load(t, `package p

import ("fmt"; "io"; "math/rand"; "strings"; "time")

var total int

type T struct{ n int }

func (T) String() string { total++; return "" }
func double(n int) int   { n *= 2; return n }
func count()             { total++ }

// nothing
func Arithmetic(a, b int, x float64) float64 { return float64(a/2+b) / x }

// Panic
func Divides(a, b int) int { return a / b }

// Panic
func Dereferences(t *T) int { return t.n }

// Panic Overrun
func Indexes(s []int, i int) int { return s[i] }

// Panic
func IndexesByRemainder(s []int, i int) int { return s[i%len(s)] }

// Panic
func Loops() { for {} }

// Call Panic
func Recurses(n int) int { return Recurses(n) }

// Call
func CallsTwice(n int) int { return double(n) + double(n) }

// Call Write
func WritesInCallee() { count() }

// Call Write
func WritesInClosure() { f := func() { total = 1 }; f() }

// Call Write
func AppendsToArgument(s []int) []int { return append(s, 1) }

// Call
func AppendsToOwn() (s []int) { s = append(s, 1); return s }

// Call
func Lowers(s string) string { return strings.ToLower(s) }

// Call Panic
func Repeats(s string, n int) string { return strings.Repeat(s, n) }

// Call Unknown Panic Overrun
func PassesFunction(s string, f func(rune) rune) string { return strings.Map(f, s) }

// Call
func FormatsNumber(n int) string { return fmt.Sprint(n) }

// Call Unknown Panic Overrun
func FormatsStringer(t T) string { return fmt.Sprint(t) }

// Call Panic
func FillsOwnBuilder() string { var b strings.Builder; b.WriteByte(1); return b.String() }

// Call Write Panic
func FillsBuilder(b *strings.Builder) { b.WriteByte(1) }

// Call Vary Panic
func AsksClock() time.Time { return time.Now() }

// Call Unknown Panic
func Draws(r *rand.Rand) int { return r.Int() }

// Vary
func TakesAnyKey(m map[int]bool) int { for k := range m { return k }; return 0 }

// Call Unknown Panic
func Receives(c chan int) int { return <-c }

// Call Unknown Panic Overrun
func CallsInterface(c io.Closer) { c.Close() }
`)
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		var got []string
		for i, name := range []string{"Call", "Write", "Vary", "Unknown", "Panic", "Overrun"} {
			may := May(file.Package, 1<<i, fn)
			if may {
				got = append(got, name)
			}
			if may != (Of(file.Package, c).effects&(1<<i) != 0) {
				t.Errorf("%s: May and Of disagree on %s", fn.Name, name)
			}
		}
		if got := cmp.Or(strings.Join(got, " "), "nothing"); got != want {
			t.Errorf("%s: got %s, want %s", fn.Name, got, want)
		}
	}
}

// The last statement of each case returns an expression, which the first may change.
func TestKeepsValue(t *testing.T) {
	file := sourcetest.Load(t, `package p

type T struct{ a, b int }

var shared int

func reset(t *T) { t.a = 0 }

// kept
func OtherField(t, u *T) int { t.b++; return u.a }

// changed
func SameField(t, u *T) int { t.a++; return u.a }

// changed
func InCallee(t, u *T) int { reset(t); return u.a }

// changed
func WholeStruct(t, u *T) int { *t = T{}; return u.a }

// changed
func ThroughPointer(p *int, u *T) int { *p = 1; return u.a }

// kept
func OtherElementType(s []string, n []int) int { s[0] = ""; return n[0] }

// changed
func SameElementType(s, n []int) int { s[0] = 0; return n[0] }

// changed
func RangeTarget(s []int) int { for shared = range s {}; return shared }

// changed
func AfterRecursion(n int) int { if n > 0 { AfterRecursion(n - 1); n-- }; return n }

// kept
func PrivateVariable(f func(), n int) int { f(); return n }

// changed
func SharedVariable(f func()) int { f(); return shared }
`)
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		first, _ := c.Child(fn.Body).FirstChild()
		last, _ := c.Child(fn.Body).LastChild()
		result, _ := last.FirstChild()
		if got := Of(file.Package, first).KeepsValue(result); got != (want == "kept") {
			t.Errorf("%s: the value is not %s", fn.Name, want)
		}
	}
}

func TestReach(t *testing.T) {
	file := sourcetest.Load(t, `package p

import "fmt"

type T struct{}

func (T) String() string { return target() }

var table = target()

func target() string { return "" }
func helper() string { return target() }

// visible
func Indirect() string { return helper() }

// visible, by a variable
func Variable() string { return table }

// through an interface
func Printed() string { return fmt.Sprint(T{}) }

// out of reach
func Built() any { return T{} }
`)
	pkg := file.Package
	name, _ := pkg.Def(pkg.Types.Scope().Lookup("target"))
	for want, c := range sourcetest.Cases(file) {
		fn := c.Node().(*ast.FuncDecl)
		got := "out of reach"
		switch reach := ReachOf(pkg, pkg.Info.Defs[fn.Name]); {
		case reach.Has(name.Parent()) && reach.HasVariable:
			got = "visible, by a variable"
		case reach.Has(name.Parent()):
			got = "visible"
		case reach.ThroughInterfaces().Has(name.Parent()):
			got = "through an interface"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", fn.Name, got, want)
		}
	}
}
