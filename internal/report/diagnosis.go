package report

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

func (l *layout) diagnosis(d *result.Diagnosis) {
	const leads = 3
	switch n := len(d.Findings); {
	case n == 0:
		l.Answer = Answer{Neutral, "No line stands out", ""}
	case n > leads:
		l.Answer = Answer{Neutral, fmt.Sprintf("The top %d of %d findings", leads, n), ""}
	default:
		l.Answer = Answer{Neutral, result.Count(n, "finding"), ""}
	}
	l.summarize(when(len(d.Findings) > 0, leadsTo(first(d.Findings, leads))), l.only(Text, suggestion(d.Suggestion)))
	if len(d.Benchmarks) > 0 && d.Benchmarks[0].Kind != result.KindBenchmark && l.Rerun["record"] != nil {
		l.summarize(l.only(Text, Code{Text: "To make a benchmark of its hottest function: " + l.rerun("record", "-w")}))
	}
	l.diagnosisSections(d, nil)

	fixable := slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return f.Fixable })
	switch {
	case fixable && len(d.Benchmarks) == 0:
		l.next("To write the patch, if there are benchmarks or tests to measure it on", l.fixFromProfiles(d))
	case len(d.Benchmarks) > 0 && slices.ContainsFunc(d.Findings, needsUpgrade):
		l.next("To try newer versions of the dependency too", l.rerun("fix", "--deps"))
	case fixable:
		l.next("To write and measure the patch", l.rerun("fix"))
	case len(d.Findings) > 0:
		l.next("To read about a cause", "hotline explain "+d.Findings[0].Cause)
	default:
		l.next("To look at the profile yourself", "hotline view")
	}
}

// diagnosisSections are those that diagnose and fix share. fix may be nil.
func (l *layout) diagnosisSections(d *result.Diagnosis, fix *result.Fix) {
	var measured []result.Row
	if fix != nil {
		measured = fix.Rows
	}
	l.profiles(measured)
	cards := l.findings(d.Findings, fix, len(d.Benchmarks)+min(1, len(d.Profiles)) > 1)
	l.section("findings", "Findings", l.ranked(cards, "smaller finding"), when(len(cards) == 0, l.only(Text, prose("No line stands out."))))
	functions := l.costliestFunctions(d.Functions, len(d.Benchmarks))
	l.section("functions", "Functions", l.only(^Text, functions))
	l.section("traces", "Trace", l.traces(d))
	l.section("functions", "Functions", l.only(Text, functions)) // which has the opposite order
	l.section("routes", "Routes", l.routes(d.Routes))
	l.section("workload", "Workload",
		l.benchmarks(d.Benchmarks), l.underLoad(d.Load), l.instances(d.Instances), l.profileFiles(d.Profiles),
		leftOut(d.LeftOut), l.only(Page, suggestion(d.Suggestion)))
}

// needsUpgrade reports whether a finding is large, and can only be fixed in a dependency.
func needsUpgrade(f result.Finding) bool {
	return f.Module != "" && !f.Fixable && max(f.Share.CPU, f.Share.Bytes) >= 0.2
}

// fixFromProfiles returns the command that fixes what profiles from elsewhere show.
func (l *layout) fixFromProfiles(d *result.Diagnosis) string {
	packages := filepath.Join(d.Root, "...")
	if d.Root == l.Dir {
		packages = "./..."
	}
	command := "hotline fix " + proc.Quote(packages)
	for _, file := range d.Profiles {
		if strings.HasPrefix(file.File, "profiles/pyroscope-") {
			file.File = filepath.Join(d.RawData, file.File)
		}
		command += " --profile " + proc.Quote(file.File)
	}
	return command
}

func suggestion(s *result.Suggestion) Group {
	if s == nil {
		return nil
	}
	advice := fmt.Sprintf("For more accurate results, save this benchmark of %s as %s, and complete it:", s.Function, s.File)
	return Group{prose(advice), Code{Text: s.Code, Language: Go, Indented: true}}
}

