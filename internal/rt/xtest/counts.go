//go:build go1.22

package xtest

import (
	hotlineTesting "testing"

	hotlineProbe "github.com/hotline/hotline/internal/rt/probe"
)

// BenchmarkHotlineSaveCounts saves the counts of the benchmarks that ran before it.
func BenchmarkHotlineSaveCounts(b *hotlineTesting.B) { b.Skip(hotlineProbe.Save()) }
