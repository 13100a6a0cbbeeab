package measure

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// LargestResults is the limit on the size of a file of results.
const LargestResults = 256 << 20

// Saved is the benchmark results of a file.
type Saved struct {
	names  []result.BenchmarkName // in the file's order
	values map[result.BenchmarkName]map[string][]float64
	higher map[string]bool // the units that it declares better=higher
	cpu    string
	failed bool
}

// ReadSaved reads the output of "go test -bench", plain or with -json.
func ReadSaved(path string) (*Saved, error) {
	text, err := edit.ReadText(path, LargestResults)
	if err != nil {
		return nil, err
	}
	s := &Saved{values: map[result.BenchmarkName]map[string][]float64{}, higher: map[string]bool{}}
	// With -json, packages' lines are interleaved, and one line may span events.
	outputs, packages := map[string]*bytes.Buffer{}, []string{}
	for line := range bytes.Lines(text) {
		var event struct{ Action, Package, Output string }
		if trimmed := bytes.TrimSpace(line); !bytes.HasPrefix(trimmed, []byte("{")) || json.Unmarshal(trimmed, &event) != nil || event.Action == "" {
			event.Package, event.Output = "", string(line)
		}
		if outputs[event.Package] == nil {
			outputs[event.Package], packages = new(bytes.Buffer), append(packages, event.Package)
		}
		outputs[event.Package].WriteString(event.Output)
	}
	for _, pkg := range packages {
		s.read(pkg, outputs[pkg].String())
	}
	if len(s.names) == 0 {
		return nil, fmt.Errorf("%s holds no benchmark results\nsave some with: go test -run '^$' -bench . -count 10 > %[1]s", path)
	}
	return s, nil
}

var (
	figures = regexp.MustCompile(`(?:^|\s)(\d+\s+[-+\d.eE]+\s+\S+(?:\s+[-+\d.eE]+\s+\S+)*)\s*$`)
	// A CI log may put a time stamp or a job's name before each line.
	benchmarkName = regexp.MustCompile(`(?:^|\s)(Benchmark(?:[^\sa-z]\S*)?)(?:\s|$)`)
	setting       = regexp.MustCompile(`(?:^|\s)(pkg|cpu): (.+)$`)
	colour        = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

func (s *Saved) read(pkg, text string) {
	pending := "" // a name whose figures a benchmark's own output has pushed to a later line
	for line := range strings.Lines(colour.ReplaceAllString(text, "")) {
		line = strings.TrimRight(line, " \t\r\n")
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] == "Unit" {
			s.higher[fields[1]] = slices.Contains(fields, "better=higher")
		}
		if m := setting.FindStringSubmatch(line); m != nil && m[1] == "cpu" {
			s.cpu = m[2]
		} else if m != nil && !strings.Contains(m[2], " ") && pending == "" && line[0] > ' ' {
			pkg = m[2]
		}
		if strings.Contains(line, "--- FAIL") {
			s.failed, pending = true, ""
		}
		rest := line
		if m := benchmarkName.FindStringSubmatchIndex(line); m != nil && !strings.Contains(line[:m[2]], ":  ") && !strings.Contains(line[:m[2]], "--- ") && !strings.Contains(line[:m[2]], ".go:") {
			pending, rest = line[m[2]:m[3]], line[m[3]:]
		} else if !strings.Contains(line, "ns/op") {
			continue
		}
		if m := figures.FindStringSubmatch(rest); m != nil && pending != "" && (strings.Contains(m[1], "/") || strings.TrimSpace(rest) == m[1]) && s.add(pkg, pending+" "+m[1]) {
			pending = ""
		}
		if strings.TrimSpace(rest) == "" {
			pending = "" // with -v, the name comes again with the figures
		}
	}
}

func (s *Saved) add(pkg, line string) bool {
	reader := benchfmt.NewReader(strings.NewReader(line), "")
	if !reader.Scan() {
		return false
	}
	parsed, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return false
	}
	name := result.BenchmarkName{Package: pkg, Benchmark: "Benchmark" + parsed.Name.String()}
	if s.values[name] == nil {
		s.values[name], s.names = make(map[string][]float64), append(s.names, name)
	}
	for unit, value := range workload.PrintedValues(parsed) {
		s.values[name][unit] = append(s.values[name][unit], value)
	}
	return true
}

