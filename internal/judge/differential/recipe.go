package differential

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// A cookbook knows how to make values for one package's functions.
//
// A struct with private fields has invariants that filling the fields at random
// would break, and correct code would then be blamed. So it is made as its
// users make it, by its constructors and methods, where that can be done.
type cookbook struct {
	*pairing
	harness *harness
	recipes map[string]*recipe
	hazards map[string]string
}

// A recipe is the ways to make a value of one type.
type recipe struct {
	producers []*callable  // functions that return one
	mutators  []*callable  // methods to call on it afterwards
	fields    []*types.Var // of a struct that may be written as a literal
	literal   bool
	// trustsCaptures means that a value seen in the old version's tests is valid in both.
	trustsCaptures bool

	implementations []types.Type // of an interface
	supplied        string       // the kind that the driver supplies
	impossible      error
}

var suppliedTypes = map[string]string{
	"*bytes.Buffer": driver.Buffer, "*strings.Builder": driver.Builder, "*strings.Reader": driver.SeekReader,
	"*bufio.Reader": driver.BufioReader, "context.Context": driver.Context, "error": driver.Error, "time.Time": driver.Time,
	"*net/url.URL": driver.URL, "*regexp.Regexp": driver.Regexp, "*net/http.Request": driver.Request,
	"net/http.ResponseWriter": driver.Response, "net/http.Handler": driver.InnerHandler, "net/http.HandlerFunc": driver.InnerHandler,
}

// suppliedInterfaces are the methods that the driver's values have.
var suppliedInterfaces = []struct{ kind, methods string }{
	{driver.Reader, "Read Close"},
	{driver.Writer, "Write Close"},
	{driver.SeekReader, "Read ReadAt ReadByte UnreadByte ReadRune UnreadRune Seek WriteTo Len"},
	{driver.Buffer, "Read Write WriteString WriteByte WriteRune ReadFrom ReadByte String Bytes Len Reset"},
}

func (b *cookbook) recipeFor(t types.Type) *recipe {
	t = types.Unalias(t)
	key := spelled(t)
	if r := b.recipes[key]; r != nil {
		return r
	}
	// While it is being worked out, a type that needs itself gets the zero value.
	r := &recipe{supplied: suppliedTypes[key]}
	b.recipes[key] = r
	if r.supplied == "" {
		r.impossible = b.fill(r, t)
	}
	return r
}

func (b *cookbook) fill(r *recipe, t types.Type) error {
	impossible := fmt.Errorf("no value of type %s can be made", types.TypeString(t, b.harness.readable))
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) == 0 {
			return impossible
		}
	case *types.Chan:
		return impossible
	case *types.Map:
		return cmp.Or(b.recipeFor(u.Key()).impossible, b.containerOf(r, t, u.Elem()))
	case *types.Pointer:
		return b.recipeFor(u.Elem()).impossible
	case interface{ Elem() types.Type }:
		return b.containerOf(r, t, u.Elem())
	case *types.Signature:
		r.supplied = driver.Callback
		for result := range u.Results().Variables() {
			if err := b.recipeFor(result.Type()).impossible; err != nil {
				return err
			}
		}
	case *types.Interface:
		if b.fillInterface(r, u); !u.Empty() && r.supplied == "" && len(r.implementations) == 0 {
			return impossible
		}
	case *types.Struct:
		if b.fillStruct(r, t, u); !r.literal && len(r.producers) == 0 {
			return impossible
		}
	}
	return nil
}

// containerOf turns to a function that returns the whole, such as a loader, if
// the elements cannot be made.
func (b *cookbook) containerOf(r *recipe, t, elem types.Type) error {
	err := b.recipeFor(elem).impossible
	if err != nil || b.holdsReshaped(elem) {
		if r.producers = b.producersOf(t, namedOf(elem)); len(r.producers) > 0 {
			return nil
		}
	}
	return err
}

func (b *cookbook) fillInterface(r *recipe, iface *types.Interface) {
	if iface.Empty() {
		return
	}
	methods := slices.Collect(iface.Methods())
	for _, s := range suppliedInterfaces {
		if !slices.ContainsFunc(methods, func(m *types.Func) bool { return !slices.Contains(strings.Fields(s.methods), m.Name()) }) &&
			!slices.ContainsFunc(methods, func(m *types.Func) bool {
				return m.Pkg() != nil && !b.new.isStandard(m) && m.Signature().Results().Len() != 2
			}) {
			r.supplied = s.kind
			return
		}
	}
	scope := b.harness.pkg.Types.Scope()
	for _, name := range scope.Names() {
		obj, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || obj.IsAlias() || types.IsInterface(obj.Type()) || obj.Type().(*types.Named).TypeParams().Len() > 0 || !b.keptType(obj.Type()) {
			continue
		}
		for _, t := range []types.Type{obj.Type(), types.NewPointer(obj.Type())} {
			if types.Implements(t, iface) && b.recipeFor(t).impossible == nil && !slices.ContainsFunc(methods, func(m *types.Func) bool {
				fn, _, _ := types.LookupFieldOrMethod(t, true, m.Pkg(), m.Name())
				return !b.keptSignature(fn.(*types.Func)) || b.hazardOf(fn.(*types.Func)) != ""
			}) {
				r.implementations = append(r.implementations, t)
				break
			}
		}
	}
}

