package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Diagnosis writes the result of "hotline diagnose".
func Diagnosis(w io.Writer, d *result.Diagnosis, options Options) error {
	p := &page{Options: options}
	p.diagnosis(d)
	p.warnings(d.Header)
	p.suggestion(d.Suggestion)
	if fixable := slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return f.Fixable }); fixable && len(d.Benchmarks) == 0 {
		command := "hotline fix " + Quote(p.packagesUnder(d.Root))
		for _, file := range d.Profiles {
			if !filepath.IsAbs(file.File) && strings.HasPrefix(file.File, "profiles/pyroscope-") {
				file.File = filepath.Join(d.RawData, file.File)
			}
			command += " --profile " + Quote(file.File)
		}
		p.next("If there are benchmarks or tests to measure it on, to write the patch", command)
	} else if len(d.Benchmarks) > 0 && slices.ContainsFunc(d.Findings, isDependencys) {
		p.next("To try newer versions of the dependency too", "hotline fix --deps "+p.Rerun)
	} else if fixable {
		p.next("To write and measure the patch", "hotline fix "+p.Rerun)
	} else if len(d.Findings) > 0 {
		p.next("To read about a cause", "hotline explain "+d.Findings[0].Cause)
	} else {
		p.next("To look at the profile yourself", "hotline view")
	}
	return p.flush(w)
}

// isDependencys reports whether a finding is large, and only its dependency can mend it.
func isDependencys(f result.Finding) bool {
	return f.Module != "" && !f.Fixable && max(f.Share.CPU, f.Share.Bytes) >= 0.2
}

// packagesUnder returns the pattern for all of a module, as seen from here.
func (p *page) packagesUnder(root string) string {
	if root == p.Dir {
		return "./..."
	}
	return filepath.Join(root, "...")
}

func (p *page) suggestion(s *result.Suggestion) {
	if s != nil {
		p.gap()
		p.wrap("", plain, fmt.Sprintf("For a truer picture, complete this benchmark of %s, the hottest function, in %s:", s.Function, s.File))
		p.gap()
		p.block("    ", cyan, s.Code)
	}
}

func (p *page) profiles(profiles []result.Profile) {
	rows := [][]cell{{{"profile", faint}, {"kind", faint}, {"stacks", faint}, {"length", faint}}}
	for _, file := range profiles {
		length := ""
		if file.Duration > 0 {
			length = result.Quantity(float64(file.Duration), result.UnitTime)
		}
		rows = append(rows, []cell{{text: shortenPath(file.File)}, {text: file.Kind}, {text: strconv.Itoa(file.Stacks)}, {text: length}})
	}
	p.gap()
	p.table("", "llrr", rows)
}

func shortenPath(path string) string {
	const longest = 48
	if runes := []rune(path); len(runes) > longest {
		return "…" + string(runes[len(runes)-longest+1:])
	}
	return path
}

func (p *page) diagnosis(d *result.Diagnosis) {
	if len(d.Benchmarks) > 0 && d.Benchmarks[0].Kind != result.KindBenchmark {
		p.wrap(d.Benchmarks[0].Name+": ", plain, ProgramCost(d.Benchmarks[0]))
	} else if len(d.Benchmarks) > 0 {
		p.benchmarks(d.Benchmarks)
	}
	p.underLoad(d.Load)
	if len(d.Instances) > 0 {
		p.table("", "lrrrr", instanceRows(d.Instances, 12))
	}
	if len(d.Profiles) > 0 {
		p.profiles(d.Profiles)
	}
	p.traces(d)
	p.remarks(LeftOut(d.LeftOut))
	shown := d.Findings
	if p.Top > 0 {
		shown = shown[:min(len(shown), p.Top)]
	}
	for i, f := range shown {
		p.gap()
		p.finding(i+1, f, len(d.Benchmarks)+min(1, len(d.Profiles)) > 1)
	}
	p.gap()
	if len(d.Findings) == 0 {
		p.line("No line stands out.")
	} else if hidden := len(d.Findings) - len(shown); hidden > 0 {
		p.line(p.paint(faint, fmt.Sprintf("--top 0 also shows %s.", result.Count(hidden, "smaller finding"))))
	}
}

func (p *page) benchmarks(benchmarks []result.Benchmark) {
	const shown, longestName = 12, 30
	if p.Top > 0 && len(benchmarks) > shown {
		defer p.line(p.paint(faint, fmt.Sprintf("and %d more (--top 0 lists them)", len(benchmarks)-shown)))
		benchmarks = benchmarks[:shown]
	}
	p.table("", "lrrrrrr", benchmarkRows(benchmarks, longestName))
}

// BenchmarkTable returns what an operation of each costs, and whose its CPU is.
func BenchmarkTable(benchmarks []result.Benchmark) Table {
	return tableOf("lrrrrrr", true, benchmarkRows(benchmarks, 200))
}

func benchmarkRows(benchmarks []result.Benchmark, longestName int) [][]cell {
	rows := [][]cell{heading("benchmark", "time", "bytes", "allocs", "CPU: yours", "test", "other")}
	spread := slices.ContainsFunc(benchmarks, func(b result.Benchmark) bool { return b.Package != benchmarks[0].Package })
	for _, b := range benchmarks {
		if spread {
			b.Name = path.Base(b.Package) + "." + strings.TrimPrefix(b.Name, "Benchmark")
		}
		rows = append(rows, []cell{
			{text: shortenName(b.Name, longestName)},
			{text: result.Quantity(b.NsPerOp, result.UnitTime)},
			{text: result.Quantity(b.BytesPerOp, result.UnitBytes)},
			{text: result.Quantity(b.AllocsPerOp, result.UnitAllocs)},
			{text: percent(b.Own.CPU)}, {text: percent(b.Harness.CPU)}, {text: percent(b.Unattributed.CPU)},
		})
	}
	return rows
}

