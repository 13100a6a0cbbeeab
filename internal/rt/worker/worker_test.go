package worker

import (
	"errors"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"testing/quick"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/world"
)

type Order struct {
	ID     int8
	Price  float32
	Note   *string
	Data   []byte
	Counts map[string][]uint16
	Pair   [2]bool
}

func newServer(t *testing.T, funcs map[string]any) *server {
	trace.Funcs = funcs
	t.Chdir(t.TempDir()) // to get back from the server's folder
	t.Setenv("TMPDIR", t.TempDir())
	s := &server{registry: newRegistry(), scratch: t.TempDir()}
	if err := s.enter(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.printed.Close() })
	return s
}

func run(s *server, h value.History) *Outcome {
	return s.run(&Case{History: h, Options: Options{Millis: 60_000, Detailed: true}})
}

func TestACapturedValueIsBuiltAgain(t *testing.T) {
	var built Order
	s := newServer(t, map[string]any{"take": func(o Order) { built = o }})
	same := func(o Order) bool {
		step, ok := newEncoder(s.registry).step("take", 1, []any{o})
		return ok && run(s, value.History{step}).End == Finished && reflect.DeepEqual(built, o)
	}
	if err := quick.Check(same, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestAnAddressIsHiddenOnlyAsAWord(t *testing.T) {
	e := &execution{Case: new(Case), stubAddresses: []string{"619e20"}}
	if got, want := e.steady("&{619e20} ab619e20cd"), "&{0} ab619e20cd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if numbers := stubAddresses(value.History{{ID: 1, Func: "open"}}); numbers != nil {
		t.Errorf("a history with no stub hides %q", numbers)
	}
}

func TestAStepIsSkippedIfItNeedsTheResultOfOneThatFailed(t *testing.T) {
	s := newServer(t, map[string]any{"open": func() (*Order, error) { return new(Order), errors.New("no") }, "use": func(*Order) { t.Error("used") }})
	got := run(s, value.History{{ID: 1, Func: "open"}, {ID: 2, Func: "use", Args: []value.Value{{Kind: value.Ref, Step: 1}}}})
	if got.End != Finished || !slices.Equal(got.Skipped, []int{1}) {
		t.Errorf("got %+v", got)
	}
}

func TestHarmsAreMarked(t *testing.T) {
	buffer := make([]byte, 1)
	s := newServer(t, map[string]any{
		"next":    func() []byte { buffer[0]++; return buffer },
		"extend":  func(data []byte) int { return len(append(data, 1)) },
		"shorten": func(data []byte) []byte { return slices.Delete(data, 0, 1) },
		Overwrite: world.Overwrite,
	})
	data := []value.Value{{Kind: value.Text, Text: "ab", Spare: 1}}
	for want, h := range map[Harm]value.History{
		ChangedLater: {{ID: 1, Func: "next"}, {ID: 2, Func: "next"}},
		WroteSpare:   {{ID: 1, Func: "extend", Args: data}},
		Consumed:     {{ID: 1, Func: "shorten", Args: data}},
	} {
		if marks := run(s, h).Marks; len(marks) != 1 || marks[0].Harm != want || marks[0].ID != 1 {
			t.Errorf("%s: got %+v, want harm %d", h[0].Func, marks, want)
		}
	}
}

func TestAFaultEndsAHistory(t *testing.T) {
	s := newServer(t, map[string]any{"first": func(list []int) int { return list[0] }})
	step := value.Step{ID: 1, Func: "first", Args: make([]value.Value, 1)}
	if got := run(s, value.History{step, step}); got.End != Panicked || !got.IsFault || len(got.Sums) != 1 || got.Observations[0].Text != Faults {
		t.Errorf("got %+v", got)
	}
}