func (l *layout) benchmarks(all []result.Benchmark) Block {
	if len(all) > 0 && all[0].Kind != result.KindBenchmark {
		return Paragraph{Label: all[0].Name, Text: programCost(all[0])}
	}
	shown := all
	if l.Top > 0 {
		shown = first(all, 12)
	}
	t := Table{Align: "lrrrrrr", Head: []string{"benchmark", "time", "bytes", "allocs", "CPU: yours", "test", "other"}}
	spansPackages := slices.ContainsFunc(shown, func(b result.Benchmark) bool { return b.Package != all[0].Package })
	for _, b := range shown {
		if spansPackages {
			b.Name = path.Base(b.Package) + "." + strings.TrimPrefix(b.Name, "Benchmark")
		}
		t.Add(shortenName(b.Name, l.room(30)),
			timeText(b.NsPerOp), result.Quantity(b.BytesPerOp, result.UnitBytes), result.Quantity(b.AllocsPerOp, result.UnitAllocs),
			percent(b.Own.CPU), percent(b.Harness.CPU), percent(b.Unattributed.CPU))
	}
	t.addMore(len(all) - len(shown))
	return t
}

// programCost says what one run, or one request, costs.
func programCost(b result.Benchmark) string {
	each, took := "run", "takes "+timeText(b.NsPerOp)
	if b.Kind == result.KindService {
		each, took = "request", took+" of CPU"
	}
	text := fmt.Sprintf("A %s %s, and allocates %s in %s objects.", each, took, bytesText(b.BytesPerOp), result.Quantity(b.AllocsPerOp, result.UnitAllocs))
	if b.PeakMemory > 0 {
		text += fmt.Sprintf(" Memory peaks at %s, which includes the profilers'.", bytesText(b.PeakMemory))
	}
	return text + fmt.Sprintf(" Your code accounts for %s of the CPU.", percent(b.Own.CPU))
}

func (l *layout) profileFiles(profiles []result.Profile) Table {
	t := Table{Align: "llrr", Head: []string{"profile", "kind", "stacks", "length"}}
	for _, file := range profiles {
		length := ""
		if file.Duration > 0 {
			length = timeText(file.Duration)
		}
		t.Add(shortenPath(file.File, l.room(48)), file.Kind, strconv.Itoa(file.Stacks), length)
	}
	return t
}

// instances lists a fleet's: those that are unlike the rest first, and then the busiest.
func (l *layout) instances(all []result.Instance) Table {
	up := filter(all, func(in result.Instance) bool { return in.Error == "" })
	slices.SortStableFunc(up, func(a, b result.Instance) int {
		return cmp.Or(min(len(b.Unlike), 1)-min(len(a.Unlike), 1), cmp.Compare(*cmp.Or(b.CPU, new(0.0)), *cmp.Or(a.CPU, new(0.0))))
	})
	figure := func(n *float64, text func(float64) string) string {
		if n == nil {
			return "-"
		}
		return text(*n)
	}
	t := Table{Align: "lrrrr", Head: []string{"instance", "CPU", "bytes/s", "live heap", "goroutines"}}
	for _, in := range first(up, l.room(12)) {
		row := t.Add(Shorten(strings.TrimPrefix(in.URL, "http://"), l.room(36)),
			figure(in.CPU, coresText), figure(in.BytesPerSecond, bytesText), figure(in.LiveHeap, bytesText), figure(in.Goroutines, countText))
		if in.Unlike != "" {
			row[0] = Cell{row[0].Text + " (!)", Open}
		}
	}
	if more := len(up) - len(t.Rows); more > 0 {
		t.Add(fmt.Sprintf("and %d more", more))
	}
	return t
}

// leftOut has a paragraph for each reason that benchmarks were left out for.
func leftOut(all []result.LeftOut) (paragraphs Group) {
	var reasons []string
	names := make(map[string][]string)
	spansPackages := slices.ContainsFunc(all, func(b result.LeftOut) bool { return b.Package != all[0].Package })
	for _, b := range all {
		if spansPackages {
			b.Name = path.Base(b.Package) + "." + b.Name
		}
		if names[b.Reason] == nil {
			reasons = append(reasons, b.Reason)
		}
		names[b.Reason] = append(names[b.Reason], b.Name)
	}
	for _, reason := range reasons {
		paragraphs = append(paragraphs, Paragraph{"Left out", result.SomeOf(names[reason], 6) + ": " + reason + ".", Open})
	}
	return paragraphs
}
