package bench

// This file gives a lasting name to a sub-benchmark that is named after a port, a time or a temporary file.

import (
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/workload"
)

var (
	longNumber = regexp.MustCompile(`[0-9a-f]*[0-9][0-9a-f]*`)
	nameWord   = regexp.MustCompile(`[[:alnum:]]+|.`)
	// timeOfDay and ownTempDir have parts that two runs in a row share, and later runs do not.
	timeOfDay  = regexp.MustCompile(`\d\d:\d\d:\d\d(\.\d+)?`)
	ownTempDir = regexp.MustCompile(`^h[A-Z2-7]{3}$`)
)

// mayVary reports whether a sub-benchmark's name has a number that looks like no size that a person would choose.
func mayVary(name string) bool {
	_, sub, _ := strings.Cut(name, "/")
	return timeOfDay.MatchString(sub) || slices.ContainsFunc(longNumber.FindAllString(sub, -1), func(number string) bool {
		n, _ := strconv.ParseUint(number, 10, 64)
		isRound := strings.HasSuffix(number, "000") || len(number) == 3 && n%5 == 0 || bits.OnesCount64(n) == 1
		return len(number) >= 3 && !isRound
	})
}

// mayHaveTime reports whether a name may change only from one second to the next.
func mayHaveTime(name string) bool {
	const leadingDigits = 6
	return timeOfDay.MatchString(name) || strings.Contains(name, strconv.FormatInt(time.Now().Unix(), 10)[:leadingDigits]) || strings.Contains(name, time.Now().Format("20060102"))
}

// settleNames renames the results that a second run has under other names, and leaves out those that then cannot be told apart.
func (r *firstRun) settleNames(again firstRun, family Family, d *workload.Discovery) {
	first, second := r.names(), again.names()
	if len(first) != len(second) {
		return
	}
	others := slices.DeleteFunc(slices.Clone(second), func(name string) bool { return slices.Contains(first, name) })
	var settled []firstResult
	for _, found := range r.results {
		if !slices.Contains(second, found.name) && len(others) > 0 {
			found.name, others = commonName(found.name, others[0]), others[1:]
		}
		b := workload.Benchmark{Name: found.name}
		if matches := slices.DeleteFunc(slices.Clone(first), func(name string) bool { return !b.IsCalled(name) }); len(matches) == 1 {
			settled = append(settled, found)
		} else {
			d.LeaveOut(family.Package, found.name, "its name changes from run to run, and it cannot be told from the others; give b.Run a name that stays the same")
			d.LeftOut = slices.Compact(d.LeftOut)
		}
	}
	r.results = settled
}

// commonName puts workload.Varying in place of the words in which two names differ.
func commonName(a, b string) string {
	levels, others := strings.Split(a, "/"), strings.Split(b, "/")
	for i := range min(len(levels), len(others)) {
		if levels[i] != others[i] {
			levels[i], others[i] = timeOfDay.ReplaceAllString(levels[i], "a"), timeOfDay.ReplaceAllString(others[i], "b")
		} else if ownTempDir.MatchString(levels[i]) {
			others[i] = "other"
		}
		words, otherWords := nameWord.FindAllString(levels[i], -1), nameWord.FindAllString(others[i], -1)
		if len(words) != len(otherWords) {
			levels[i] = workload.Varying
			continue
		}
		for j := range words {
			if words[j] != otherWords[j] {
				words[j] = workload.Varying
			}
		}
		levels[i] = strings.Join(words, "")
	}
	return strings.Join(levels, "/")
}
