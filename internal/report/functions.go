package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// editedFunctions shows how well each was checked, starting with those for which something is missing.
func (l *layout) editedFunctions(j result.Judgement) Group {
	isComplete := func(f result.FunctionEvidence) bool { return !isIncomplete(f) }
	all := slices.Concat(filter(j.Evidence.Functions, isIncomplete), filter(j.Evidence.Functions, isComplete))
	shown := first(all, l.room(8))
	t := Table{Align: "lrrr", Head: []string{"function", "cases", "branches reached", "mutants caught"}}
	hasReasons := l.form != Text && slices.ContainsFunc(all, isIncomplete) // a terminal has no room for the column
	if hasReasons {
		t.Align, t.Head = t.Align+"l", append(t.Head, "what is missing")
	}
	var reasons List
	for _, f := range shown {
		cases := "none"
		if f.Compared {
			cases = result.Grouped(int64(f.Cases))
		}
		texts := []string{shortenPath(f.Function, l.room(34)), cases, outOf(f.Branches.Reached, f.Branches.Total), outOf(f.Mutants.Caught, f.Mutants.Total)}
		if hasReasons {
			texts = append(texts, f.Reason)
		}
		if row := t.Add(texts...); isIncomplete(f) {
			row[0].Style = Open
		}
		if f.Reason != "" && !isWithVerdict(j, f.Reason) {
			reasons = append(reasons, f.Function+": "+f.Reason)
		}
	}
	left := len(all) - len(shown)
	return group(t,
		when(left > 0, aside("--json also has "+result.Count(left, "other function")+".")),
		when(l.form == Text && j.Verdict != result.Verified && len(reasons) > 0, reasons))
}

func isIncomplete(f result.FunctionEvidence) bool { return f.Reason != "" }

// isWithVerdict reports whether text is shown with the verdict already.
func isWithVerdict(j result.Judgement, text string) bool {
	return strings.Contains(j.Reason, text) || slices.ContainsFunc(j.Evidence.NotChecked, func(gap string) bool { return strings.Contains(gap, text) })
}

func outOf(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d", part, whole)
}

// limitsOfVerified says in one line which functions were verified although something is missing for them.
func limitsOfVerified(j result.Judgement) Group {
	const label, room = "Not fully checked", 59
	incomplete := filter(j.Evidence.Functions, isIncomplete)
	if len(incomplete) == 0 {
		return nil
	}
	var names []string
	for _, f := range incomplete {
		names = append(names, f.Function)
	}
	text := names[0] + " (" + incomplete[0].Reason + ")"
	if len(names) > 1 || len(text) > room {
		for most := len(names); most > 0; most-- {
			if text = result.SomeOf(names, most) + " (--json says why)"; len(text) <= room {
				break
			}
		}
	}
	return Group{Paragraph{Label: label, Text: text}}
}
