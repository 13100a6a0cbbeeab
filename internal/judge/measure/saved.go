package measure

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
)

// The limits on a file of results: its size, and how many benchmarks times units, packages and skipped benchmarks it has.
const largestResults, mostEntries = 256 << 20, 100_000

// Saved is the benchmark results of a file.
type Saved struct {
	file    string                 // as the user named it
	names   []result.BenchmarkName // in the file's order
	runs    map[result.BenchmarkName]*runs
	units   workload.Units
	machine map[string]string // goos, goarch and cpu
	skipped map[string]bool   // by name, without GOMAXPROCS; only -v and -json tell
	ending
	// endsMidway means that the output stops within a result, or before the event that ends a package.
	endsMidway bool
}

// ReadSaved reads the output of "go test -bench", plain or with -json. Messages and gaps call the file name.
func ReadSaved(path, name string) (*Saved, error) {
	file, err := textfile.Open(path, largestResults)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s := &Saved{file: name, runs: map[result.BenchmarkName]*runs{}, machine: map[string]string{}, skipped: map[string]bool{}}
	if err := (&savedReader{Saved: s, sections: map[string]*section{}}).read(textfile.Limit(file, name, largestResults)); err != nil {
		return nil, err
	}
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

// A savedReader reads a file a line at a time.
type savedReader struct {
	*Saved
	// With -json, packages' lines are interleaved, and one line may span events.
	sections map[string]*section
	order    []*section
	entries  int

	running     int // packages
	failedEvent string
}

// A section is the output of one package of a -json run, or all that is not JSON.
type section struct {
	ending
	pkg     string
	partial []byte // a line so far
	pending string // a name whose figures a benchmark's own output has pushed to a later line
	names   []result.BenchmarkName
}

func (r *savedReader) read(in io.Reader) error {
	lines := textfile.Lines(in, largestResults)
	for lines.Scan() {
		pkg, output := r.event(lines.Bytes())
		if r.sections[pkg] == nil {
			r.sections[pkg] = &section{pkg: pkg}
			r.order = append(r.order, r.sections[pkg])
		}
		s := r.sections[pkg]
		for piece := range bytes.Lines(output) {
			if s.partial = append(s.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) {
				r.line(s, string(s.partial))
				s.partial = s.partial[:0]
			}
		}
		if r.entries+len(r.sections)+len(r.skipped)+100*len(r.units) > mostEntries {
			return fmt.Errorf("%s has more than the limit of %s measurements, each a benchmark in one unit\ncompare fewer at a time", r.file, result.Grouped(mostEntries))
		}
	}
	for _, s := range r.order {
		if len(s.partial) > 0 {
			r.line(s, string(s.partial))
		}
		s.interrupt()
		r.join(s.ending)
		r.names = append(r.names, s.names...)
	}
	r.failure, r.endsMidway = cmp.Or(r.failure, r.failedEvent), r.endsMidway || r.running > 0
	return lines.Err()
}

// event returns the output that a line of the file holds.
func (r *savedReader) event(line []byte) (pkg string, output []byte) {
	var event struct{ Action, Package, ImportPath, Test, Output string }
	if trimmed := bytes.TrimSpace(line); !bytes.HasPrefix(trimmed, []byte("{")) || json.Unmarshal(trimmed, &event) != nil || event.Action == "" {
		return "", line
	}
	switch {
	case event.Action == "fail" || event.Action == "build-fail":
		r.failedEvent = cmp.Or(r.failedEvent, words(event.Action+" "+event.Package+" "+event.ImportPath+" "+event.Test))
	case event.Action == "start":
		r.running++
	case event.Test == "" && (event.Action == "pass" || event.Action == "skip"):
		r.running--
	}
	return event.Package, []byte(event.Output)
}

func (r *savedReader) line(s *section, line string) {
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	// Most lines are as the testing package wrote them, and need none of the patterns.
	if name, _, _ := strings.Cut(line, "\t"); strings.HasSuffix(line, "/op\n") && isPlainName(strings.TrimSpace(name)) && r.add(s, line) {
		s.pending = ""
		return
	}
	if !strings.HasSuffix(line, "\n") && strings.HasPrefix(line, "Benchmark") && !figures.MatchString(line) {
		r.endsMidway = true
	}
	line = strings.TrimRight(line, " \t\r\n")
	r.units.Read(line)
	if m := setting.FindStringSubmatch(line); m != nil && m[1] != "pkg" {
		if !isLog(line) {
			r.machine[m[1]] = m[2]
		}
	} else if m != nil && !strings.Contains(m[2], " ") && s.pending == "" && line[0] > ' ' {
		s.pkg = m[2]
	}
	if _, name, ok := strings.Cut(line, "--- SKIP: "); ok {
		r.skipped[procsSuffix.ReplaceAllString(name, "")] = true
	}
	if s.ending.read(line); strings.Contains(line, "--- FAIL") {
		s.pending = ""
	}
	rest := line
	if m := benchmarkName.FindStringSubmatchIndex(line); m != nil && !strings.Contains(line[:m[2]], ":  ") && !strings.Contains(line[:m[2]], "--- ") && !strings.Contains(line[:m[2]], ".go:") {
		s.pending, rest = line[m[2]:m[3]], line[m[3]:]
	} else if !strings.Contains(line, "ns/op") {
		return
	}
	if m := figures.FindStringSubmatch(rest); m != nil && s.pending != "" && (strings.Contains(m[1], "/") || strings.TrimSpace(rest) == m[1]) && r.add(s, s.pending+" "+m[1]) {
		s.pending = ""
	}
	if strings.TrimSpace(rest) == "" {
		s.pending = "" // with -v, the name comes again with the figures
	}
}

func isPlainName(name string) bool {
	rest, isBenchmark := strings.CutPrefix(name, "Benchmark")
	return isBenchmark && rest != "" && !unicode.IsLower(rune(rest[0])) && !strings.Contains(rest, " ")
}

func (r *savedReader) add(s *section, line string) bool {
	benchmark, reading, ok := bench.ParseResult(line)
	if !ok {
		return false
	}
	name := result.BenchmarkName{Package: s.pkg, Benchmark: benchmark}
	if r.runs[name] == nil {
		r.runs[name], s.names = new(runs), append(s.names, name)
	}
	before := len(r.runs[name].columns)
	r.runs[name].add(reading)
	r.entries, s.isOpen = r.entries+len(r.runs[name].columns)-before, true
	return true
}
