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
	reader := benchfmt.NewReader(strings.NewReader(resultLine.FindString(line)), "")
	if !reader.Scan() {
		return "", workload.Reading{}, false
	}
	parsed, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return "", workload.Reading{}, false
	}
	name = "Benchmark" + parsed.Name.String()
	if procs != 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return name, ReadingOf(parsed), true
}

// ReadingOf returns a result's values in the units that were printed.
func ReadingOf(r *benchfmt.Result) workload.Reading {
	reading := workload.Reading{Iterations: r.Iters, PerOp: make(map[string]float64, len(r.Values))}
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
	return reading
}
