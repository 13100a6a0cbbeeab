package calls

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestArgumentsGoByAddressAndResultsByContent(t *testing.T) {
	type node struct {
		name string
		next *node
	}
	ring := func(name string) *node { n := &node{name: name}; n.next = n; return n }
	a, b, long := ring("a"), ring("a"), make([]int, 1000)
	for _, c := range []struct {
		x, y                   any
		asArguments, asResults bool
	}{
		{"ab", strings.Clone("ab"), true, true},
		{"ab", "ba", false, false},
		{[]string{"a", "b"}, []string{"ab", ""}, false, false},
		{[]byte("ab"), []byte("ab"), true, true},
		{true, false, false, false},
		{a, a, true, true},
		{a, b, false, true},
		{a, ring("b"), false, false},
		{long, append(make([]int, 999), 1), false, true},
		{nil, 0, false, false},
	} {
		for byContent, want := range map[bool]bool{false: c.asArguments, true: c.asResults} {
			if got := digest([]any{c.x}, byContent) == digest([]any{c.y}, byContent); got != want {
				t.Errorf("%.40v and %.40v, by content %t: alike is %t", c.x, c.y, byContent, got)
			}
		}
	}
}

func TestTheLargestCallThatSucceedsIsKept(t *testing.T) {
	largestPath = filepath.Join(t.TempDir(), "largest")
	var none error
	Offer("short", 1, nil)(&none)
	Offer(strings.NewReader("a longer\ntext"), []int{1, 2}, &none)(&none)
	Offer(strings.Repeat("x", 100), 3, nil)(new(errors.New("refused")))
	Offer("", 4, nil)()
	if got, _ := os.ReadFile(largestPath); string(got) != "text \"a longer\\ntext\"\nliteral \"[]int{1, 2}\"\nother \"\"\n" {
		t.Errorf("%s", got)
	}
}
