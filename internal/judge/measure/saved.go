package measure

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
)

// largestResults is the limit on the size of a file of results.
const largestResults = 256 << 20

// Saved is the benchmark results of a file.
type Saved struct {
	file    string                 // as the user named it
	names   []result.BenchmarkName // in the file's order
	runs    map[result.BenchmarkName]runs
	units   workload.Units
	machine map[string]string // goos, goarch and cpu
	skipped map[string]bool   // by name, without GOMAXPROCS; only -v and -json tell
	ending
	// endsMidway means that the output stops within a result, or before the event that ends a package.
	endsMidway bool
}

// ReadSaved reads the output of "go test -bench", plain or with -json. Messages and gaps call the file name.
func ReadSaved(path, name string) (*Saved, error) {
	text, err := textfile.ReadText(path, largestResults)
	if err != nil {
		return nil, err
	}
	s := &Saved{file: name, runs: map[result.BenchmarkName]runs{}, machine: map[string]string{}, skipped: map[string]bool{}}
	// With -json, packages' lines are interleaved, and one line may span events.
	outputs, packages := map[string]*bytes.Buffer{}, []string{}
	running, failedEvent := 0, ""
	for line := range bytes.Lines(text) {
		var event struct{ Action, Package, ImportPath, Test, Output string }
		if trimmed := bytes.TrimSpace(line); !bytes.HasPrefix(trimmed, []byte("{")) || json.Unmarshal(trimmed, &event) != nil || event.Action == "" {
			event.Package, event.Output = "", string(line)
		}
		switch {
		case event.Action == "fail" || event.Action == "build-fail":
			failedEvent = cmp.Or(failedEvent, words(event.Action+" "+event.Package+" "+event.ImportPath+" "+event.Test))
		case event.Action == "start":
			running++
		case event.Test == "" && (event.Action == "pass" || event.Action == "skip"):
			running--
		}
		if outputs[event.Package] == nil {
			outputs[event.Package], packages = new(bytes.Buffer), append(packages, event.Package)
		}
		outputs[event.Package].WriteString(event.Output)
	}
	for _, pkg := range packages {
		s.read(pkg, outputs[pkg].String())
	}
	s.failure, s.endsMidway = cmp.Or(s.failure, failedEvent), s.endsMidway || running > 0
	if len(s.names) == 0 && s.failure != "" {
		return nil, fmt.Errorf("%s holds no benchmark results, as its run failed: %s\nfix that, and run the benchmarks again", name, s.failure)
	}
	if len(s.names) == 0 {
		return nil, fmt.Errorf("%s holds no benchmark results\nsave some with: go test -run '^$' -bench . -count 10 > %[1]s", name)
	}
	return s, nil
}

