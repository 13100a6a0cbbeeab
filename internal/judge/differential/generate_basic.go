package differential

import (
	"go/constant"
	"go/types"
	"math"

	"github.com/hotline/hotline/internal/judge/differential/driver"
)

var (
	awkwardFloats = []float64{0, math.Copysign(0, -1), 1, -1, 0.1, 0.5, 2.5, 1e-7, 1e6, 1e21, 123456.789, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat32}
	hugeIntegers  = []int64{math.MaxInt64, math.MinInt64, math.MaxInt32, math.MinInt32, math.MaxUint32, 1 << 31, 1 << 40, 1<<53 + 1, 100_000}
	awkwardRunes  = []int64{'a', 'Z', '0', ' ', '\n', '"', 0, 0x7f, 0x80, 0xff, 'ſ', 'İ', '世', 0xD800, 0xFFFD, 0x10FFFF, 0x110000, -1}
)

func (g *generator) basic(t types.Type, u *types.Basic, seed *driver.Value) driver.Value {
	number := func(n int64) driver.Value { return driver.Value{Kind: driver.Number, Bits: uint64(n)} }
	if members := constantsOf(t); seed == nil && len(members) > 0 && g.chance(0.8) {
		switch member := pick(g.random, members); {
		case member.Kind() == constant.String:
			return driver.Value{Kind: driver.Text, Text: constant.StringVal(member)}
		case u.Info()&types.IsInteger != 0:
			n, _ := constant.Int64Val(member)
			return number(n)
		}
	}
	switch info := u.Info(); {
	case info&types.IsString != 0:
		return g.text(seed)
	case seed != nil && !g.chance(g.mutation):
		return driver.Value{Kind: driver.Number, Bits: seed.Bits}
	case info&types.IsBoolean != 0:
		return number(g.random.Int64N(2))
	case info&types.IsFloat != 0:
		f := pick(g.random, []float64{pick(g.random, awkwardFloats), float64(g.nearLiteral()), float64(g.random.IntN(2000)-500) / 100})
		return driver.Value{Kind: driver.Number, Bits: math.Float64bits(f)}
	}
	var n int64
	switch name := u.Name(); {
	case (name == "rune" || name == "byte") && g.chance(0.6):
		n = pick(g.random, awkwardRunes)
	case g.size == huge && g.chance(0.5):
		n = pick(g.random, hugeIntegers)
	case g.size > small && g.chance(0.4):
		n = pick(g.random, []int64{g.nearLiteral(), g.random.Int64N(1200)})
	case g.chance(0.1):
		n = -1 - g.random.Int64N(3)
	default:
		n = g.random.Int64N(13)
	}
	if n < 0 && u.Info()&types.IsUnsigned != 0 && g.size < huge {
		n = -n
	}
	// Cut to the type's size, so that a counterexample can be written down.
	unused := 64 - 8*types.SizesFor("gc", g.harness.project.Env.GOARCH).Sizeof(u)
	if u.Info()&types.IsUnsigned != 0 {
		return number(int64(uint64(n) << unused >> unused))
	}
	return number(n << unused >> unused)
}

// constantsOf returns the members of an enumeration.
func constantsOf(t types.Type) []constant.Value {
	named, ok := t.(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() == "time" {
		return nil
	}
	var members []constant.Value
	for _, name := range named.Obj().Pkg().Scope().Names() {
		if c, ok := named.Obj().Pkg().Scope().Lookup(name).(*types.Const); ok && c.Type() == t {
			members = append(members, c.Val())
		}
	}
	return members
}