func (b *cookbook) fillStruct(r *recipe, t types.Type, fields *types.Struct) {
	all := slices.Collect(fields.Fields())
	named, _ := t.(*types.Named)
	private := slices.ContainsFunc(all, func(f *types.Var) bool { return !f.Exported() })
	usePrivate := named == nil
	switch {
	case named == nil:
		r.literal, r.trustsCaptures = true, true
	case b.new.isStandard(named.Obj()):
		// The zero value of a Mutex is of use. That of an os.File is not.
		r.literal = !private || slices.Contains([]string{"sync", "sync/atomic", "bytes", "strings", "net/url", "math/big"}, named.Obj().Pkg().Path())
		r.trustsCaptures = !private
	default:
		reshaped := b.reshaped(named)
		editors, fromOutside := b.editorsOf(named)
		sameInvariants := !reshaped && !fromOutside && len(editors) < 2
		if private || reshaped {
			r.producers, r.mutators = b.producersOf(t, named), b.mutatorsOf(named)
		}
		publicKept := !slices.ContainsFunc(all, func(f *types.Var) bool { return f.Exported() && !b.keptField(named, f) })
		r.literal = len(r.producers) == 0 && (sameInvariants || publicKept && !fromOutside)
		r.trustsCaptures = sameInvariants
		usePrivate = sameInvariants && named.Obj().Pkg().Path() == b.harness.pkg.Types.Path() && (!named.Obj().Exported() || len(r.mutators) == 0)
	}
	for _, f := range all {
		if r.literal && f.Name() != "_" && (f.Exported() || usePrivate) && (named == nil || b.keptField(named, f)) && b.recipeFor(f.Type()).impossible == nil {
			r.fields = append(r.fields, f)
		}
	}
}

// producersOf returns the functions of owner's package that return a t or a
// pointer to one.
func (b *cookbook) producersOf(t types.Type, owner *types.Named) []*callable {
	const most = 4
	if owner == nil || b.new.isStandard(owner.Obj()) {
		return nil
	}
	home := owner.Obj().Pkg()
	local := home.Path() == b.harness.pkg.Types.Path()
	if !local && !slices.Contains(b.harness.pkg.Listed.Imports, home.Path()) {
		return nil
	}
	var producers []*callable
	for _, name := range home.Scope().Names() { // the exported sort first
		fn, ok := home.Scope().Lookup(name).(*types.Func)
		if !ok || len(producers) == most || fn.Signature().Results().Len() == 0 || namedOf(fn.Signature().Results().At(0).Type()) == nil && !source.Is[*types.Slice](t) && !source.Is[*types.Map](t) {
			continue
		}
		// A private function may return a value that is only half made.
		if !fn.Exported() && (!local || len(producers) > 0 && producers[0].fn.Exported()) {
			continue
		}
		c := newCallable(fn)
		if c == nil || strings.TrimPrefix(spelled(c.results.At(0).Type()), "*") != spelled(t) {
			continue
		}
		needsOne := slices.ContainsFunc(c.params, func(p *types.Var) bool {
			return strings.Contains(spelled(p.Type()), keyOf(owner.Obj())) && !source.Is[*types.Signature](p.Type())
		})
		if !needsOne && b.usable(c) == nil {
			producers = append(producers, c)
		}
	}
	return producers
}

// mutatorsOf returns the exported methods that may change a value.
func (b *cookbook) mutatorsOf(named *types.Named) []*callable {
	return slices.DeleteFunc(b.methodsOf(named), func(c *callable) bool {
		return !c.fn.Exported() || !source.Is[*types.Pointer](c.fn.Signature().Recv().Type())
	})
}

// methodsOf returns the methods that can be called on a value in both versions.
// Private ones count only if there are no others, and they were not edited.
func (b *cookbook) methodsOf(named *types.Named) []*callable {
	const most = 16
	if named == nil || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != b.harness.pkg.Types.Path() || types.IsInterface(named) {
		return nil
	}
	all := slices.Collect(named.Methods())
	hasPublic := slices.ContainsFunc(all, (*types.Func).Exported)
	var methods []*callable
	for _, fn := range all {
		if len(methods) == most || !fn.Exported() && (hasPublic || b.edited[keyOf(fn)]) {
			continue
		}
		if c := methodOf(named, fn); b.keptSignature(fn) && b.makeable(c.params[1:]) == nil && b.hazardOf(fn) == "" {
			methods = append(methods, c)
		}
	}
	return methods
}

// usable says why the driver cannot call a function in both versions, if so.
func (b *cookbook) usable(c *callable) error {
	if !b.keptSignature(c.fn) {
		return errors.New("it is new, or its signature changed")
	}
	if hazard := b.hazardOf(c.fn); hazard != "" {
		return unsafeCall(hazard)
	}
	return b.makeable(c.params)
}

func (b *cookbook) makeable(params []*types.Var) error {
	for _, p := range params {
		if err := b.recipeFor(p.Type()).impossible; err != nil {
			return err
		}
	}
	return nil
}

// An unsafeCall names a way to the world outside the process.
type unsafeCall string

func (u unsafeCall) Error() string { return "it can reach " + string(u) }

// hazardOf returns how either version of a function can reach the file system,
// a process or the network, or "".
func (b *cookbook) hazardOf(fn *types.Func) string {
	hazard, known := b.hazards[keyOf(fn)]
	if !known {
		for _, s := range b.survey(fn) {
			hazard = cmp.Or(hazard, s.hazard)
		}
		b.hazards[keyOf(fn)] = hazard
	}
	return hazard
}

// survey surveys functions together, in both versions.
func (b *cookbook) survey(functions ...*types.Func) []*survey {
	var surveys []*survey
	for _, v := range []*version{b.new, b.old} {
		s := v.newSurvey(v.load(b.harness.pkg.Types.Path()))
		for _, fn := range functions {
			if v.isStandard(fn) {
				s.add(fn)
			} else if _, own := v.find(fn); own != nil {
				s.add(own.(*types.Func))
			} else {
				s.fail(fn.FullName()+", whose Go source is not at hand", "")
			}
		}
		surveys = append(surveys, s)
	}
	return surveys
}
