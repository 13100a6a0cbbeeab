package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

var mirrorAnswers = map[result.MirrorVerdict]Answer{
	result.MirrorSame:       {Style: Good, Title: "Same"},
	result.MirrorDiffers:    {Style: Bad, Title: "They differ"},
	result.MirrorCannotTell: {Style: Open, Title: "Cannot tell"},
	result.MirrorRecorded:   {Style: Neutral, Title: "Recorded"},
}

func (l *layout) mirror(m *result.Mirror) {
	if m.Verdict == result.MirrorRecorded && l.form == Text {
		l.summarize(prose(fmt.Sprintf("Of %s requests, %s.", result.Grouped(m.Requests), m.Reason)))
		l.next("To replay them", "hotline mirror PACKAGE --base REF --replay FILE")
		return
	}
	l.conclude(mirrorAnswers[m.Verdict], m.Reason)
	l.addToAnswer(sides(m.Base))
	unlisted := when(m.Unlisted > 0, aside(fmt.Sprintf("At least %s are left out, as hotline keeps only so many for each route.", result.Count(m.Unlisted, "more difference"))))
	l.section("answers", "Answers", masks(m.Noise), l.ranked(l.differences(m.Differences, true), "rarer difference"), unlisted, unconfirmedHint(m.Differences))
	if m.Old.Requests > 0 && m.Verdict != result.MirrorRecorded {
		l.section("cost", "Cost", sideCosts(m.Old, m.New), costSources(m), l.only(Page, sideCharts(m.Old, m.New)), l.movedLines(m.Moved))
	}
	l.section("requests", "What became of the requests", mirrorCounts(m))
	l.profiles(nil)
	if m.Base != "" && len(m.Moved) > 0 {
		l.next("To see the new build's profile", "hotline view")
	} else if m.Verdict == result.MirrorSame {
		l.next("For a verdict on speed, with intervals", "hotline verify PACKAGE --targets RECORDING --url URL")
	}
}

func mirrorCounts(m *result.Mirror) Table {
	t := Table{Align: "lrl"}
	t.Add("requests", result.Grouped(m.Requests))
	t.Add("compared", result.Grouped(m.Compared))
	t.addCount("dropped", m.Dropped, Plain, "the new build did not keep up")
	t.addCount("held back", m.HeldBack, Plain, "they may write; --writes sends them")
	t.addCount("not copied", m.NotCopied, Plain, "other protocols, bodies over --max-body, or clients that left")
	t.addCount("too large", m.TooLarge, Plain, "the reply is over --max-body, and was not compared")
	t.addCount("unanswered", m.Unanswered, Plain, "by one build or the other")
	t.addCount("damaged", m.Damaged, Plain, "places in the file that could not be read")
	t.addCount("recorded", m.Recorded, Plain, "")
	return t
}

// sideCosts has a row for each figure that either build gave.
func sideCosts(old, new result.MirrorSide) Table {
	t := Table{Align: "lrrr", Head: []string{"", "old", "new", "ratio"}}
	count := func(name string, before, after int64) {
		t.Add(name, result.Grouped(before), result.Grouped(after), ratioText(float64(before), float64(after)))
	}
	figure := func(name, unit string, before, after float64) { // zero means not known
		text := func(value float64) string {
			if value == 0 {
				return "-"
			}
			return result.Quantity(value, unit)
		}
		if before+after > 0 {
			t.Add(name, text(before), text(after), ratioText(before, after))
		}
	}
	duration := func(name string, before, after time.Duration) {
		figure(name, result.UnitTime, float64(before), float64(after))
	}
	duration("CPU a request", old.CPUPerRequest, new.CPUPerRequest)
	figure("bytes a request", result.UnitBytes, math.Trunc(old.BytesPerRequest), math.Trunc(new.BytesPerRequest))
	figure("allocs a request", result.UnitAllocs, old.AllocsPerRequest, new.AllocsPerRequest)
	figure("RSS", result.UnitBytes, float64(old.RSS), float64(new.RSS))
	if old.GC != nil && new.GC != nil {
		count("collections", old.GC.Count-old.GC.Forced, new.GC.Count-new.GC.Forced)
		duration("GC pauses", old.GC.Pauses.Total, new.GC.Pauses.Total)
	}
	duration("latency p50", old.Latencies.P50, new.Latencies.P50)
	duration("latency p90", old.Latencies.P90, new.Latencies.P90)
	duration("latency p99", old.Latencies.P99, new.Latencies.P99)
	duration("latency max", old.Latencies.Max, new.Latencies.Max)
	for i, slower := range old.Slower {
		count(fmt.Sprint("over ", slower.Than), slower.Count, new.Slower[i].Count)
	}
	if old.Failed+new.Failed > 0 {
		count("no answer", old.Failed, new.Failed)
	}
	return t
}

