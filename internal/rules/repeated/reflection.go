package repeated

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// Reflection finds reflection on types that the code knows:
//
//	sort.Slice(s, less)  =>  slices.SortFunc(s, compare)
var Reflection = &rule.Rule{
	Cause: "reflection",
	Title: "Reflection finds out at run time what the code knows",
	Why: "sort.Slice, binary.Write, Sscanf, JSON through maps and lookups of fields by name all " +
		"inspect types on every call, and box the values that they handle.",
	Before: `sort.Slice(users, func(i, j int) bool { return users[i].Age < users[j].Age })`,
	After:  `slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.Age, b.Age) })`,
	Traps: []string{
		"cmp.Compare orders NaN, and < does not.",
		"Another algorithm, or a less function that is not strict, leaves ties in another order.",
		"JSON of a map has sorted keys, and that of a struct has the order of its fields.",
		"Sscanf ignores what follows its last verb; strconv does not.",
	},
	Rewrite: "Replaces sort.Slice and SliceStable by their equivalents in slices (Go 1.21), which run the same algorithm, when the " +
		"less function only compares integers, strings or times. Gives Value.FieldByName a cache of each type's fields. The other shapes get advice.",
	Signs: []string{"reflect.", "sort.Slice", "encoding/binary.Write", "encoding/binary.Read", "fmt.Sscan"},
	Match: rule.EachNode(matchReflection),
}

func matchReflection(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	pkg := s.Package
	callee := pkg.Callee(call)
	if pkg.Spreads(call) {
		return rule.Match{}, false
	}
	m := rule.Match{Anchor: call.Lparen, Claims: func(sample hotspot.Sample) bool {
		// A method of reflect.Type runs under the name of a concrete type.
		return sample.Callees.Enters(rule.ProfileName(callee)) || sample.Callees.Enters("reflect.") && source.LastName(sample.Callees[0].Function) == source.LastName(callee)
	}}
	last := func() types.Type { return pkg.Info.TypeOf(call.Args[len(call.Args)-1]) }
	switch name := source.LastName(callee); {
	case callee == "sort.Slice" || callee == "sort.SliceStable":
		m.Summary = fmt.Sprintf("%s swaps the elements of %s through reflection, and compares them through a closure.", callee, source.Brief(call.Args[0]))
		if m.Remedy = "Use slices.Sort or slices.SortFunc."; !s.Allows("go1.21") {
			m.Remedy = "Give the slice a type with Len, Less and Swap, for sort.Sort; slices.SortFunc needs Go 1.21."
		}
		m.Plan = func() ([]rule.Fix, error) { return planSort(s.File, c) }
	case callee == "encoding/binary.Write" || callee == "encoding/binary.Read":
		m.Summary = fmt.Sprintf("binary.%s works out the layout of %s, and allocates a buffer, on every call.", name, pkg.TypeString(last()))
		m.Remedy = fmt.Sprintf("Handle each field with the methods of %s, such as Uint32 and PutUint32, on one buffer.", source.Brief(call.Args[1]))
	case source.HasAnyPrefix(callee, "fmt.Sscan", "fmt.Fscan"):
		m.Summary = callee + " reads rune by rune, and stores through reflection."
		m.Remedy = "Cut the text into its fields and parse each with strconv."
		m.Plan = rule.Declines("strconv is stricter about what follows a number")
	case source.HasAnyPrefix(callee, "encoding/json.Marshal", "encoding/json.Unmarshal", "(*encoding/json.Encoder).Encode", "(*encoding/json.Decoder).Decode") && throughMaps(pkg.Info.TypeOf(jsonValue(call))):
		m.Summary = fmt.Sprintf("JSON goes through %s, which boxes every value and makes a string of every key.", pkg.TypeString(pkg.Info.TypeOf(jsonValue(call))))
		m.Remedy = "Declare a struct with the fields that are used."
		m.Plan = rule.Declines("a map is written in the order of its keys, and a struct in that of its fields")
	case !source.HasAnyPrefix(callee, "reflect.", "(reflect.", "(*reflect."):
		return rule.Match{}, false
	case strings.Contains(name, "ByName"):
		m.Summary = name + " searches the type's members by name on every call."
		m.Remedy = "Look the index up once for each type and name, keep it in a sync.Map, and use FieldByIndex or Method."
		if callee == "(reflect.Value).FieldByName" && !isFieldCache(s.File, c) {
			m.Kind, m.Plan = name, func() ([]rule.Fix, error) { return planFieldCache(s.File, c) }
		}
	case name == "MapKeys" && s.Allows("go1.12"):
		m.Summary, m.Remedy = "MapKeys copies every key to the heap, and makes a slice of them.", "Use MapRange, or a type assertion for the common types of map."
	case name == "DeepEqual":
		m.Summary = fmt.Sprintf("reflect.DeepEqual walks two values of %s, with a map of those that it has seen.", pkg.TypeString(last()))
		if m.Remedy = "Compare the fields directly. Unlike most such code, DeepEqual tells nil from empty."; s.Allows("go1.21") {
			m.Remedy = "Compare the fields directly, with slices.Equal and maps.Equal, which treat nil as empty."
		}
	default:
		m.Summary = source.ShortCallee(callee) + " inspects or boxes the value at run time."
		m.Remedy = "Handle the common types in a type switch first, or work out what to do once for each type."
	}
	return m.WithCount(c), true
}

