package brief

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// A Benchmark is one that was profiled.
type Benchmark struct {
	Name        string  `json:"name"`
	NsPerOp     float64 `json:"ns_per_op"`
	BytesPerOp  float64 `json:"bytes_per_op"`
	AllocsPerOp float64 `json:"allocs_per_op"`
}

// A Function is a costly one. Its Total is also the most that a change to it, and to what it calls, could save.
type Function struct {
	Function string `json:"function"`
	result.Position
	Self    float64           `json:"self"`
	Total   float64           `json:"total"`
	Calls   *result.CallCount `json:"calls,omitempty"`
	Callers []Caller          `json:"callers,omitempty"`
	// Source is its costliest lines with their neighbours, each with its number and its share.
	Source string `json:"source,omitempty"`
}

// A Caller is a function with the part of another's cost that comes through it.
type Caller struct {
	Function string  `json:"function"`
	Share    float64 `json:"share"`
}

// A Finding is a hot line with its cause.
type Finding struct {
	result.Position
	Function  string  `json:"function"`
	Cause     string  `json:"cause"`
	Summary   string  `json:"summary"`
	Remedy    string  `json:"remedy,omitempty"`
	Fixable   bool    `json:"fixable,omitempty"`
	Share     Share   `json:"share"`
	MaxSaving float64 `json:"max_saving"`
	Benchmark string  `json:"benchmark,omitempty"` // if there are several
}

// A Share is of the benchmark in which a finding weighs most.
type Share struct {
	CPU    float64 `json:"cpu"`
	Bytes  float64 `json:"bytes,omitempty"`
	Allocs float64 `json:"allocs,omitempty"`
	Wait   float64 `json:"wait,omitempty"`
}

func (b *builder) diagnosis(d *result.Diagnosis) {
	for _, x := range some(b, d.Benchmarks, 8, "benchmark") {
		b.Benchmarks = append(b.Benchmarks, Benchmark{b.clip(x.Name, 120), rounded(x.NsPerOp), rounded(x.BytesPerOp), rounded(x.AllocsPerOp)})
	}
	b.Functions, b.Findings = []Function{}, []Finding{}
	functions := some(b, slices.DeleteFunc(slices.Clone(d.Functions), func(fn result.Function) bool { return fn.Self < 0.01 }), 12, "function")
	shown := b.linesToShow(functions)
	for _, fn := range functions {
		f := Function{Function: fn.Function, Position: fn.Position, Self: share(fn.Self), Total: share(fn.Total), Source: listing(fn, shown)}
		if fn.Calls != nil {
			f.Calls = &result.CallCount{PerOp: rounded(fn.Calls.PerOp), Benchmark: b.clip(fn.Calls.Benchmark, 120)}
		}
		for _, caller := range fn.Callers[:min(len(fn.Callers), 2)] {
			f.Callers = append(f.Callers, Caller{caller.Function, share(caller.Share)})
		}
		b.Functions = append(b.Functions, f)
	}
	for _, f := range some(b, d.Findings, 8, "finding") {
		if f.Cause == "hot-line" { // whose remedy is a general one
			f.Remedy = ""
		}
		if len(d.Benchmarks) == 1 {
			f.Benchmark = ""
		}
		cost := Share{share(f.Share.CPU), share(f.Share.Bytes), share(f.Share.Allocs), share(f.Share.Wait)}
		b.Findings = append(b.Findings, Finding{
			Position: f.Position, Function: f.Function, Cause: f.Cause, Summary: b.opening(f.Summary, 400), Remedy: b.opening(f.Remedy, 300),
			Fixable: f.Fixable, Share: cost, MaxSaving: share(f.MaxSaving), Benchmark: b.clip(f.Benchmark, 120),
		})
	}
	b.Next = "Make one change that removes work from a costly function, leave the tests and benchmarks as they are, and verify it."
	if s := d.Suggestion; s != nil {
		b.Next = "Tests stood in for benchmarks. Add a benchmark with a realistic input, commit it, and diagnose again."
		if len(s.Code) <= b.most(2500) {
			b.Suggestion = s
		}
	}
}

// linesToShow ranks each line by its own cost and, less and less, by that of the lines around it.
func (b *builder) linesToShow(functions []result.Function) map[result.Position]bool {
	const mostLines, falloff = 130, 0.55
	worth := make(map[result.Position]float64)
	var all []result.Position
	for _, fn := range functions {
		for _, line := range fn.Lines {
			at := result.Position{File: fn.File, Line: line.Line}
			for _, other := range fn.Lines {
				worth[at] = max(worth[at], min(other.Total, fn.Self)/(1+float64(abs(other.Line-line.Line))/falloff))
			}
			if text := strings.TrimSpace(line.Source); text != "" && !strings.HasPrefix(text, "//") {
				all = append(all, at)
			}
		}
	}
	slices.SortStableFunc(all, func(x, y result.Position) int { return cmp.Compare(worth[y], worth[x]) })
	shown := make(map[result.Position]bool)
	for _, at := range all[:min(len(all), b.most(mostLines))] {
		shown[at] = true
	}
	return shown
}

func abs(n int) int { return max(n, -n) }

func listing(fn result.Function, shown map[result.Position]bool) string {
	const longestLine = 140
	var text strings.Builder
	for _, line := range fn.Lines {
		if !shown[result.Position{File: fn.File, Line: line.Line}] {
			continue
		}
		cost := ""
		if line.Total >= 0.005 {
			cost = percent(line.Total)
		}
		source := []rune(strings.ReplaceAll(strings.TrimRight(line.Source, "\r"), "\t", " "))
		fmt.Fprintf(&text, "%d %3s %s\n", line.Line, cost, string(source[:min(len(source), longestLine)]))
	}
	return text.String()
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
