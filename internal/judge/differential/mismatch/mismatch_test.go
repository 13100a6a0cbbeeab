package mismatch

import (
	"hash/crc32"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

var oneCall = value.History{{ID: 1, Func: "f"}}

// outcome is that of oneCall, with one observation besides its ending.
func outcome(ending string, subject worker.Subject, text string) *workers.Outcome {
	o := &workers.Outcome{Outcome: worker.Outcome{Sums: []uint32{crc32.ChecksumIEEE([]byte(ending + text))}, Observations: []worker.Observation{{Text: ending}}}}
	if ending == worker.Returns {
		o.Sums, o.Observations = append(o.Sums, 0), append(o.Observations, worker.Observation{Place: worker.Place{Subject: subject}, Text: text})
	} else {
		o.End, o.IsFault = worker.Panicked, ending == worker.Faults
	}
	return o
}

func returns(text string) *workers.Outcome { return outcome(worker.Returns, worker.Result, text) }

func TestKinds(t *testing.T) {
	ends := func(how string) *workers.Outcome { return outcome(how, 0, "") }
	calls := func(text string) *workers.Outcome { return outcome(worker.Returns, worker.StubCalls, text) }
	for i, c := range []struct {
		old, new *workers.Outcome
		want     result.DifferenceKind
	}{
		{returns("1"), returns("1"), ""},
		{returns("1"), returns("2"), result.KindResult},
		{returns("nil"), returns(`error("no")`), result.KindError},
		{returns("1"), ends(worker.Faults), result.KindPanic},
		{ends(worker.Faults), returns("1"), result.KindOldPanic},
		{ends(worker.Faults), ends("panics: no"), ""},
		{ends("panics: no"), ends("panics: never"), result.KindErrorText},
		{calls(`wrote "a"; Close()`), calls(`wrote "b"; Close()`), result.KindOutput},
		{calls(`wrote "a"; Close()`), calls(`wrote "a"`), result.KindCalls},
		{returns("1"), &workers.Outcome{Outcome: worker.Outcome{End: worker.Overran}}, result.KindHang},
	} {
		var got result.DifferenceKind
		if d := Observed(oneCall, c.old, c.new, nil); d != nil {
			got = d.Kind
		}
		if step := FirstStep(c.old, c.new); got != c.want || (step < 0) != (c.want == "") {
			t.Errorf("case %d: got %q at step %d, want %q", i, got, step, c.want)
		}
	}
}

func TestABlurHidesNoMoreThanItMust(t *testing.T) {
	for _, c := range []struct{ one, other, alike, different string }{
		{`["a" "b" "c"]`, `["b" "a" "c"]`, `["c" "b" "a"]`, `["a" "b" "b"]`},
		{"at 12.5 by x", "at -7 by x", "at 0 by x", "at 12.5 by y"},
		{`error("a")`, `error("b")`, `error("c")`, "nil"},
	} {
		blurs := Blurs{}
		blurs.Learn(oneCall, returns(c.one), returns(c.other))
		if Observed(oneCall, returns(c.one), returns(c.alike), blurs) != nil || Observed(oneCall, returns(c.one), returns(c.different), blurs) == nil {
			t.Errorf("%+v: the blurs are %v", c, blurs)
		}
	}
}

func TestAnyOrderOfWordsHasOneDigest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`[a-zé0-9"]{1,5}`)).Draw(t, "words")
		text, shuffled := strings.Join(words, ", "), strings.Join(rapid.Permutation(words).Draw(t, "shuffled"), ", ")
		if AnyOrder.digest(text) != AnyOrder.digest(shuffled) || AnyOrder.digest(text) == AnyOrder.digest(text+", x") {
			t.Errorf("%q and %q", text, shuffled)
		}
	})
}