func jsonValue(call *ast.CallExpr) ast.Expr {
	if source.CalledName(call) == "Unmarshal" {
		return call.Args[1]
	}
	return call.Args[0]
}

// throughMaps recognises map[string]any, and *any, in slices or behind pointers.
func throughMaps(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return types.IsInterface(t.Elem()) || throughMaps(t.Elem())
	case *types.Slice:
		return throughMaps(t.Elem())
	case *types.Map:
		return types.IsInterface(t.Elem()) || throughMaps(t.Elem())
	}
	return false
}

// A sorting is a call of sort.Slice whose less function can be a comparison.
type sorting struct {
	*source.File
	call     *ast.CallExpr
	less     inspector.Cursor
	elements [2][]inspector.Cursor // s[i] and s[j]
}

func planSort(file *source.File, c inspector.Cursor) ([]rule.Fix, error) {
	pkg, call := file.Package, c.Node().(*ast.CallExpr)
	s := &sorting{File: file, call: call, less: source.Argument(c, 1)}
	slice, isSlice := source.CoreType(pkg.Info.TypeOf(call.Args[0])).Underlying().(*types.Slice)
	less, isLiteral := call.Args[1].(*ast.FuncLit)
	switch {
	case !file.Allows("go1.21"):
		return nil, errors.New("the slices package needs Go 1.21, and go.mod names an older version")
	case c.ParentEdgeKind() != edge.ExprStmt_X:
		return nil, errors.New("the sort is deferred, and the less function may by then read another slice")
	case !isSlice || !isLiteral || !effects.IsSimple(pkg, call.Args[0]) || !s.findElements() || !effects.Of(pkg, s.less).IsPure():
		return nil, errors.New("the less function does more than read the two elements")
	}
	element, nameable := file.TypeName(slice.Elem(), call.Pos())
	if !nameable || !file.Predeclared(call.Pos(), "int") {
		return nil, errors.New("the type of the elements cannot be named here")
	}
	returns := source.Within[*ast.ReturnStmt](s.less)
	for _, ret := range returns {
		if _, _, ok := s.operandsOf(ret); !ok {
			return nil, fmt.Errorf("line %d is not a strict comparison of integers, strings or times, so ties or NaN might move", file.Line(ret.Node().Pos()))
		}
	}
	twin := map[string]string{"sort.Slice": "SortFunc", "sort.SliceStable": "SortStableFunc"}[pkg.Callee(call)]
	return rule.OneFix("sort with the slices package", func(r *refactor.Rewrite) {
		if low, high, _ := s.operandsOf(returns[0]); len(less.Body.List) == 1 && len(returns) == 1 && source.BasicKind(slice.Elem()) != types.Invalid &&
			len(s.elements[0]) == 1 && len(s.elements[1]) == 1 && s.elements[0][0].Node() == low && s.elements[1][0].Node() == high {
			r.Replace(call, r.Qualify(call.Pos(), "slices", "Sort")+"("+file.Source(call.Args[0])+")")
			return
		}
		names := [2]string{r.LocalName(less.Body, nil, "a", "x", "left"), r.LocalName(less.Body, nil, "b", "y", "right")}
		r.Replace(call.Fun, r.Qualify(call.Pos(), "slices", twin))
		r.Replace(less.Type, fmt.Sprintf("func(%s, %s %s) int", names[0], names[1], element))
		for side, uses := range s.elements {
			for _, use := range uses {
				r.Replace(use.Node(), names[side])
			}
		}
		for _, ret := range returns {
			s.writeComparison(r, ret)
		}
	}), nil
}

