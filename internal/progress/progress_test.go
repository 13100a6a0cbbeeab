package progress

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestPlainLines(t *testing.T) {
	var out strings.Builder
	m := New(&out, 0)
	m.Step("loading \x1b[31m")
	m.StepOf(1, 3, "profiling")
	m.Close()
	if want := "loading  [31m\n[2/3] profiling\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLiveLineFitsAndIsErased(t *testing.T) {
	var out strings.Builder
	m := New(&out, 30)
	m.StepOf(1, 2, strings.Repeat("long ", 20))
	m.Close()
	frames := strings.Split(out.String(), eraseLine)
	if len(frames[1]) != 29 || !strings.Contains(frames[1], "[======      ] long") || frames[len(frames)-1] != "" {
		t.Errorf("frames: %q", frames)
	}
}

func TestAnEstimateShowsUntilItIsWithdrawn(t *testing.T) {
	var out strings.Builder
	m := New(&out, 0)
	m.Expect(time.Hour)
	m.StepOf(0, 2, "checking")
	m.Expect(0)
	m.Step("writing")
	if !regexp.MustCompile(`^\[1/2\] checking \(about (1h0m0s|59m\d+s) left\)\nwriting\n$`).MatchString(out.String()) {
		t.Errorf("got %q", out.String())
	}
}
