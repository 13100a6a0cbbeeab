package differential

import (
	"go/token"
	"go/types"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// casesEach is how many cases a function gets, time allowing.
const casesEach = 2000

// secondCall ends the names of the second call's variables.
const secondCall = "2"

var temporaryName = regexp.MustCompile(`^v\d+$`)

// asFirstCall renames the variables of a case that has only its second call left.
func asFirstCall(c driver.Case) driver.Case {
	renamed := driver.Case{Steps: slices.Clone(c.Steps)}
	alone := true
	rename := func(name *string) {
		first, isSecond := strings.CutSuffix(*name, secondCall)
		alone, *name = alone && (isSecond || *name == "recv" || *name == "_"), first
	}
	for i := range renamed.Steps {
		if step := &renamed.Steps[i]; !step.Setup {
			step.Args, step.Results = slices.Clone(step.Args), slices.Clone(step.Results)
			if step.Function == "fn"+secondCall || step.Function == "inner"+secondCall {
				rename(&step.Function)
			}
			for j := range step.Args {
				rename(&step.Args[j].Name)
			}
			for j := range step.Results {
				rename(&step.Results[j])
			}
		}
	}
	if alone {
		return renamed
	}
	return c
}

// cases writes the cases for a function. They are the same on every run.
func (g *generator) cases(c *callable) []driver.Case {
	seed := fnv.New64a()
	seed.Write([]byte(keyOf(c.fn)))
	g.random = rand.New(rand.NewPCG(seed.Sum64(), 0))
	count := casesEach
	if len(c.params) == 0 && !g.returnsCode(c.results) && (c.results.Len() == 0 || namedOf(c.results.At(0).Type()) == nil) {
		count = 20
	}
	subjects := g.subjectsOf(c)
	cases := make([]driver.Case, count)
	for i := range cases {
		switch {
		case i >= count*99/100:
			g.reset(huge)
		case i >= count*3/4:
			g.reset(medium)
		default:
			g.reset(small)
		}
		receiver := g.call(c, nil, "")
		// A second call shows state that the first left behind, and results that it overwrites.
		if i%2 == 1 {
			g.call(c, receiver, secondCall)
		}
		for _, s := range subjects {
			g.followUp(s)
		}
		cases[i] = driver.Case{Steps: g.steps}
	}
	return cases
}

// A subject is a variable whose private state a call may have changed.
type subject struct {
	variable string
	methods  []*callable
}

func (g *generator) subjectsOf(c *callable) []subject {
	if c.receiver != nil {
		return []subject{{"recv", g.observersOf(c.receiver)}}
	}
	if c.results.Len() > 0 && !g.returnsCode(c.results) {
		return []subject{{"got", g.observersOf(c.results.At(0).Type())}}
	}
	return nil
}

// observersOf leaves out the private methods that take a private type. Their arguments
// come from private code, which may have changed in ways that no caller sees.
func (g *generator) observersOf(t types.Type) []*callable {
	return slices.DeleteFunc(slices.Clone(g.methodsOf(namedOf(t))), func(m *callable) bool {
		return !m.fn.Exported() && slices.ContainsFunc(m.params[1:], func(param *types.Var) bool {
			named := namedOf(param.Type())
			return named != nil && named.Obj().Pkg() != nil && !named.Obj().Exported()
		})
	})
}

// followUp calls a few of a value's methods, which show its private state.
func (g *generator) followUp(s subject) {
	for _, i := range g.random.Perm(len(s.methods))[:min(len(s.methods), g.random.IntN(4))] {
		g.call(s.methods[i], &driver.Argument{Name: s.variable}, "Of"+titled(s.methods[i].fn.Name()))
	}
}

// reset starts a new case.
func (g *generator) reset(s size) {
	g.size, g.budget = s, map[size]int{small: 300, medium: 1000, huge: 2000}[s]
	g.used, g.steps, g.names, g.hasLongText = nil, nil, 0, false
	g.mutation = pick(g.random, []float64{0, 0.2, 0.6})
}

// call adds the steps that call c and then whatever function or handler it
// returns. It returns the receiver. Suffix ends the names of its variables.
func (g *generator) call(c *callable, receiver *driver.Argument, suffix string) *driver.Argument {
	step := driver.Step{Function: g.harness.register(c), Variadic: c.fn.Signature().Variadic()}
	g.called[c.fn] = true
	seeds := g.seedsFor(c)
	params, results := c.params, c.results
	if c.receiver != nil {
		if receiver == nil {
			// A nil receiver is a caller's bug, on which versions may differ.
			value := g.pointerTo(c.receiver.(*types.Pointer).Elem(), receiverSeed(c, item(seeds, 0)), 0)
			value.Type = types.TypeString(c.receiver, g.harness.readable)
			receiver = &driver.Argument{Name: "recv" + suffix, Value: value}
		}
		step.Args = append(step.Args, *receiver)
	}
	taken := []string{"recv", "t", "got", "err", "ok", "fn", "inner", "have", "want"}
	for level := 0; ; level++ {
		for i := len(step.Args); i < len(params); i++ {
			name := params[i].Name()
			if name == "" || name == "_" || slices.Contains(taken, name) || g.harness.pkg.Types.Scope().Lookup(name) != nil || isImported(name) || strings.HasSuffix(name, secondCall) || temporaryName.MatchString(name) {
				name = defaultName(params[i].Type(), taken)
			}
			taken = append(taken, name)
			step.Args = append(step.Args, driver.Argument{Name: name + suffix, Value: g.value(params[i].Type(), item(seeds, i), 0)})
		}
		const mostLevels = 2 // options, then a middleware, then its handler
		if level == mostLevels || !g.returnsCode(results) {
			step.Results = resultNames(results, suffix)
			g.steps = append(g.steps, step)
			return receiver
		}
		step.Results = slices.Repeat([]string{"_"}, results.Len())
		step.Results[0] = []string{"fn", "inner"}[level] + suffix
		g.steps = append(g.steps, step)
		signature := signatureOf(results.At(0).Type())
		step = driver.Step{Function: step.Results[0], Variadic: signature.Variadic(), Serves: !source.Is[*types.Signature](results.At(0).Type())}
		params, results, seeds = slices.Collect(signature.Params().Variables()), signature.Results(), nil
	}
}

// receiverSeed returns what a captured receiver points to, or is.
func receiverSeed(c *callable, seed *driver.Value) *driver.Value {
	if !source.Is[*types.Pointer](c.fn.Signature().Recv().Type()) {
		return seed
	}
	if seed == nil || seed.Kind != driver.Pointer {
		return nil
	}
	return item(seed, 0)
}

// signatureOf returns how a value of type t is called: as a function, or as an
// http.Handler. For any other type it returns nil.
func signatureOf(t types.Type) *types.Signature {
	if signature, ok := t.Underlying().(*types.Signature); ok {
		return signature
	}
	if method := types.NewMethodSet(t).Lookup(nil, "ServeHTTP"); method != nil {
		return method.Type().(*types.Signature)
	}
	return nil
}

func (g *generator) returnsCode(results *types.Tuple) bool {
	if results.Len() == 0 {
		return false
	}
	signature := signatureOf(results.At(0).Type())
	return signature != nil && g.makeable(slices.Collect(signature.Params().Variables())) == nil
}

// isImported reports whether a pasted test may need the name for a package.
func isImported(name string) bool {
	return slices.Contains([]string{"fmt", "strings", "bytes", "http", "url", "time", "io", "errors", "math", "context", "regexp"}, name) || token.IsKeyword(name)
}

func defaultName(t types.Type, taken []string) string {
	base := map[string]string{"net/http.ResponseWriter": "w", "*net/http.Request": "r", "io.Writer": "w", "io.Reader": "r"}[spelled(t)]
	for letter := 'A'; base == "" || slices.Contains(taken, base); letter++ {
		base = "arg" + string(letter)
	}
	return base
}

func resultNames(results *types.Tuple, suffix string) []string {
	var names []string
	for i := range results.Len() {
		name := "got"
		if isError(results.At(i).Type()) {
			name = "err"
		} else if i > 0 && spelled(results.At(i).Type()) == "bool" {
			name = "ok"
		}
		if slices.Contains(names, name+suffix) {
			name += string(rune('A' + i))
		}
		names = append(names, name+suffix)
	}
	return names
}

// transplant returns some of into with their strings replaced by those of from.
func transplant(from, into []driver.Case) []driver.Case {
	var words dictionary
	for _, step := range from[len(from)-1].Steps {
		for _, arg := range step.Args {
			words.readValue(arg.Value)
		}
	}
	next := 0
	var replace func(v driver.Value) driver.Value
	replace = func(v driver.Value) driver.Value {
		if next++; v.Kind == driver.Text && next%3 > 0 {
			v.Text = words.examples[next%len(words.examples)]
		}
		v.Items = slices.Clone(v.Items)
		for i := range v.Items {
			v.Items[i] = replace(v.Items[i])
		}
		return v
	}
	var cases []driver.Case
	for _, c := range into[:min(len(into), 200*min(len(words.examples), 1))] {
		steps := slices.Clone(c.Steps)
		for i := range steps {
			steps[i].Args = slices.Clone(steps[i].Args)
			for j := range steps[i].Args {
				steps[i].Args[j].Value = replace(steps[i].Args[j].Value)
			}
		}
		cases = append(cases, driver.Case{Steps: steps})
	}
	return cases
}