// renamed returns the results under other names, or nil if two would merge.
func (s *Saved) renamed(rename func(result.BenchmarkName) result.BenchmarkName) *Saved {
	copied := *s
	copied.names, copied.values = nil, make(map[result.BenchmarkName]map[string][]float64)
	for _, name := range s.names {
		if copied.values[rename(name)] != nil {
			return nil
		}
		copied.names, copied.values[rename(name)] = append(copied.names, rename(name)), s.values[name]
	}
	return &copied
}

func (s *Saved) common(other *Saved) []result.BenchmarkName {
	return slices.DeleteFunc(slices.Clone(s.names), func(name result.BenchmarkName) bool { return other.values[name] == nil })
}

var procsSuffix = regexp.MustCompile(`-\d+$`)

// align renames the results of two files until they have some in common.
func align(old, new *Saved, c *result.Comparison) (*Saved, *Saved) {
	for _, step := range []struct {
		rename  func(result.BenchmarkName) result.BenchmarkName
		warning string
	}{
		{func(n result.BenchmarkName) result.BenchmarkName { return result.BenchmarkName{Benchmark: n.Benchmark} },
			"The files do not name the same packages, so benchmarks are matched by name alone."},
		{func(n result.BenchmarkName) result.BenchmarkName {
			return result.BenchmarkName{Package: n.Package, Benchmark: procsSuffix.ReplaceAllString(n.Benchmark, "")}
		}, "The files were made with different values of GOMAXPROCS."},
	} {
		if before, after := old.renamed(step.rename), new.renamed(step.rename); len(old.common(new)) == 0 && before != nil && after != nil && len(before.common(after)) > 0 {
			c.Warnings = append(c.Warnings, step.warning)
			return before, after
		}
	}
	return old, new
}

// CompareSaved compares two files' results, which were not paired, into c.
func CompareSaved(old, new *Saved, margin float64, c *result.Comparison) error {
	c.Warnings = append(c.Warnings, "These runs were not paired, so a machine that sped up or slowed down between them shows as a change. "+
		"\"hotline compare PACKAGES --base REF\" pairs them.")
	if old.cpu != new.cpu && old.cpu != "" && new.cpu != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("The files come from different processors: %s, and %s.", old.cpu, new.cpu))
	}
	if c.Incomplete = old.failed || new.failed; c.Incomplete {
		c.Warnings = append(c.Warnings, "A test or a benchmark failed in one of the runs.")
	}
	old, new = align(old, new, c)
	units := make(map[result.BenchmarkName][]string)
	rows := 0
	for _, name := range old.common(new) {
		units[name] = slices.DeleteFunc(slices.SortedFunc(maps.Keys(old.values[name]), compareUnits), func(unit string) bool { return new.values[name][unit] == nil })
		rows += len(units[name])
	}
	if rows == 0 {
		return fmt.Errorf("the files have no benchmark in common: the first has %s, the second %s", old.names[0].Benchmark, new.names[0].Benchmark)
	}
	for _, name := range old.names {
		if new.values[name] == nil {
			c.Removed = append(c.Removed, name)
		}
		first := len(c.Rows)
		for _, unit := range units[name] {
			row := result.Row{Package: name.Package, Benchmark: name.Benchmark, Unit: unit, HigherIsBetter: old.higher[unit] || new.higher[unit]}
			c.Rows = append(c.Rows, unpairedRow(row, old.values[name][unit], new.values[name][unit], falseAlarmRate/float64(rows), margin))
		}
		doubtRoundedCounts(c.Rows[first:], margin)
	}
	for _, name := range new.names {
		if old.values[name] == nil {
			c.Added = append(c.Added, name)
		}
	}
	if slices.ContainsFunc(c.Rows, func(r result.Row) bool { return r.Samples == 1 }) {
		c.Warnings = append(c.Warnings, "One run gives no interval; use go test -count 10.")
	}
	return nil
}
