package differential

import (
	"go/types"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// A generator writes one case.
type generator struct {
	*cookbook
	*dictionary
	random   *rand.Rand
	captures map[string][]driver.Call // by the function's key
	// called gains every function that a case names.
	called       map[*types.Func]bool
	dynamicTypes []types.Type // those that a case puts in an interface

	size        size
	mutation    float64 // the chance that a captured value is changed
	budget      int     // of values, which keeps nested types finite
	used        []string
	hasLongText bool
	steps       []driver.Step
	names       int
}

// A size is how large a case's values may be. Large ones may take too long,
// so they come last.
type size int

const (
	small size = iota
	medium
	huge
)

const deepest = 6

func (g *generator) chance(p float64) bool { return g.random.Float64() < p }

// value describes a value of type t: like seed, if that is not nil.
func (g *generator) value(t types.Type, seed *driver.Value, depth int) driver.Value {
	v := g.untyped(types.Unalias(t), seed, depth)
	v.Type, v.Shape = types.TypeString(t, g.harness.readable), shapeOfType(t)
	return v
}

func shapeOfType(t types.Type) driver.Shape {
	switch u := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return driver.CompositeShape
	case *types.Slice:
		return driver.BytesShape
	case *types.Basic:
		for _, s := range []struct {
			info  types.BasicInfo
			shape driver.Shape
		}{
			{types.IsBoolean, driver.BoolShape}, {types.IsString, driver.StringShape}, {types.IsUnsigned, driver.UnsignedShape},
			{types.IsInteger, driver.SignedShape}, {types.IsNumeric, driver.FloatShape},
		} {
			if u.Info()&s.info != 0 {
				return s.shape
			}
		}
	}
	return driver.NilShape
}

func (g *generator) untyped(t types.Type, seed *driver.Value, depth int) driver.Value {
	r := g.recipeFor(t)
	g.budget--
	exhausted := g.budget < 0 || depth > deepest
	if seed != nil && !source.Is[*types.Struct](t) && g.chance(g.mutation/4) {
		seed = nil
	}
	switch {
	case r.impossible != nil, seed != nil && seed.Kind == driver.Zero && !source.Is[*types.Basic](t) && (r.supplied == "" || depth > 0) && (r.trustsCaptures || !source.Is[*types.Struct](t)):
		return driver.Value{}
	case r.supplied != "":
		return g.supplied(r.supplied, t, seed, depth)
	case seed != nil && seed.Kind == driver.Supplied: // it could not be captured
		seed = nil
	}
	if len(r.producers) > 0 && !source.Is[*types.Struct](t) {
		return g.produce(r, depth)
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return g.basic(t, u, seed)
	case *types.Struct:
		return g.structure(r, t, u, seed, depth)
	case *types.Pointer:
		if seed == nil && (exhausted || g.chance(0.03+0.08*float64(depth))) {
			return driver.Value{}
		}
		return g.pointerTo(u.Elem(), item(seed, 0), depth)
	case *types.Interface:
		if seed == nil && (exhausted || g.chance(0.05)) {
			return driver.Value{}
		}
		return g.dynamic(r, u, seed, depth)
	case *types.Array:
		v := driver.Value{Kind: driver.List}
		for i := range int(min(u.Len(), 256)) {
			v.Items = append(v.Items, g.value(u.Elem(), item(seed, i), depth+1))
		}
		return v
	}
	if seed == nil && (exhausted || g.chance(0.07)) {
		return driver.Value{}
	}
	if slice, ok := t.Underlying().(*types.Slice); ok {
		return g.slice(slice, seed, depth)
	}
	m := t.Underlying().(*types.Map)
	v := driver.Value{Kind: driver.Map}
	for i := range g.length(seed, 2, depth) {
		v.Items = append(v.Items, g.value(m.Key(), item(seed, 2*i), deepest), g.value(m.Elem(), item(seed, 2*i+1), depth+1))
	}
	return v
}

// item returns a seed's part, or nil.
func item(seed *driver.Value, i int) *driver.Value {
	switch {
	case seed != nil && seed.Kind == driver.Zero:
		return seed
	case seed == nil || i >= len(seed.Items):
		return nil
	}
	return &seed.Items[i]
}

