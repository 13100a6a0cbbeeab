package analysis

import "testing"

func TestSizesAreReadFromNames(t *testing.T) {
	for _, c := range []struct {
		a, b string
		x, y float64
	}{
		{"BenchmarkSort/n=100", "BenchmarkSort/n=1000", 100, 1000},
		{"BenchmarkSort10", "BenchmarkSort1K", 10, 1000},
		{"BenchmarkSHA256/512B", "BenchmarkSHA256/4KiB", 512, 4000},
		{"BenchmarkFill/1e3/0.5", "BenchmarkFill/1e5/0.5", 1e3, 1e5},
		{"BenchmarkFill/10/2", "BenchmarkFill/100/4", 0, 0},
		{"BenchmarkGet/10", "BenchmarkPut/100", 0, 0},
		{"BenchmarkGet/0", "BenchmarkGet/100", 0, 0},
		{"BenchmarkGet/10", "BenchmarkGet/10", 0, 0},
	} {
		if x, y, ok := sizesOf(c.a, c.b); ok != (c.x > 0) || ok && (x != c.x || y != c.y) {
			t.Errorf("%s and %s: %v and %v, %t", c.a, c.b, x, y, ok)
		}
	}
}
