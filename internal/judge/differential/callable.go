package differential

import (
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// A callable is a function or a method that the driver can call, with any
// type parameters filled in.
type callable struct {
	fn       *types.Func
	receiver types.Type   // nil for a function
	typeArgs []types.Type // of a generic function
	params   []*types.Var // the receiver first
	results  *types.Tuple
}

// newCallable returns nil for a generic function that no simple types suit.
func newCallable(fn *types.Func) *callable {
	c := &callable{fn: fn}
	signature := fn.Signature()
	if receiver := signature.Recv(); receiver != nil {
		named := namedOf(receiver.Type())
		if c.receiver = named; named.TypeParams().Len() > 0 {
			if c.receiver, _ = instantiate(named.Origin(), named.Origin().TypeParams()); c.receiver == nil {
				return nil
			}
		}
		return methodOf(c.receiver, fn)
	}
	if signature.TypeParams().Len() > 0 {
		instance, args := instantiate(signature, signature.TypeParams())
		if instance == nil {
			return nil
		}
		signature, c.typeArgs = instance.(*types.Signature), args
	}
	c.params, c.results = slices.Collect(signature.Params().Variables()), signature.Results()
	return c
}

// methodOf returns a method of t, called through a pointer, which suits any receiver.
func methodOf(t types.Type, fn *types.Func) *callable {
	pointer := types.NewPointer(t)
	method, _, _ := types.LookupFieldOrMethod(pointer, true, fn.Pkg(), fn.Name())
	signature := method.Type().(*types.Signature)
	receiver := types.NewParam(0, fn.Pkg(), "recv", pointer)
	return &callable{
		fn: fn, receiver: pointer, results: signature.Results(),
		params: slices.Insert(slices.Collect(signature.Params().Variables()), 0, receiver),
	}
}

// simpleTypes are tried as type arguments, in this order.
var simpleTypes = []types.Type{
	types.Typ[types.String], types.Typ[types.Int], types.Typ[types.Float64], types.Typ[types.Uint64],
	types.NewSlice(types.Typ[types.String]), types.NewSlice(types.Typ[types.Int]), types.NewSlice(types.Typ[types.Byte]),
	types.NewMap(types.Typ[types.String], types.Typ[types.String]), types.NewMap(types.Typ[types.String], types.Typ[types.Int]),
}

func instantiate(generic types.Type, params *types.TypeParamList) (types.Type, []types.Type) {
	const mostParams = 4
	var try func(args []types.Type) (types.Type, []types.Type)
	try = func(args []types.Type) (types.Type, []types.Type) {
		if len(args) == params.Len() {
			if instance, err := types.Instantiate(nil, generic, args, true); err == nil {
				return instance, args
			}
			return nil, nil
		}
		for _, t := range simpleTypes {
			if instance, all := try(append(slices.Clone(args), t)); instance != nil {
				return instance, all
			}
		}
		return nil, nil
	}
	if params.Len() > mostParams {
		return nil, nil
	}
	return try(nil)
}

// expression returns the function as Go source: F, F[int] or (*T).M.
func (c *callable) expression(qualify types.Qualifier) string {
	if c.receiver != nil {
		return "(" + types.TypeString(c.receiver, qualify) + ")." + c.fn.Name()
	}
	text := strings.TrimPrefix(qualify(c.fn.Pkg())+"."+c.fn.Name(), ".")
	if len(c.typeArgs) > 0 {
		var args []string
		for _, t := range c.typeArgs {
			args = append(args, types.TypeString(t, qualify))
		}
		text += "[" + strings.Join(args, ", ") + "]"
	}
	return text
}

// spelled returns a type as text that is the same in any load of any version.
// Parameters' names are left out.
func spelled(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, nil)
	}
	var parts []string
	for _, tuple := range []*types.Tuple{signature.Params(), signature.Results()} {
		for v := range tuple.Variables() {
			parts = append(parts, spelled(v.Type()))
		}
		parts = append(parts, "|")
	}
	return strings.Join(parts, " ") + strconv.FormatBool(signature.Variadic()) + strconv.Itoa(signature.TypeParams().Len())
}

func isError(t types.Type) bool { return t == types.Universe.Lookup("error").Type() }
