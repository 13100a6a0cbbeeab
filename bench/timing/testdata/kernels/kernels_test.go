package kernels

import "testing"

func serial(b *testing.B, kernel func() int) {
	for b.Loop() {
		Repeat(kernel)
	}
}

func BenchmarkArithmetic(b *testing.B) { serial(b, Arithmetic) }
func BenchmarkHash(b *testing.B)       { serial(b, Hash) }
func BenchmarkLookup(b *testing.B)     { serial(b, Lookup) }
func BenchmarkSort(b *testing.B)       { serial(b, Sort) }
func BenchmarkFormat(b *testing.B)     { serial(b, Format) }
func BenchmarkMatch(b *testing.B)      { serial(b, Match) }
func BenchmarkEncode(b *testing.B)     { serial(b, Encode) }
func BenchmarkTree(b *testing.B)       { serial(b, Tree) }
func BenchmarkSplit(b *testing.B)      { serial(b, Split) }

func BenchmarkLocked(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			Repeat(Locked)
		}
	})
}
