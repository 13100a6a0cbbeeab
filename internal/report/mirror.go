package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// Mirror writes the result of "hotline mirror".
func Mirror(w io.Writer, m *result.Mirror, options Options) error {
	p := &page{Options: options}
	if m.Verdict == result.MirrorRecorded {
		p.warnings(m.Header)
		p.gap()
		p.wrap("", plain, fmt.Sprintf("Of %s requests, %s.", result.Grouped(m.Requests), m.Reason))
		p.next("To replay them", "hotline mirror PACKAGE --base REF --replay FILE")
		return p.flush(w)
	}
	p.table("", "lrl", mirrorCounts(m))
	if m.Old.Requests > 0 {
		p.gap()
		p.table("", "lrrr", sideRows(m.Old, m.New))
		p.gap()
		for _, sentence := range CostSources(m) {
			p.wrap("", faint, sentence)
		}
	}
	p.movedLines(m.Moved)
	for _, sentence := range Masks(m.Noise) {
		p.gap()
		p.wrap("", plain, sentence)
	}
	p.mirrorDifferences(m.Differences)
	p.warnings(m.Header)
	p.gap()
	if p.answer(AnswerOf(m), m.Reason); m.Base != "" && len(m.Moved) > 0 {
		p.next("To see the new build's profile", "hotline view")
	} else if m.Verdict == result.MirrorSame {
		p.next("For a verdict on speed, with intervals", "hotline verify PACKAGE --targets RECORDING --url URL")
	}
	return p.flush(w)
}

// MirrorTables returns what became of the requests, and the two builds' cost.
func MirrorTables(m *result.Mirror) (counts, cost Table) {
	return tableOf("lrl", false, mirrorCounts(m)), tableOf("lrrr", true, sideRows(m.Old, m.New))
}

func mirrorCounts(m *result.Mirror) [][]cell {
	rows := [][]cell{{{"requests", faint}, {result.Grouped(m.Requests), bold}}, {{"compared", faint}, {text: result.Grouped(m.Compared)}}}
	for _, row := range []struct {
		name   string
		count  int64
		remark string
	}{
		{"dropped", m.Dropped, "the new build did not keep up"},
		{"held back", m.HeldBack, "they may write; --writes sends them"},
		{"not copied", m.NotCopied, "upgrades, bodies over --max-body, or clients that left"},
		{"too large", m.TooLarge, "the reply is over --max-body, and was not compared"},
		{"unanswered", m.Unanswered, "by one build or the other"},
		{"damaged", m.Damaged, "places in the file that could not be read"},
		{"recorded", m.Recorded, ""},
	} {
		if row.count > 0 {
			rows = append(rows, []cell{{row.name, faint}, {text: result.Grouped(row.count)}, {text: row.remark}})
		}
	}
	return rows
}

