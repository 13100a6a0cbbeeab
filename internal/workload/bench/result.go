package bench

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline/hotline/internal/workload"
)

// A result may follow output that lacks its newline.
var resultLine = regexp.MustCompile(`Benchmark\S* *\t *\d+\t.*`)

func parseResult(line string, procs int) (name string, reading workload.Reading, ok bool) {
	if !strings.Contains(line, " allocs/op") {
		return "", workload.Reading{}, false
	}
	name, reading, ok = ParseResult(resultLine.FindString(line))
	if procs != 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return name, reading, ok
}

// ParseResult reads one line in Go's benchmark format. The values are in the units that were printed.
func ParseResult(line string) (name string, reading workload.Reading, ok bool) {
	reader := benchfmt.NewReader(strings.NewReader(line), "")
	if !reader.Scan() {
		return "", reading, false
	}
	r, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return "", reading, false
	}
	reading = workload.Reading{Iterations: r.Iters, PerOp: make(map[string]float64, len(r.Values))}
	for _, v := range r.Values {
		unit, value := v.Unit, v.Value
		if v.OrigUnit != "" {
			unit, value = v.OrigUnit, v.OrigValue
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			reading.NotFinite = append(reading.NotFinite, unit)
		} else {
			reading.PerOp[unit] = value
		}
	}
	return "Benchmark" + r.Name.String(), reading, true
}
