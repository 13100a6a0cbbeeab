package world

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"
	"time"
)

type Node struct {
	Name   string
	Next   *Node
	hidden int
}

type private struct{ Count int }

func (private) String() string { return "private" }

func TestDescribeShowsWhatACallerCanSee(t *testing.T) {
	ring := &Node{Name: "a", hidden: 1}
	ring.Next = ring
	for _, c := range [][2]string{
		{Describe(ring), `&world.Node{Name:"a", Next:cycle}`},
		{Describe([]int(nil)), "[]int(nil)"},
		{Describe(make([]int, 0, 9)), "[]int{}"},
		{Describe(map[int]string{2: "b", 1: "a"}), `map[int]string{1:"a", 2:"b"}`},
		{Describe([]any{1, int8(1), Label("x"), nil}), `[]interface {}{1, int8(1), world.Label("x"), nil}`},
		{Describe[fmt.Stringer](private{3}), "set"},
		{Describe(time.Unix(1, 5).UTC()), "1970-01-01T00:00:01.000000005Z UTC"},
		{Describe(errors.New("no")), `error("no")`},
		{Describe[error](&fs.PathError{Op: "open", Path: "a", Err: io.EOF}), `error("open a: EOF") as fs.PathError Op:"open" Path:"a" Err:error("EOF")`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func write(s *Stub, parts ...string) (n int, err error) {
	for _, part := range parts {
		var more int
		s.Call("Write", []any{[]byte(part)}, &more, &err)
		n += more
	}
	return n, err
}

func TestAStubDoesNotCareHowBytesAreSplit(t *testing.T) {
	for _, parts := range [][]string{{"abcde"}, {"a", "", "bc", "de"}} {
		s := &Stub{Fail: "Write", FailAt: 4}
		n, err := write(s, parts...)
		s.Call("Close", nil, new(error))
		if got := s.Calls(); n != 4 || err != ErrStub || got != `wrote "abcd"; Close()` {
			t.Errorf("%q: %d, %v, %s", parts, n, err, got)
		}
	}
}

func TestAStubKeepsWhatItIsHanded(t *testing.T) {
	s, batch := new(Stub), []int{1}
	s.Call("Put", []any{batch})
	before := s.Changed()
	Overwrite(batch)
	if got := s.Changed(); before != "" || got != "[]int{1} became []int{0}" {
		t.Errorf("got %q, then %q", before, got)
	}
}

func TestCollectStopsAnIterator(t *testing.T) {
	if got := Collect(slices.Values([]int{1, 2, 3}), 2); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got %v", got)
	}
	deaf := func(yield func(int) bool) { _, _ = yield(1), yield(2) }
	if got := Ending(func() { Collect(deaf, 1) }); got != "panics: the iterator went on after it was stopped" {
		t.Errorf("got %s", got)
	}
}

func TestTheFakeClockCrossesAChangeOfOffset(t *testing.T) {
	InBubble(t, func(t *testing.T) {
		_, before := time.Now().Zone()
		Pause(24 * time.Hour)
		if _, after := time.Now().Zone(); after-before != 3600 {
			t.Errorf("the offset goes from %d to %d", before, after)
		}
	})
}
