package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/result"
)

// Printable replaces what a terminal would take for a command. Tabs and
// newlines stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// Shorten cuts text to a number of characters.
func Shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// shortenPath keeps the end of a path.
func shortenPath(path string, limit int) string {
	if runes := []rune(path); len(runes) > limit {
		return "…" + string(runes[len(runes)-limit+1:])
	}
	return path
}

// shortenName keeps the end of a benchmark's name, where sub-benchmarks differ.
func shortenName(name string, limit int) string {
	runes := []rune(strings.TrimPrefix(name, "Benchmark"))
	if len(runes) > limit {
		return string(runes[:limit/2-1]) + "…" + string(runes[len(runes)-limit/2:])
	}
	return cmp.Or(string(runes), name)
}

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

// first returns at most n items.
func first[S ~[]T, T any](items S, n int) S { return items[:min(len(items), n)] }

// filter returns the items to keep, in a new slice.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func capitalize(text string) string {
	initial, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(initial)) + text[size:]
}

// sentence gives text a capital and a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return capitalize(strings.TrimSuffix(text, ".")) + "."
}

func position(at result.Position) string { return fmt.Sprintf("%s:%d", at.File, at.Line) }

func percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share > 0.99 && share < 1-1e-6:
		return "99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// share returns a percentage, which is never rounded to 0 or 100.
func share(part, whole int64) string {
	value := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part == 0 || part == whole:
		return fmt.Sprintf("%.0f%%", value)
	case value < 0.01:
		return "<0.01%"
	}
	return fmt.Sprintf("%.2f%%", min(value, 99.99))
}

func perSecond(rate float64) string {
	if rate >= 100 {
		return result.Grouped(int64(math.Round(rate)))
	}
	return strconv.FormatFloat(rate, 'g', 3, 64)
}

func bytesText[T int64 | float64](n T) string {
	return result.Quantity(math.Trunc(float64(n)), result.UnitBytes)
}

func timeText[T time.Duration | int64 | float64](ns T) string {
	return result.Quantity(float64(ns), result.UnitTime)
}

func countText(n float64) string { return result.Grouped(int64(math.Round(n))) }

func coresText(cores float64) string { return fmt.Sprintf("%.0f%%", 100*cores) }
