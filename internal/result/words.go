package result

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Count returns "1 test" or "2 tests".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// SomeOf lists at most the first few names, and counts the rest: "a, b and 3 more".
func SomeOf(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Times returns "twice" or "1,200 times", to three digits.
func Times(n float64) string {
	scale := math.Pow(10, max(0, math.Floor(math.Log10(max(n, 1)))-2))
	if rounded := int64(math.Round(n/scale) * scale); rounded != 2 {
		return Grouped(rounded) + " times"
	}
	return "twice"
}

// Quantity returns a value of a benchmark's unit as people read it.
func Quantity(value float64, unit string) string {
	var scales []string
	switch unit {
	case UnitTime, UnitCPU:
		scales = []string{" ns", " µs", " ms", " s"}
	case UnitBytes, UnitPeak:
		scales = []string{" B", " kB", " MB", " GB"}
	default:
		scales = []string{"", "k", "M", "G"}
	}
	scale := 0
	for ; math.Abs(value) >= 999.5 && scale < len(scales)-1; scale++ {
		value /= 1000
	}
	if value == math.Trunc(value) && scale == 0 {
		return strconv.FormatFloat(value, 'f', 0, 64) + scales[0]
	}
	return threeDigits(value) + scales[scale]
}

func threeDigits(x float64) string {
	switch size := math.Abs(x); {
	case size >= 99.95:
		return fmt.Sprintf("%.0f", x)
	case size >= 9.995:
		return fmt.Sprintf("%.1f", x)
	case size >= 0.1:
		return fmt.Sprintf("%.2f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// Movement returns how far a row moved, with its interval: "-12% (-15% to -9%)",
// or for a time that moved far, "4.10x faster (3.90x to 4.31x)".
func (r Row) Movement() string {
	var centre, low, high string
	switch {
	case r.SameCode:
		return "the same machine code"
	case r.Old == r.New && r.Low == 1 && r.High == 1:
		return "unchanged"
	case r.Ratio == Unbounded:
		return "up from none"
	case r.High == Unbounded:
		return percent(r.Ratio) + " (no interval)"
	case r.Verdict == Unsure && r.Low > 0 && r.High > 1000*r.Low:
		return percent(r.Ratio) + " (too noisy for an interval)"
	case r.isFactor() && r.Ratio < 1:
		centre, low, high = factor(1/r.Ratio)+" faster", factor(1/r.High), factor(1/r.Low)
	case r.isFactor():
		centre, low, high = factor(r.Ratio)+" slower", factor(r.Low), factor(r.High)
	default:
		centre, low, high = percent(r.Ratio), percent(r.Low), percent(r.High)
	}
	if low == high {
		return centre
	}
	return fmt.Sprintf("%s (%s to %s)", centre, low, high)
}

// isFactor reports whether a row is a time that moved so far that it reads best as "2x faster" or "2x slower".
func (r Row) isFactor() bool {
	const far = 1.5
	faster := r.Ratio <= 1/far && r.Low > 0 && r.High < 1
	slower := r.Ratio >= far && r.Low > 1 && max(r.Ratio, r.High) != Unbounded
	return r.Unit == UnitTime && (faster || slower)
}

func factor(ratio float64) string { return threeDigits(ratio) + "x" }

func percent(ratio float64) string {
	change := 100 * (ratio - 1)
	if math.Abs(change) < 0.05 {
		return "0.0%"
	}
	if change < -99.9 && ratio > 0 {
		return fmt.Sprintf("%+.2f%%", max(change, -99.99))
	}
	if size := math.Abs(change); size < 9.95 || change < -99 && ratio > 0 {
		return fmt.Sprintf("%+.1f%%", change)
	}
	return fmt.Sprintf("%+.0f%%", change)
}

// Measure names what a row measures.
func (r Row) Measure() string {
	names := map[string]string{UnitTime: "time", UnitCPU: "CPU", UnitBytes: "bytes", UnitAllocs: "allocs", UnitPeak: "peak memory", UnitFailed: "failed requests"}
	if r.PerRequest {
		names[UnitTime] = "latency"
	}
	if name, ok := names[r.Unit]; ok {
		return name
	}
	return r.Unit
}

// Sentence describes a row in a few words.
func (r Row) Sentence() string {
	movement := r.Movement()
	if !r.isFactor() { // "faster" and "slower" already say that it is time
		movement = r.Measure() + " " + movement
	}
	return movement + " in " + r.Benchmark
}

// Grouped returns "1,234,567".
func Grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Latency returns a time to the microsecond or, from a second up, to the millisecond.
func Latency(d time.Duration) string {
	switch d = d.Round(time.Microsecond); {
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d < time.Second:
		return fmt.Sprintf("%.3f ms", 1e3*d.Seconds())
	}
	return fmt.Sprintf("%.3f s", d.Seconds())
}

// ParsePercent reads "5%" as 0.05. It needs the sign, as a bare 0.05 could mean either 5% or 0.05%.
func ParsePercent(text string) (float64, error) {
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign && percent != 0 || !(percent >= 0 && percent <= 1e6) {
		return 0, errors.New("write a percentage with its sign, such as 5%")
	}
	return percent / 100, nil
}