func (g *generator) length(seed *driver.Value, itemsEach, depth int) int {
	switch {
	case seed != nil && !g.chance(g.mutation):
		return len(seed.Items) / itemsEach
	case g.chance(0.1):
		return 0
	case depth > 1 || g.size == small || g.chance(0.3):
		return 1 + g.random.IntN(4)
	case g.size == huge:
		return 300 + g.random.IntN(800)
	}
	if n := g.nearLiteral(); n > 0 && n < 300 && g.chance(0.3) {
		return int(n)
	}
	return g.random.IntN(70)
}

func (g *generator) nearLiteral() int64 {
	if len(g.numbers) == 0 {
		return 0
	}
	return pick(g.random, g.numbers) + int64(g.random.IntN(3)) - 1
}

func (g *generator) slice(t *types.Slice, seed *driver.Value, depth int) driver.Value {
	if basic, ok := t.Elem().Underlying().(*types.Basic); ok && basic.Kind() == types.Byte {
		return g.text(seed)
	}
	// A test's whole batch in every case would leave time and memory for few of them.
	if seed != nil && len(seed.Items) > 3 && g.size < huge && textIn(*seed) > 2*longestWord {
		first := g.random.IntN(len(seed.Items) - 2)
		seed = &driver.Value{Kind: driver.List, Items: seed.Items[first : first+3]}
	}
	v := driver.Value{Kind: driver.List}
	for i := range g.length(seed, 1, depth) {
		if i > 0 && seed == nil && g.chance(0.15) { // duplicates and ties
			v.Items = append(v.Items, pick(g.random, v.Items))
		} else {
			v.Items = append(v.Items, g.value(t.Elem(), item(seed, i), depth+1))
		}
	}
	return v
}

func textIn(v driver.Value) int {
	size := len(v.Text)
	for _, part := range v.Items {
		size += textIn(part)
	}
	return size
}

func (g *generator) text(seed *driver.Value) driver.Value {
	var word string
	switch {
	case seed == nil:
		word = g.word(g.random, g.used)
		for g.size > small && g.chance(0.5) {
			word += pick(g.random, []string{"", " ", ",", "\n"}) + g.word(g.random, nil)
		}
		if g.size == huge && !g.hasLongText && word != "" && g.chance(0.5) {
			g.hasLongText = true
			word = strings.Repeat(word, 70_000/len(word)+1) // past the common buffer sizes
		}
	case g.chance(g.mutation):
		word = g.mutate(g.random, seed.Text)
		for len(word) > 100 && len(word) < longestWord && g.chance(0.6) { // long text has room for several faults
			word = g.mutate(g.random, word)
		}
	default:
		word = seed.Text
	}
	if len(word) < 200 {
		g.used = append(g.used, word)
	}
	return driver.Value{Kind: driver.Text, Text: word}
}

func (g *generator) pointerTo(elem types.Type, seed *driver.Value, depth int) driver.Value {
	v := g.value(elem, seed, depth)
	if v.Kind != driver.Variable {
		return driver.Value{Kind: driver.Pointer, Items: []driver.Value{v}}
	}
	return v
}

func (g *generator) structure(r *recipe, t types.Type, u *types.Struct, seed *driver.Value, depth int) driver.Value {
	v := driver.Value{Kind: driver.Struct}
	switch {
	case seed != nil && r.trustsCaptures:
		saved := g.mutation
		defer func() { g.mutation = saved }()
		if !r.literal || len(r.mutators) > 0 {
			g.mutation = 0 // its fields must go on agreeing with each other
		}
		for field := range u.Fields() {
			if i := slices.Index(seed.Names, field.Name()); i >= 0 && field.Name() != "_" && (seed.Items[i].Kind != driver.Zero || g.mutation > 0) {
				v.Names, v.Items = append(v.Names, field.Name()), append(v.Items, g.value(field.Type(), &seed.Items[i], depth+1))
			}
		}
		return v
	case len(r.producers) > 0 && depth <= deepest:
		v = g.produce(r, depth)
	default:
		for _, field := range r.fields {
			if g.chance(0.9) && depth <= deepest {
				v.Names, v.Items = append(v.Names, field.Name()), append(v.Items, g.value(field.Type(), nil, depth+1))
			}
		}
	}
	for n := g.random.IntN(3 + 6*int(g.size)); n > 0 && len(r.mutators) > 0 && depth < 2 && g.budget > 0; n-- {
		receiver := driver.Argument{Name: v.Name, Value: v}
		if v.Kind != driver.Variable {
			v.Type, v.Shape = types.TypeString(t, g.harness.readable), driver.CompositeShape
			receiver = driver.Argument{Name: g.temporary(), Value: driver.Value{Kind: driver.Pointer, Type: "*" + v.Type, Items: []driver.Value{v}}}
		}
		g.setUp(pick(g.random, r.mutators), &receiver, "_", depth+2)
		v = driver.Value{Kind: driver.Variable, Name: receiver.Name}
	}
	return v
}