// shortenName keeps the end of a benchmark's name, where sub-benchmarks differ.
func shortenName(name string, limit int) string {
	runes := []rune(strings.TrimPrefix(name, "Benchmark"))
	if len(runes) > limit {
		return string(runes[:limit/2-1]) + "…" + string(runes[len(runes)-limit/2:])
	}
	return cmp.Or(string(runes), name)
}

// LeftOut returns a sentence for each reason that benchmarks were left out for.
func LeftOut(leftOut []result.LeftOut) (sentences []string) {
	const shown = 6
	var reasons []string
	names := make(map[string][]string)
	spread := slices.ContainsFunc(leftOut, func(b result.LeftOut) bool { return b.Package != leftOut[0].Package })
	for _, b := range leftOut {
		if spread {
			b.Name = path.Base(b.Package) + "." + b.Name
		}
		if names[b.Reason] == nil {
			reasons = append(reasons, b.Reason)
		}
		names[b.Reason] = append(names[b.Reason], b.Name)
	}
	for _, reason := range reasons {
		list := strings.Join(names[reason][:min(shown, len(names[reason]))], ", ")
		if more := len(names[reason]) - shown; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		sentences = append(sentences, "Left out: "+list+": "+reason+".")
	}
	return sentences
}

func (p *page) finding(number int, f result.Finding, nameBenchmark bool) {
	label := fmt.Sprintf("%d. ", number)
	indent := strings.Repeat(" ", len(label))
	p.line(label, p.paint(bold, position(f.Position)), "  ", p.paint(plain, f.Function), "  ", p.paint(yellow, f.Cause))
	if f.Source != "" {
		p.line(indent, "  ", p.paint(cyan, shorten(f.Source, width-len(indent)-2)))
	}
	field := func(name, text string) { p.wrap(fmt.Sprintf("%s%-8s", indent, name), plain, text) }
	if f.Share == (result.Share{}) {
		field("seen", "in "+f.Benchmark)
	} else {
		field("cost", Cost(f, nameBenchmark))
	}
	summary := f.Summary
	if f.Module != "" {
		summary += " The cost arises in " + f.Module + "."
	}
	field("cause", summary)
	remedy := f.Remedy
	if f.Declined != "" {
		remedy += " No rewrite, as " + f.Declined + "."
	}
	field("remedy", remedy)
	var others []string
	for _, r := range f.Related {
		if r.Role != result.RoleCost {
			at := position(r.Position)
			p.line(p.paint(faint, fmt.Sprintf("%s%-8s", indent, r.Role)), p.paint(plain, at), "  ", p.paint(cyan, shorten(r.Source, max(20, width-len(indent)-10-len(at)))))
		} else if r.File == f.File {
			others = append(others, "line "+strconv.Itoa(r.Line))
		} else {
			others = append(others, position(r.Position))
		}
	}
	if len(others) > 0 {
		field("also", "the cost includes "+strings.Join(others, ", "))
	}
	if f.MaxSaving > 0 {
		field("gain", Gain(f))
	}
}

// Cost says in words what a finding costs.
func Cost(f result.Finding, nameBenchmark bool) string {
	var parts []string
	if f.LiveBytes > 0 {
		parts, f.Share.Live = []string{fmt.Sprintf("holds %s, %s of the live heap", bytesText(f.LiveBytes), percent(f.Share.Live))}, 0
	}
	if f.Share.GC == f.Share.CPU && f.Share.Bytes == 0 && f.Share.GC > 0 {
		parts = append(parts, percent(f.Share.GC)+" of the running time is collection")
	} else if f.Share.GC >= 0.005 {
		parts = append(parts, percent(f.Share.CPU)+" of CPU ("+percent(f.Share.GC)+" in GC)")
	} else if f.Share.CPU > 0 {
		parts = append(parts, percent(f.Share.CPU)+" of CPU")
	}
	if f.Share.Bytes > 0 {
		parts = append(parts, percent(f.Share.Bytes)+" of bytes")
	}
	if f.Share.Allocs > 0 {
		parts = append(parts, percent(f.Share.Allocs)+" of allocations")
	}
	if f.Share.Live > 0 {
		parts = append(parts, percent(f.Share.Live)+" of the live heap")
	}
	if f.Share.Goroutines > 0 {
		parts = append(parts, percent(f.Share.Goroutines)+" of goroutines")
	}
	waiting := "waiting for " + percent(f.Share.Wait) + " of the time"
	if f.MaxSaving == 0 { // there is no CPU profile to hold it against
		waiting = percent(f.Share.Wait) + " of the waiting"
	}
	if f.Share.Wait >= 0.005 {
		parts = append(parts, waiting)
	}
	text := strings.Join(parts, ", ")
	if nameBenchmark {
		text += " in " + f.Benchmark
	}
	if len(f.AlsoIn) > 0 {
		text += fmt.Sprintf("; hot in %d more", len(f.AlsoIn))
	}
	return text
}

// Gain says in words what mending a finding could gain.
func Gain(f result.Finding) string {
	text := fmt.Sprintf("up to about %s less time", percent(f.MaxSaving))
	switch {
	case f.MaxSaving > 0.95:
		text = "nearly all of the time"
	case f.MaxSaving >= 0.35:
		text = fmt.Sprintf("up to about %.1fx faster", 1/(1-f.MaxSaving))
	case f.MaxSaving < 0.01:
		text = "under 1% of the time"
	}
	if f.Fixable {
		text += "; hotline fix has a rewrite"
	}
	return text
}