// findElements reports whether the indexes serve only to read the sorted slice.
func (s *sorting) findElements() bool {
	pkg, sorted := s.Package, s.call.Args[0]
	signature := pkg.Info.TypeOf(s.call.Args[1]).(*types.Signature)
	for side := range s.elements {
		for _, use := range pkg.Uses(signature.Params().At(side)) {
			index, ok := use.Parent().Node().(*ast.IndexExpr)
			if !ok || types.ExprString(index.X) != types.ExprString(sorted) || !s.MeansSameAt(index.X, sorted.Pos()) || pkg.Modified(use.Parent()) {
				return false
			}
			s.elements[side] = append(s.elements[side], use.Parent())
		}
	}
	return signature.Results().At(0).Name() == ""
}

// operandsOf reads "return low < high", and its other spellings.
func (s *sorting) operandsOf(ret inspector.Cursor) (low, high ast.Expr, ok bool) {
	pkg := s.Package
	switch e := ast.Unparen(ret.Node().(*ast.ReturnStmt).Results[0]).(type) {
	case *ast.BinaryExpr:
		kind := source.BasicKind(pkg.Info.TypeOf(e.X))
		if low, high = e.X, e.Y; e.Op == token.GTR {
			low, high = high, low
		}
		return low, high, (e.Op == token.LSS || e.Op == token.GTR) && types.Typ[kind].Info()&(types.IsInteger|types.IsString) != 0
	case *ast.CallExpr:
		if callee := pkg.Callee(e); slices.Contains([]string{"(time.Time).Before", "(time.Time).After"}, callee) && pkg.ReceiverOf(e) != nil {
			if low, high = pkg.ReceiverOf(e), e.Args[0]; source.LastName(callee) == "After" {
				low, high = high, low
			}
			return low, high, types.Identical(pkg.Info.TypeOf(low), pkg.Info.TypeOf(high))
		}
	}
	return nil, nil, false
}

func (s *sorting) writeComparison(r *refactor.Rewrite, ret inspector.Cursor) {
	result := ret.Node().(*ast.ReturnStmt).Results[0]
	low, high, _ := s.operandsOf(ret)
	first, second := r.Edited(low), r.Edited(high)
	switch t := s.Package.Info.TypeOf(low); {
	case second == "0" && s.Package.Calls(low, "strings.Compare", "bytes.Compare", "cmp.Compare"):
		r.Replace(result, first)
	case types.Identical(t, types.Typ[types.String]):
		r.Replace(result, fmt.Sprintf("%s(%s, %s)", r.Qualify(result.Pos(), "strings", "Compare"), first, second))
	case source.BasicKind(t) != types.Invalid:
		r.Replace(result, fmt.Sprintf("%s(%s, %s)", r.Qualify(result.Pos(), "cmp", "Compare"), first, second))
	case strings.HasPrefix(first, "*"):
		r.Replace(result, fmt.Sprintf("(%s).Compare(%s)", first, second))
	default:
		r.Replace(result, fmt.Sprintf("%s.Compare(%s)", first, second))
	}
}
