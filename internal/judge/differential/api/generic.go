package api

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"

	"github.com/hotline/hotline/internal/judge/differential/reach"
)

// This file chooses type arguments for generic code.

// simpleTypes are tried as type arguments.
var simpleTypes = []types.Type{types.Typ[types.String], types.Typ[types.Int], types.Typ[types.Float64], types.Typ[types.Uint64]}

const usualFlavours = 2

// isRare reports whether an instance is only there for the sake of the changed code.
func (f *finder) isRare(named *types.Named) bool {
	return named.TypeArgs().Len() > 0 && len(f.flavours) > usualFlavours+2 && slices.Contains(f.flavours[usualFlavours:], named.TypeArgs().At(0))
}

// findFlavours chooses the type that comes first in each instance of generic code. Changed code that asks
// for the type of a value gets those that it asks for, and code that compares values gets one with a NaN.
func (f *finder) findFlavours() {
	const most = 12
	f.flavours = slices.Clone(simpleTypes[:usualFlavours])
	for _, d := range f.Changed {
		info := d.File.Package.Info
		fn, _ := d.Objects()[0].(*types.Func)
		if fn == nil || fn.Signature().TypeParams().Len()+fn.Signature().RecvTypeParams().Len() == 0 {
			continue
		}
		for c := range d.Preorder() {
			var t types.Type
			if test, ok := c.Node().(*ast.BinaryExpr); ok && isTypeParam(info.TypeOf(test.X)) {
				t = types.Typ[types.Float64]
			} else if kind := c.ParentEdgeKind(); kind == edge.CaseClause_List || kind == edge.TypeAssertExpr_Type {
				if asked := info.Types[c.Node().(ast.Expr)]; asked.IsType() && !types.IsInterface(asked.Type) && !strings.Contains(spell(asked.Type), unnameable) {
					t = asked.Type
				}
			}
			if t != nil && len(f.flavours) < most && !slices.ContainsFunc(f.flavours, func(other types.Type) bool { return spell(other) == spell(t) }) {
				f.flavours = append(f.flavours, t)
			}
		}
	}
	if len(f.flavours) > usualFlavours { // for the default case
		f.flavours = append(f.flavours, types.Typ[types.Uint16])
	}
}

func isTypeParam(t types.Type) bool {
	_, ok := t.(*types.TypeParam)
	return ok
}

// instantiate returns nil if no simple types suit the parameters.
func instantiate(generic types.Type, params *types.TypeParamList, flavour types.Type) (types.Type, []types.Type) {
	const mostParams = 4
	candidates := append([]types.Type{flavour}, simpleTypes...)
	for _, t := range candidates[:2] {
		candidates = append(candidates, types.NewSlice(t), types.NewMap(t, t))
	}
	candidates = append(candidates, types.NewSlice(types.Typ[types.Byte]))
	var try func(args []types.Type) (types.Type, []types.Type)
	try = func(args []types.Type) (types.Type, []types.Type) {
		if len(args) == params.Len() {
			if instance, err := types.Instantiate(nil, generic, args, true); err == nil {
				return instance, args
			}
			return nil, nil
		}
		for _, t := range candidates {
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

// instances returns a declared type or, if it is generic, some instances of it.
func (f *finder) instances(obj *types.TypeName) (all []*types.Named) {
	named := reach.Named(obj.Type())
	if named == nil || obj.IsAlias() {
		return nil
	} else if named.TypeParams().Len() == 0 {
		return []*types.Named{named}
	}
	for _, flavour := range f.flavours {
		if instance, _ := instantiate(named, named.TypeParams(), flavour); instance != nil {
			all = append(all, instance.(*types.Named))
		}
	}
	return all
}
