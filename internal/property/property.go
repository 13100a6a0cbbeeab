// Package property runs property tests that give the same result every time.
package property

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed. -rapid.seed and -rapid.checks look further.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // which is a number
	}
	rapid.Check(t, holds)
}

// Damage returns content with a few short stretches lost, replaced or added.
func Damage(t *rapid.T, content []byte) []byte {
	for range rapid.IntRange(1, 3).Draw(t, "places") {
		at := int(rapid.Uint64().Draw(t, "at") * 0x9e3779b97f4a7c15 >> 32 % uint64(len(content)+1)) // spread out, as rapid favours small numbers
		added := rapid.SliceOfN(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("0199-\n "))), 0, 3).Draw(t, "added")
		content = slices.Concat(content[:at], added, content[min(len(content), at+rapid.IntRange(0, 3).Draw(t, "lost")):])
	}
	return content
}
