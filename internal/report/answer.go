package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// A Tone is what an answer means for the user.
type Tone string

const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Open    Tone = "open" // hotline cannot tell
	Neutral Tone = "neutral"
)

var toneStyles = map[Tone]style{Good: green, Bad: red, Open: yellow}

// ToneOf returns the tone of a verdict on a change, a check or a row.
func ToneOf[T result.Verdict | result.Status | result.RowVerdict | result.GateStatus](verdict T) Tone {
	switch string(verdict) {
	case "verified", "passed", "better":
		return Good
	case "broken", "differs", "slower", "failed", "worse":
		return Bad
	case "same":
		return Neutral
	}
	return Open
}

// An Answer is a whole result in a few words, and a sentence.
type Answer struct {
	Tone            Tone
	Title, Sentence string
}

// Sentence gives text a capital and a full stop.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// AnswerOf returns what a page or a comment opens with.
func AnswerOf(r result.Report) Answer {
	switch r := r.(type) {
	case *result.Diagnosis:
		if len(r.Findings) == 0 {
			return Answer{Neutral, "No line stands out", ""}
		}
		top := r.Findings[0]
		return Answer{Neutral, result.Count(len(r.Findings), "finding"), fmt.Sprintf("The first is at %s, in %s.", position(top.Position), top.Function)}
	case *result.Fix:
		return fixAnswer(r)
	case *result.Verification:
		titles := map[result.Verdict]string{
			result.Verified: "Verified", result.Broken: "It is broken", result.Differs: "It behaves differently",
			result.Slower: "It is slower", result.Unverified: "Unverified", result.NoGain: "No gain",
		}
		return Answer{ToneOf(r.Verdict), titles[r.Verdict], Sentence(r.Reason)}
	case *result.Comparison:
		return comparisonAnswer(r)
	case *result.Load:
		title := map[result.GateStatus]string{result.GateFailed: "A threshold was missed: ", result.GateUnsure: "Cannot tell: "}[r.Status()]
		if r.Succeeded == 0 {
			return Answer{Bad, "No request succeeded", Sentence(strings.Join(r.Errors, "; "))}
		}
		tone := ToneOf(r.Status())
		if r.Succeeded < r.Requests+r.Unsent && tone == Good && len(r.Thresholds) == 0 {
			tone = Open
		}
		return Answer{tone, fmt.Sprintf("%s%s succeeded, with a p99 of %s", title, share(r.Succeeded, r.Requests+r.Unsent), timeText(r.Latencies.P99)),
			fmt.Sprintf("%s requests in %s. %s", result.Grouped(r.Requests), timeText(r.Duration+r.Wait), describePlan(r))}
	case *result.Watch:
		a := map[result.LeakVerdict]Answer{result.Leaks: {Tone: Bad, Title: "It leaks"}, result.NoLeak: {Tone: Good, Title: "No leak"}, result.CannotTell: {Tone: Open, Title: "Cannot tell"}}[r.Verdict]
		return Answer{a.Tone, a.Title, Sentence(r.Reason)}
	case *result.Mirror:
		a := map[result.MirrorVerdict]Answer{
			result.MirrorSame: {Tone: Good, Title: "Same"}, result.MirrorDiffers: {Tone: Bad, Title: "They differ"},
			result.MirrorCannotTell: {Tone: Open, Title: "Cannot tell"}, result.MirrorRecorded: {Tone: Neutral, Title: "Recorded"},
		}[r.Verdict]
		return Answer{a.Tone, a.Title, Sentence(r.Reason)}
	}
	return Answer{}
}

// Kept returns the changes that are in the patch.
func Kept(f *result.Fix) []result.Change {
	return slices.DeleteFunc(slices.Clone(f.Changes), func(c result.Change) bool { return !c.Kept })
}

// Leading returns the row that says most: the largest loss or else the largest gain. Time counts for more than memory.
func Leading(rows []result.Row) (leading result.Row) {
	if len(rows) == 0 {
		return leading
	}
	return slices.MaxFunc(rows, func(a, b result.Row) int { return cmp.Compare(weight(a), weight(b)) })
}