func (g *generator) produce(r *recipe, depth int) driver.Value {
	name := g.temporary()
	g.setUp(pick(g.random, r.producers), nil, name, depth+1)
	return driver.Value{Kind: driver.Variable, Name: name}
}

func (g *generator) temporary() string {
	g.names++
	return "v" + strconv.Itoa(g.names)
}

// setUp adds a step that calls c, and keeps its first result in a variable.
func (g *generator) setUp(c *callable, receiver *driver.Argument, keep string, depth int) {
	step := driver.Step{Function: g.harness.register(c), Setup: true, Variadic: c.fn.Signature().Variadic()}
	g.called[c.fn] = true
	seeds := g.seedsFor(c)
	for i, param := range c.params {
		if i == 0 && receiver != nil {
			step.Args = append(step.Args, *receiver)
		} else {
			step.Args = append(step.Args, driver.Argument{Name: g.temporary(), Value: g.value(param.Type(), item(seeds, i), depth)})
		}
	}
	for i := range c.results.Len() {
		if step.Results = append(step.Results, "_"); i == 0 {
			step.Results[0], step.ResultType = keep, types.TypeString(c.results.At(0).Type(), g.harness.readable)
		}
	}
	g.steps = append(g.steps, step)
}

// seedsFor returns, half the time, the arguments of a call that the tests made.
func (g *generator) seedsFor(c *callable) *driver.Value {
	if calls := g.captures[keyOf(c.fn)]; len(calls) > 0 && len(c.typeArgs) == 0 && g.chance(0.5) {
		return &driver.Value{Kind: driver.List, Items: pick(g.random, calls).Args}
	}
	return nil
}

// looseTypes are what an empty interface may hold, by their names in the driver.
var looseTypes = func() map[string]types.Type {
	loose, text := types.NewInterfaceType(nil, nil), types.Typ[types.String]
	return map[string]types.Type{
		"string": text, "int": types.Typ[types.Int], "int64": types.Typ[types.Int64], "uint64": types.Typ[types.Uint64],
		"float64": types.Typ[types.Float64], "bool": types.Typ[types.Bool], "[]byte": types.NewSlice(types.Universe.Lookup("byte").Type()),
		"[]string": types.NewSlice(text), "[]interface{}": types.NewSlice(loose), "map[string]interface{}": types.NewMap(text, loose),
	}
}()

func (g *generator) dynamic(r *recipe, u *types.Interface, seed *driver.Value, depth int) driver.Value {
	if !u.Empty() && len(r.implementations) == 0 { // it is still being worked out
		return driver.Value{}
	}
	if !u.Empty() {
		t := pick(g.random, r.implementations)
		if !slices.Contains(g.dynamicTypes, t) {
			g.dynamicTypes = append(g.dynamicTypes, t)
		}
		return driver.Value{Kind: driver.Dynamic, Name: g.harness.registerType(t), Items: []driver.Value{g.value(t, nil, depth+1)}}
	}
	if seed != nil && looseTypes[seed.Name] != nil {
		return driver.Value{Kind: driver.Dynamic, Name: seed.Name, Items: []driver.Value{g.value(looseTypes[seed.Name], item(seed, 0), depth+1)}}
	}
	names := []string{"string", "string", "int", "int64", "uint64", "float64", "bool", "[]byte", "[]string", "[]interface{}", "map[string]interface{}"}
	if depth >= deepest { // it may be a map's key
		names = names[:7]
	}
	name := pick(g.random, names)
	return driver.Value{Kind: driver.Dynamic, Name: name, Items: []driver.Value{g.value(looseTypes[name], nil, depth+1)}}
}