var (
	figures = regexp.MustCompile(`(?:^|\s)(\d+(?:\s+(?:[-+\d.eE]+|[-+]?(?i:nan|inf|infinity))\s+\S+)+)\s*$`)
	// A CI log may put a time stamp or a job's name before each line.
	benchmarkName = regexp.MustCompile(`(?:^|\s)(Benchmark(?:[^\sa-z]\S*)?)(?:\s|$)`)
	setting       = regexp.MustCompile(`(?:^|\s)(pkg|cpu|goos|goarch): (.+)$`)
	colour        = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

func (s *Saved) read(pkg, text string) {
	pending := "" // a name whose figures a benchmark's own output has pushed to a later line
	for line := range strings.Lines(colour.ReplaceAllString(text, "")) {
		if !strings.HasSuffix(line, "\n") && strings.HasPrefix(line, "Benchmark") && !figures.MatchString(line) {
			s.endsMidway = true
		}
		line = strings.TrimRight(line, " \t\r\n")
		s.units.Read(line)
		if m := setting.FindStringSubmatch(line); m != nil && m[1] != "pkg" {
			if !isLog(line) {
				s.machine[m[1]] = m[2]
			}
		} else if m != nil && !strings.Contains(m[2], " ") && pending == "" && line[0] > ' ' {
			pkg = m[2]
		}
		if _, name, ok := strings.Cut(line, "--- SKIP: "); ok {
			s.skipped[procsSuffix.ReplaceAllString(name, "")] = true
		}
		if s.ending.read(line); strings.Contains(line, "--- FAIL") {
			pending = ""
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
	s.interrupt()
}

func (s *Saved) add(pkg, line string) bool {
	benchmark, reading, ok := bench.ParseResult(line)
	if !ok {
		return false
	}
	name := result.BenchmarkName{Package: pkg, Benchmark: benchmark}
	if s.runs[name] == nil {
		s.names = append(s.names, name)
	}
	s.runs[name], s.isOpen = append(s.runs[name], reading), true
	return true
}

// An ending follows the lines with which the testing package and the go command
// begin and end each run in a file, to tell whether all of them finished.
type ending struct {
	failure string // the first line that says that a run failed
	crash   string // the first line of a crash, or of what is only a log if the run goes on to pass

	hasHeader, hasEnd bool // any run has
	isOpen            bool // the last run has begun, and not ended
	wasCut            bool // a run is known not to have ended
}

var (
	// Each may follow the prefix of a CI log.
	failLine   = regexp.MustCompile(`--- FAIL.*|(?:^|\s)FAIL\s+\S+\s+(?:\[.*\]|[\d.]+s)$`)
	crashLine  = regexp.MustCompile(`(?:^|\s)(?:panic: |fatal error: |signal: |SIG[A-Z]+: |exit status \d+$|Killed$|FAIL$|\*\*\* Test killed).*`)
	passLine   = regexp.MustCompile(`(?:^|\s)(?:PASS$|ok\s+\S+\s+(?:[\d.]+s|\(cached\)))`)
	headerLine = regexp.MustCompile(`(?:^|\s)goos: \S+$`)
)

func (e *ending) read(line string) {
	switch {
	case isLog(line):
	case failLine.MatchString(line):
		e.failure = cmp.Or(e.failure, e.crash, words(failLine.FindString(line)))
		e.crash, e.isOpen, e.hasEnd = "", false, true
	case passLine.MatchString(line):
		e.crash, e.isOpen, e.hasEnd = "", false, true
	case headerLine.MatchString(line):
		e.interrupt()
		e.hasHeader, e.isOpen = true, true
	case e.crash == "":
		e.crash = words(crashLine.FindString(line))
	}
}

// interrupt is called where no run should be under way: at the start of the next, and at the end of the output.
func (e *ending) interrupt() {
	e.failure, e.crash = cmp.Or(e.failure, e.crash), ""
	e.wasCut, e.isOpen = e.wasCut || e.isOpen, false
}

var logLine = regexp.MustCompile(`\.go:\d+: `)

// isLog reports whether a line is of b.Log.
func isLog(line string) bool { return strings.Contains(line, ".go:") && logLine.MatchString(line) }

// words returns the start of a line, with single spaces.
func words(line string) string {
	const most = 16
	fields := strings.Fields(line)
	return strings.Join(fields[:min(len(fields), most)], " ")
}

// Text returns one side's runs in Go's benchmark format, which benchstat reads.
func (c *Comparison) Text(side Side) []byte {
	var text bytes.Buffer
	declared := make(map[string]bool)
	for _, t := range c.trials {
		for _, d := range t.benchmark.Units {
			if line := fmt.Sprintf("Unit %s %s=%s\n", d.OrigUnit, d.Key, d.Value); !declared[line] {
				declared[line] = true
				text.WriteString(line)
			}
		}
	}
	pkg := ""
	for _, t := range c.trials {
		b := t.benchmark
		if b.Package.ImportPath != pkg {
			pkg = b.Package.ImportPath
			fmt.Fprintf(&text, "pkg: %s\n", pkg)
		}
		name := b.Name
		if b.Procs != 1 {
			name += "-" + strconv.Itoa(b.Procs)
		}
		for _, p := range slices.Concat(t.layouts...) {
			fmt.Fprintf(&text, "%s\t%d", name, p[side].Iterations)
			for _, unit := range slices.SortedFunc(maps.Keys(p[side].PerOp), compareUnits) {
				fmt.Fprintf(&text, "\t%s %s", strconv.FormatFloat(p[side].PerOp[unit], 'f', -1, 32), unit)
			}
			for _, unit := range p[side].NotFinite {
				fmt.Fprintf(&text, "\tNaN %s", unit)
			}
			text.WriteByte('\n')
		}
	}
	return text.Bytes()
}
