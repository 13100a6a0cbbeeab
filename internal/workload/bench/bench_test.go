package bench

import (
	"maps"
	"testing"
)

func TestNarrow(t *testing.T) {
	for text, want := range map[string]string{
		".":                   "^BenchmarkA$",
		"B$":                  "",
		"A/(x|y)/[/|]":        "^BenchmarkA$/(x|y)/[/|]",
		"A/x|Z/y|kA$/a b":     "^BenchmarkA$/x|^BenchmarkA$/a_b",
		`^BenchmarkA$/^n=\|$`: `^BenchmarkA$/^n=\|$`,
	} {
		pattern, err := ParsePattern(text)
		if got := pattern.narrow("BenchmarkA"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	if _, err := ParsePattern("A/("); err == nil {
		t.Error("a bad pattern is accepted")
	}
}

func TestParseResult(t *testing.T) {
	name, reading, ok := parseResult("output with no newlineBenchmarkA/size-4-4   \t  100\t 12.5 ns/op\t 3.00 hits/op\t 16 B/op\t 1 allocs/op", 4)
	want := map[string]float64{"ns/op": 12.5, "hits/op": 3, "B/op": 16, "allocs/op": 1}
	if !ok || name != "BenchmarkA/size-4" || reading.Iterations != 100 || !maps.Equal(reading.PerOp, want) {
		t.Errorf("got %q, %+v, %t", name, reading, ok)
	}
	if _, _, ok := parseResult("    a_test.go:5: Benchmark wants 0 allocs/op", 4); ok {
		t.Error("a log line is taken for a result")
	}
}
