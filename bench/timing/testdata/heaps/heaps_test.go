package heaps

import (
	"strings"
	"testing"
)

var text = strings.Repeat("the quick brown fox, 42 times; ", 40)

func BenchmarkPool(b *testing.B) {
	for b.Loop() {
		Compress(text)
	}
}

func BenchmarkPoolParallel(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			Compress(text)
		}
	})
}

var sink string

func BenchmarkCache(b *testing.B) {
	for i := 0; i < b.N; i++ {
		sink = Title(i % 30_000)
	}
}

var lines []string

func BenchmarkLiveHeap(b *testing.B) {
	table := NewTable(3_000_000)
	b.ResetTimer()
	for i := range b.N {
		lines = table.Report(i)
	}
}
