package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/bench"
)

// heaps holds hotline's rows against the means of long plain runs, of both versions in turns.
func heaps(dir string) error {
	const plainRuns = 4
	l, err := newLab(dir, "heaps", "const IsNew = false")
	var binaries [2]string
	for side, isNew := range []bool{false, true} {
		binaries[side], err = filepath.Join(dir, fmt.Sprint(isNew, ".test")), errors.Join(err, l.edit(fmt.Sprint("const IsNew = ", isNew)))
		if err == nil {
			_, err = harness.Output("go", "-C", l.module, "test", "-c", "-o", binaries[side])
		}
	}
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq("Pool PoolParallel Cache LiveHeap") {
		pattern := "^Benchmark" + name + "$"
		rows, _, err := l.compare("--bench", pattern)
		if err != nil {
			return err
		}
		plain := [2]map[string]float64{{}, {}}
		for run := range 2 * plainRuns {
			side := (run + run/2) % 2
			text, err := harness.Output(binaries[side], "-test.bench", pattern, "-test.benchmem", "-test.benchtime", "2s")
			if err != nil {
				return err
			}
			_, reading, _ := bench.ParseResult(text[strings.Index(text, "Benchmark"):])
			for unit, value := range reading.PerOp {
				plain[side][unit] += value / plainRuns
			}
		}
		for _, unit := range []string{result.UnitTime, result.UnitBytes, result.UnitAllocs} {
			row, old, new := rowOf(rows, unit), plain[0][unit], plain[1][unit]
			fmt.Printf("%-12s %-6s go test %9.0f to %6.0f, %.4f;  hotline %9.0f to %6.0f, %.4f (%.4f to %.4f)\n",
				name, row.Measure(), old, new, new/old, row.Old, row.New, row.Ratio, row.Low, row.High)
		}
	}
	return nil
}
