package differential

import (
	"math/rand/v2"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// risks tell which parts of a history tend to end the old version's process, such as a call that exits or
// a huge size. Each such case takes as long as a hundred others, and compares nothing.
type risks map[string]*tally

type tally struct{ cases, fatal int }

// anyCase is the part that each history has.
const anyCase = ""

func partsOf(h value.History) []string {
	const giant, longPause = 1 << 12, 100e9
	parts := []string{anyCase}
	h.Funcs(func(name string) { parts = append(parts, name) })
	for i, step := range h {
		h[i : i+1].Walk(func(v *value.Value) {
			switch n := int64(v.Bits); {
			case v.Script != nil && len(v.Script.Steps) > 0:
				parts = append(parts, "hook in "+v.Script.Hook)
			case v.Kind != value.Number:
			case step.Func == api.Pause && n > longPause:
				parts = append(parts, "long pause")
			case n > giant || n < 0:
				parts = append(parts, "giant in "+step.Func)
			case n > 0:
				parts = append(parts, "small number in "+step.Func)
			}
		})
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

func (r risks) note(h value.History, isFatal bool) {
	for _, part := range partsOf(h) {
		if r[part] == nil {
			r[part] = new(tally)
		}
		r[part].cases, r[part].fatal = r[part].cases+1, r[part].fatal+btoi(isFatal)
	}
}

// admits lets a history through less often, the more its riskiest part stands out. One of a sweep
// does not come again, so it is held back only for a part that is fatal more often than not.
func (r risks) admits(h value.History, isSweep bool, random *rand.Rand) bool {
	const bearable = 0.002
	if r[anyCase] == nil || r[anyCase].fatal < 2 {
		return true
	}
	worst := bearable
	for _, part := range partsOf(h) {
		if t := r[part]; t != nil {
			worst = max(worst, float64(t.fatal)/float64(t.cases+1))
		}
	}
	usual := max(bearable, float64(r[anyCase].fatal)/float64(r[anyCase].cases))
	return isSweep && worst < 0.5 || random.Float64() < max(0.02, usual*usual/(worst*worst))
}
