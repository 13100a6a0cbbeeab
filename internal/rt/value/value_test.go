package value

import (
	"reflect"
	"testing"
)

func ref(step int) Value { return Value{Kind: Ref, Step: step} }

func sample() History {
	stub := Value{Kind: Stub, Script: &Script{ID: 7, Steps: []Step{{ID: 8, Func: "inner", Args: []Value{ref(2)}}}}}
	return History{{ID: 1, Func: "new"}, {ID: 2, Func: "open", Args: []Value{ref(1)}}, {ID: 3, Func: "each", Args: []Value{stub}}, {ID: 4, Func: "len", Args: []Value{ref(1)}}}
}

func TestWithoutAlsoDropsWhatNeedsAStep(t *testing.T) {
	var kept []string
	sample().Without(1, 2).Funcs(func(name string) { kept = append(kept, name) })
	if want := []string{"new", "len"}; !reflect.DeepEqual(kept, want) {
		t.Errorf("got %q, want %q", kept, want)
	}
}

func TestAShiftedHistorySharesNothingAndKeepsItsReferences(t *testing.T) {
	h := sample()
	shifted := h.Shifted(h.LastID())
	if !reflect.DeepEqual(h, sample()) {
		t.Error("the original has changed")
	}
	if script := shifted[2].Args[0].Script; shifted[1].ID != 10 || script.ID != 15 || script.Steps[0].ID != 16 || script.Steps[0].Args[0].Step != 10 {
		t.Errorf("got %+v with %+v", shifted, script)
	}
}
