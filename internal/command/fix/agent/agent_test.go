package agent

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/workspace/edit"
)

func TestWhatAnEditNeeds(t *testing.T) {
	const plain, withUnsafe = "package p\n", "package p\nimport u \"unsafe\"\nvar _ = u.Sizeof(0)\n"
	for _, c := range []struct {
		name, before, after string
		want                []Permission
	}{
		{"p.go", plain, plain + `import "slices"`, nil},
		{"p.go", plain, plain + `import "example.com/fast"`, []Permission{Dependencies}},
		{"p.go", plain, plain + `import "C"`, []Permission{Assembly}},
		{"p.go", plain, plain + `import . "unsafe"`, []Permission{Unsafe}},
		{"p.go", withUnsafe, withUnsafe + "var x int", nil},
		{"p.go", withUnsafe, withUnsafe + "var _ u.Pointer", []Permission{Unsafe}},
		{"p.go", withUnsafe, withUnsafe + "//go:linkname now runtime.nanotime", []Permission{Unsafe}},
		{"p_amd64.s", "", "TEXT", []Permission{Assembly}},
		{"go.work", "", "go 1.26", []Permission{Dependencies}},
	} {
		var got []Permission
		for _, b := range breachesIn(edit.Change{Path: c.name, Before: []byte(c.before), After: []byte(c.after)}, c.name, func(path string) bool { return !strings.Contains(path, ".") }) {
			got = append(got, b.needs)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s %q: got %v, want %v", c.name, c.after, got, c.want)
		}
	}
}

func TestTheLastSummaryCounts(t *testing.T) {
	got := readAnswer("Summary: a plan\nDone.\n\n**Summary:** Count once.\r\n**Why**: It was counted twice.\r\n")
	if got.Summary != "Count once" || got.Why != "It was counted twice." {
		t.Errorf("%+v", got)
	}
}

func TestThePromptLacksTheRulesThatAreLifted(t *testing.T) {
	text, err := Task{Permitted: []Permission{Unsafe}}.Prompt()
	if err != nil || strings.Contains(text, "unsafe") || !strings.Contains(text, "Add no assembly") || strings.Contains(text, "was refused") {
		t.Errorf("%v\n%s", err, text)
	}
}