func sideRows(old, new result.MirrorSide) [][]cell {
	rows := [][]cell{heading("", "old", "new", "ratio")}
	add := func(name string, figure func(result.MirrorSide) float64, text func(float64) string, showsZero bool) {
		before, after := figure(old), figure(new)
		row := []cell{{name, faint}, {text: text(before)}, {text: text(after)}, {}}
		for i, value := range []float64{before, after} {
			if value == 0 && !showsZero {
				row[i+1].text = "-"
			}
		}
		if before > 0 && after > 0 {
			row[3].text = fmt.Sprintf("%.*fx", max(2, 1-int(math.Floor(math.Log10(after/before)))), after/before)
		}
		if before+after > 0 || showsZero {
			rows = append(rows, row)
		}
	}
	times := func(ns float64) string { return timeText(time.Duration(ns)) }
	bytes := func(n float64) string { return bytesText(int64(n)) }
	count := func(n float64) string { return result.Grouped(int64(n)) }
	gc := func(s result.MirrorSide) *result.GCSummary { return cmp.Or(s.GC, &result.GCSummary{}) }
	add("CPU a request", func(s result.MirrorSide) float64 { return float64(s.CPUPerRequest) }, times, false)
	add("bytes a request", func(s result.MirrorSide) float64 { return s.BytesPerRequest }, bytes, false)
	add("allocs a request", func(s result.MirrorSide) float64 { return s.AllocsPerRequest }, func(n float64) string { return result.Quantity(n, "") }, false)
	add("RSS", func(s result.MirrorSide) float64 { return float64(s.RSS) }, bytes, false)
	if old.GC != nil && new.GC != nil {
		add("collections", func(s result.MirrorSide) float64 { return float64(gc(s).Count - gc(s).Forced) }, count, true)
		add("GC pauses", func(s result.MirrorSide) float64 { return float64(gc(s).Pauses.Total) }, times, false)
	}
	add("latency p50", func(s result.MirrorSide) float64 { return float64(s.Latencies.P50) }, times, false)
	add("latency p90", func(s result.MirrorSide) float64 { return float64(s.Latencies.P90) }, times, false)
	add("latency p99", func(s result.MirrorSide) float64 { return float64(s.Latencies.P99) }, times, false)
	add("latency max", func(s result.MirrorSide) float64 { return float64(s.Latencies.Max) }, times, false)
	for i, slower := range old.Slower {
		add(fmt.Sprint("over ", slower.Than), func(s result.MirrorSide) float64 { return float64(s.Slower[i].Count) }, count, true)
	}
	if old.Failed+new.Failed > 0 {
		add("no answer", func(s result.MirrorSide) float64 { return float64(s.Failed) }, count, true)
	}
	return rows
}

// CostSources says where each build's figures are from, and what they are worth.
func CostSources(m *result.Mirror) (sentences []string) {
	for i, s := range []result.MirrorSide{m.Old, m.New} {
		if m.Base != "" && s.Source != "" {
			continue // hotline ran it
		}
		side := []string{"old", "new"}[i]
		source := "Its cost is not known, as neither its process nor its profiles could be read (see --" + side + "-pprof)."
		if s.Source != "" {
			source = "Its cost is from " + s.Source + "."
		} else if m.Base != "" {
			source = "Its cost is not known, as its run was cut short."
		}
		sentences = append(sentences, fmt.Sprintf("The %s build is %s. %s", side, s.Name, source))
	}
	return append(sentences, "These are the figures of one run, with no interval: a gap may be noise.")
}

// Masks says which fields were not compared.
func Masks(noise []result.Masked) (sentences []string) {
	const shown = 12
	for _, ignored := range []bool{false, true} {
		var fields []string
		for _, m := range noise {
			if m.Ignored == ignored {
				fields = append(fields, m.Field)
			}
		}
		if len(fields) > shown {
			fields = append(fields[:shown], fmt.Sprint(len(fields)-shown, " more"))
		}
		if label := "Masked, as the old build varies there: "; len(fields) > 0 {
			if ignored {
				label = "Different, and ignored: "
			}
			sentences = append(sentences, label+strings.Join(fields, ", ")+".")
		}
	}
	return sentences
}

func (p *page) mirrorDifferences(all []result.Difference) {
	shown := all[:min(len(all), cmp.Or(p.Top, len(all)))]
	for _, d := range shown {
		p.gap()
		p.line(p.paint(red, d.Field), p.paint(plain, Where(d)))
		p.line(p.paint(faint, "  old: "), p.paint(plain, strings.ReplaceAll(d.Example.Old, "\n", `\n`)))
		p.line(p.paint(faint, "  new: "), p.paint(plain, strings.ReplaceAll(d.Example.New, "\n", `\n`)))
		p.block("  ", cyan, d.Example.Curl)
	}
	if p.gap(); len(shown) < len(all) {
		p.line(p.paint(faint, fmt.Sprintf("--top 0 also shows %s.", result.Count(len(all)-len(shown), "rarer difference"))))
	}
	var flags []string
	for _, d := range all {
		if flag := "--ignore " + Quote(d.Field); d.Unconfirmed && d.Field != "status" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	if len(flags) > 0 {
		p.gap()
		p.wrap("Note: ", yellow, "For some of these the old build was not asked again, as it never is for a write. To mask those that vary by themselves: "+strings.Join(flags[:min(len(flags), 6)], " "))
	}
}