func weight(r result.Row) float64 {
	const far, timeFactor = 10, 4
	distance := min(math.Abs(math.Log(r.Ratio)), far)
	isTime := r.Unit == result.UnitTime && !r.PerRequest || r.Unit == result.UnitCPU && r.PerRequest
	switch {
	case isTime && r.Verdict == result.Better:
		distance += far
	case isTime:
		distance *= timeFactor
	}
	return distance + map[result.RowVerdict]float64{result.Worse: 3000, result.Better: 2000, result.Unsure: 1000}[r.Verdict]
}

func fixAnswer(f *result.Fix) Answer {
	kept := Kept(f)
	switch {
	case len(f.Changes) == 0:
		return Answer{Neutral, "No patch", "No finding has a rewrite."}
	case len(kept) == 0:
		return Answer{Open, "No patch", "Of " + result.Count(len(f.Changes), "change") + " tried, none was kept."}
	}
	gain := Leading(slices.DeleteFunc(slices.Clone(f.Rows), func(r result.Row) bool { return r.Verdict != result.Better }))
	sentence := fmt.Sprintf("The patch has %s, of %d tried.", result.Count(len(kept), "change"), len(f.Changes))
	if worst := Leading(f.Rows); worst.Verdict == result.Worse {
		sentence += " It costs something: " + worst.Sentence() + "."
	}
	for _, c := range kept[len(kept)-1].Checks {
		if c.Status == result.Skipped {
			sentence += " The " + string(c.Name) + " check was skipped."
		}
	}
	return Answer{Good, strings.TrimSuffix(Sentence(gain.Sentence()), "."), sentence}
}

func comparisonAnswer(c *result.Comparison) Answer {
	if c.Gate != nil {
		a := gateAnswer(c.Gate)
		return Answer{a.Tone, a.Title, Sentence(a.Sentence) + " " + tally(c.Rows)}
	}
	switch leading := Leading(c.Rows); leading.Verdict {
	case result.Unsure:
		return Answer{Open, "Cannot tell", "No difference was shown, but noise leaves room for one: " + leading.Sentence() + ". " + tally(c.Rows)}
	case result.Better, result.Worse:
		return Answer{ToneOf(leading.Verdict), strings.TrimSuffix(Sentence(leading.Sentence()), "."), tally(c.Rows)}
	}
	if len(c.Gaps) > 0 {
		return Answer{Open, "Cannot tell", "No difference was shown, but not everything was compared. " + tally(c.Rows)}
	}
	return Answer{Neutral, "No difference", tally(c.Rows)}
}

func tally(rows []result.Row) string {
	var counts []string
	for _, verdict := range []result.RowVerdict{result.Better, result.Worse, result.Same, result.Unsure} {
		if n := len(slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return r.Verdict != verdict })); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	if len(counts) == 0 {
		return "Rows: none."
	}
	return "Rows: " + strings.Join(counts, ", ") + "."
}

func gateAnswer(g *result.Gate) Answer {
	titles := map[result.GateStatus]string{result.GatePassed: "Passed", result.GateFailed: "Failed", result.GateUnsure: "Cannot tell"}
	return Answer{ToneOf(g.Status), titles[g.Status], g.Reason}
}

// Sides says what was held against what, or returns "" for files.
func Sides(r result.Report) string {
	base, patched := "", false
	switch r := r.(type) {
	case *result.Comparison:
		base = r.Base
	case *result.Mirror:
		base = r.Base
	case *result.Verification:
		base, patched = r.Base, r.Base == ""
	}
	if patched {
		return "Old is the working tree, and new is that with the patch."
	} else if base != "" {
		return "Old is commit " + base[:min(len(base), 12)] + ", and new is the working tree."
	}
	return ""
}

// answer writes a verdict with its reason.
func (p *page) answer(a Answer, reason string) {
	p.wrap("", toneStyles[a.Tone], a.Title+": "+strings.TrimSuffix(reason, ".")+".")
}
