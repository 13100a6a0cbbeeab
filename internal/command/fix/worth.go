package fix

// This file decides whether a rewrite's gain is worth the code that it adds.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// addedLines returns by how many lines a diff makes the code longer.
func addedLines(diff string) (n int) {
	for line := range strings.Lines(diff) {
		if strings.TrimSpace(line[1:]) != "" && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			n += map[byte]int{'+': 1, '-': -1}[line[0]]
		}
	}
	return n
}

// whyNotWorth says why a change that adds so many lines is only offered, or returns "". Each line must buy half a percent
// of the time, or two percent of the memory, beyond the margin. A tenth of the time, or a fifth of the memory, pays for any.
func whyNotWorth(lines int, rows []result.Row, margin float64) string {
	const free, timeEach, enoughTime, memoryEach, enoughMemory = 2, 0.005, 0.1, 0.02, 0.2
	earns := func(r result.Row) bool {
		wanted := min(margin+timeEach*float64(lines), max(enoughTime, margin))
		if r.IsMemory() {
			wanted = min(margin+memoryEach*float64(lines), max(enoughMemory, margin))
		}
		return r.Verdict == result.Better && (r.IsTime() || r.IsMemory()) && r.Ratio <= 1-wanted
	}
	if lines <= free || slices.ContainsFunc(rows, earns) {
		return ""
	}
	gains := slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return r.Verdict != result.Better || !r.IsTime() && !r.IsMemory() })
	best := slices.MinFunc(gains, func(a, b result.Row) int { return cmp.Compare(a.Ratio, b.Ratio) })
	return fmt.Sprintf("it adds %d lines for a small gain, so it was not checked or kept: %s", lines, best.Sentence())
}
