package differential

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
	"github.com/hotline/hotline/internal/workspace/store"
)

func call(id int, uses ...int) worker.Call {
	c := worker.Call{Step: value.Step{ID: id}}
	for _, step := range uses {
		c.Args = append(c.Args, value.Value{Kind: value.Ref, Step: step})
	}
	return c
}

func TestCallsAreRelatedThroughTheirObjects(t *testing.T) {
	var got [][]int
	for _, calls := range related([]worker.Call{call(1), call(2), call(3), call(4, 1), call(5, 4, 3), call(6, 2)}) {
		var ids []int
		for _, c := range calls {
			ids = append(ids, c.ID)
		}
		got = append(got, ids)
	}
	if want := [][]int{{1, 3, 4, 5}, {2, 6}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALongSeedKeepsWhatItsLastCallNeeds(t *testing.T) {
	var calls []worker.Call
	for id := 1; id < 1000; id++ {
		calls = append(calls, call(id, 1))
	}
	h := leadingTo(append(calls, call(1000, 500)))
	if len(h) > 45 || h[0].ID != 1 || h[len(h)-1].ID != 1000 || len(h.Without(20, 21)) != len(h)-2 {
		t.Errorf("got %v", h)
	}
}

func TestOrders(t *testing.T) {
	if got := fmt.Sprint(orders([]int{1, 1, 2})); got != "[[1 1 2] [1 2 1] [2 1 1]]" {
		t.Errorf("got %s", got)
	}
}

func TestACallThatEndsTheProcessIsSeldomMadeAgain(t *testing.T) {
	r, random, admitted := risks{}, rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for range 2000 {
		for _, name := range []string{"Info", "Fatal"} {
			if h := (value.History{{Func: "New"}, {Func: name}}); r.admits(h, false, random) {
				r.note(h, name == "Fatal")
				admitted[name]++
			}
		}
	}
	if admitted["Info"] < 1900 || admitted["Fatal"] > 100 || admitted["Fatal"] < 10 {
		t.Errorf("got %v", admitted)
	}
}

func TestASweepIsHeldBackOnlyForACallThatIsMostlyFatal(t *testing.T) {
	r, random, admitted := risks{}, rand.New(rand.NewPCG(1, 1)), map[string]int{}
	fatalInTen := map[string]int{"Info": 0, "Must": 4, "Fatal": 10}
	for i := range 1000 {
		for name, n := range fatalInTen {
			r.note(value.History{{Func: name}}, i%10 < n)
		}
		for range 20 {
			r.note(value.History{{Func: "Info"}}, false)
		}
	}
	for range 100 {
		for name := range fatalInTen {
			admitted[name] += btoi(r.admits(value.History{{Func: name}}, true, random))
		}
	}
	if admitted["Info"] != 100 || admitted["Must"] != 100 || admitted["Fatal"] > 10 {
		t.Errorf("got %v", admitted)
	}
}

func TestCallersAreKnownByTheTraitsOfTheirArguments(t *testing.T) {
	step := func(text string, n int64) value.Step {
		return value.Step{Args: []value.Value{{Kind: value.Text, Text: text}, {Kind: value.Number, Bits: uint64(n)}}}
	}
	c := &callee{traits: map[string]bool{}}
	for _, trait := range append(traitsOf(step("abc", 2)), traitsOf(step("x1", 1))...) {
		c.traits[trait] = true
	}
	for want, steps := range map[bool][]value.Step{true: {step("z9z", 1)}, false: {step("abc", -1), step("é", 1), step("ab", 3)}} {
		for _, s := range steps {
			if c.mightBePassed(s) != want {
				t.Errorf("%v: want %t", s.Args, want)
			}
		}
	}
}

func TestKeptCounterexamples(t *testing.T) {
	kept := store.New(t.TempDir(), 1<<20, "")
	first, second := value.History{{Func: "f", Args: []value.Value{{Kind: value.Text, Text: "\xff"}}}}, value.History{{Func: "g"}}
	for _, h := range []value.History{first, second, first} {
		keepCounterexample(kept, "p", h)
	}
	if got := keptCounterexamples(kept, "p"); !reflect.DeepEqual(got, []value.History{first, second}) || keptCounterexamples(kept, "q") != nil {
		t.Errorf("got %v", got)
	}
}
