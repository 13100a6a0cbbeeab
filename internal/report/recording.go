package report

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

func (l *layout) recording(r *result.Recording) {
	var cards Group
	for i, b := range r.Recorded {
		cards = append(cards, l.recorded(i+1, b, r.Written))
	}
	var left Facts
	for _, f := range first(r.NotRecorded, l.room(5)) {
		left.add(f.Function, fmt.Sprintf("(%s of the CPU, %s) %s", percent(f.Share), position(f.Position), sentence(f.Reason)))
	}
	l.section("benchmarks", "Benchmarks", cards)
	l.section("not-recorded", "Not recorded", when(len(left) > 0, l.only(Text, Heading("Not recorded:")), left))
	if len(r.Recorded) == 0 {
		l.conclude(Answer{Style: Open, Title: "Nothing was recorded"}, "no function's calls can be replayed; --func names others to try")
		return
	}
	count, top := result.Count(len(r.Recorded), "benchmark"), r.Recorded[0]
	switch r.Written {
	case "":
		l.conclude(Answer{Style: Neutral, Title: "Recorded " + count}, "no file was written")
		l.next("To record again, and write the files", l.rerun("record", "-w"))
	case r.Root:
		l.conclude(Answer{Style: Good, Title: "Recorded " + count}, "the data is real, so read it before you commit it")
		dir, _ := filepath.Rel(l.Dir, filepath.Join(r.Root, path.Dir(top.File))) // both are absolute
		if dir = filepath.ToSlash(dir); !strings.HasPrefix(dir, ".") {
			dir = "./" + dir
		}
		l.next("To find what is slow in it", fmt.Sprintf("hotline diagnose %s --bench %s", proc.Quote(dir), proc.Quote("^"+top.Benchmark+"$")))
	default:
		l.conclude(Answer{Style: Good, Title: "Recorded " + count}, fmt.Sprintf("the files are in %s; copy what is in it to %s to run them", r.Written, r.Root))
	}
}

func (l *layout) recorded(number int, b result.Recorded, written string) Card {
	facts := Facts{
		{Name: "calls", Text: fmt.Sprintf("%s of about %s, which had %s of the real run's CPU. One takes %s.", result.Grouped(int64(b.Calls)), result.Grouped(b.CallsMade), percent(b.Share), timeText(b.NsPerOp))},
		{Name: "fidelity", Text: fmt.Sprintf("%.2f, where 1 means that the benchmark's profile is the same as the real one.", b.Fidelity)},
	}
	if b.Fidelity < result.LeastFidelity {
		for _, d := range b.Differences {
			facts.add("differs", fmt.Sprintf("%s has %s of the real calls' time, and %s of the benchmark's.", d.Where, percent(d.Real), percent(d.Benchmark)))
		}
	}
	for _, note := range b.Notes {
		facts.add("note", note)
	}
	var replaced []string
	for _, secret := range b.Replaced {
		replaced = append(replaced, fmt.Sprintf("%s (%s)", secret.Name, result.Count(secret.Values, "value")))
	}
	facts.add("replaced", result.SomeOf(replaced, l.room(12)))
	facts.add("data", fmt.Sprintf("%s, with %s", bytesText(int64(b.DataSize)), cmp.Or(strings.Join(b.Remaining, ", "), "no values")))
	facts.add("files", strings.Join(b.Files, ", "))
	return Card{
		ID: b.Benchmark, Number: number, Title: position(b.Position), Function: b.Function, Tag: b.Benchmark,
		Blocks: group(facts, when(written == "" || l.form != Text, Code{Text: b.Source, Language: Go, Indented: true})),
	}
}