// ratioText has at least two significant digits.
func ratioText(before, after float64) string {
	if before <= 0 || after <= 0 {
		return ""
	}
	return fmt.Sprintf("%.*fx", max(2, 1-int(math.Floor(math.Log10(after/before)))), after/before)
}

func sideCharts(old, new result.MirrorSide) Block {
	return charts(
		byPercentile(percentileSeries("old", old.Curve), percentileSeries("new", new.Curve)),
		overTime("p99 latency over time", nanoseconds, latencySeries("old", old.Timeline, p99), latencySeries("new", new.Timeline, p99)),
		overTime("RSS", inBytes, vitalSeries("old", old.Samples, rss), vitalSeries("new", new.Samples, rss)),
		overTime("CPU a request", nanoseconds, cpuPerRequest("old", old.Samples), cpuPerRequest("new", new.Samples)))
}

// cpuPerRequest is what can be compared, since hotline sends some requests to the old build again.
func cpuPerRequest(name string, samples []result.Vitals) Series {
	const enoughCPU = 100 * time.Millisecond // the system counts it in hundredths of a second
	s := Series{Name: name}
	if len(samples) == 0 {
		return s
	}
	from, previous, used := samples[0], samples[0], 0.0
	for _, sample := range samples[1:] {
		used, previous = used+sample.CPU*float64(sample.At-previous.At), sample
		if requests := sample.Requests - from.Requests; requests > 0 && used >= float64(enoughCPU) {
			s.add((from.At+sample.At)/2, used/float64(requests))
			from, used = sample, 0
		}
	}
	return s
}

// costSources says where each build's figures are from, and how far to trust them.
func costSources(m *result.Mirror) Paragraph {
	var sentences []string
	for i, s := range []result.MirrorSide{m.Old, m.New} {
		if m.Base != "" && s.Source != "" {
			continue // hotline ran it
		}
		side := []string{"old", "new"}[i]
		source := "Its cost is not known, because neither its process nor its profiles could be read (see --" + side + "-pprof)."
		if s.Source != "" {
			source = "Its cost is from " + s.Source + "."
		} else if m.Base != "" {
			source = "Its cost is not known, because its run was cut short."
		}
		sentences = append(sentences, fmt.Sprintf("The %s build is %s. %s", side, s.Name, source))
	}
	return aside(strings.Join(append(sentences, "These figures are from one run and have no interval, so a difference may be noise."), " "))
}

// masks says which fields were not compared.
func masks(noise []result.Masked) Group {
	fields := make(map[bool][]string)
	for _, m := range noise {
		fields[m.Ignored] = append(fields[m.Ignored], m.Field)
	}
	list := func(label string, names []string) Group {
		return when(len(names) > 0, prose(label+": "+result.SomeOf(names, 12)+"."))
	}
	return Group{list("Not compared, because the old build varies there", fields[false]), list("Different, and ignored", fields[true])}
}

// unconfirmedHint says how to mask the differences that may vary by themselves.
func unconfirmedHint(differences []result.Difference) Group {
	var flags []string
	for _, d := range differences {
		flag := "--ignore " + proc.Quote(d.Field)
		if d.Unconfirmed && d.Field != "status" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	const hint = "Some of these may vary by themselves: the old build was not asked twice, which it never is for a write. To ignore them: "
	return when(len(flags) > 0, Paragraph{"Note", hint + strings.Join(first(flags, 6), " "), Open})
}
