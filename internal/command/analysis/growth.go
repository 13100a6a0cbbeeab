package analysis

// This file finds cost that grows faster than the input, from benchmarks whose names differ only in a size.

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/rules"
)

var sizeInName = regexp.MustCompile(`(\d+(?:\.\d+)?(?:e\d+)?)(?:([kKmM])i?[bB]?\b|B\b)?`)

// sizesOf returns the two numbers by which alone the names of two benchmarks differ.
func sizesOf(a, b string) (x, y float64, ok bool) {
	if sizeInName.ReplaceAllString(a, "#") != sizeInName.ReplaceAllString(b, "#") {
		return 0, 0, false
	}
	value := func(match []string) float64 {
		n, _ := strconv.ParseFloat(match[1], 64) // 0 is no size
		return n * map[string]float64{"": 1, "k": 1e3, "m": 1e6}[strings.ToLower(match[2])]
	}
	differences, others := 0, sizeInName.FindAllStringSubmatch(b, -1)
	for i, match := range sizeInName.FindAllStringSubmatch(a, -1) {
		if match[0] != others[i][0] {
			x, y, differences = value(match), value(others[i]), differences+1
		}
	}
	return x, y, differences == 1 && min(x, y) > 0
}

// askAboutGrowth looks at the two largest sizes that are far enough apart, and at which the finding is a good part of the larger.
func (c *census) askAboutGrowth(f *Ranked) {
	// Caches, and a factor of log n, can account for an exponent of 1.4.
	const leastExponent, leastRatio, leastSize, leastShare = 1.6, 4, 32, 0.15
	var sizes [2]rules.Sized
	var chosen [2]int
	for _, large := range f.HotIn {
		for small, p := range c.profiles {
			q := c.profiles[large]
			if p.IsImported() || q.IsImported() || p.Package != q.Package || p.Procs != q.Procs || f.Shares[large].CPU < leastShare {
				continue
			}
			x, y, ok := sizesOf(p.Name, q.Name)
			if ok && y >= max(leastRatio*x, leastSize) && (y > sizes[1].Size || y == sizes[1].Size && x > sizes[0].Size) {
				chosen, sizes = [2]int{small, large}, [2]rules.Sized{{Size: x, Nanoseconds: p.NsPerOp}, {Size: y, Nanoseconds: q.NsPerOp}}
			}
		}
	}
	if sizes[1].Size == 0 || rules.Exponent(sizes[0], sizes[1]) < leastExponent {
		return
	}
	for i, profile := range chosen {
		sizes[i].Nanoseconds *= max(f.Shares[profile].CPU, LeastShare)
	}
	if rules.Exponent(sizes[0], sizes[1]) < leastExponent {
		return
	}
	var reads []func() []count
	if counter, ok := f.Statement(); ok {
		reads = append(reads, c.ask(chosen[0], counter), c.ask(chosen[1], counter))
	}
	c.conclusions = append(c.conclusions, func() {
		for i, read := range reads {
			sizes[i].Runs = read()[0].perOp
		}
		f.TellOfGrowth(sizes[0], sizes[1])
	})
}
