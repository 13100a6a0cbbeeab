package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

// fix lays out a result whose text, as a whole, is a patch that git apply accepts.
func (l *layout) fix(f *result.Fix) {
	kept := keptChanges(f)
	l.Answer = FixAnswer(f)
	outcome := Block(Heading(fmt.Sprintf("The patch (%s), against the original, on fresh runs:", result.Count(len(kept), "change"))))
	if len(f.Changes) == 0 && f.Incomplete {
		outcome = prose("No change was tried, so there is no patch.")
	} else if len(f.Changes) == 0 && f.Agent != "" {
		outcome = prose("No finding has a rewrite, and " + f.Agent + " gave no change, so there is no patch.")
	} else if len(f.Changes) == 0 {
		outcome = prose("No finding has a rewrite, so there is no patch.")
	} else if len(kept) == 0 {
		outcome = prose("No change was kept, so there is no patch.")
	}
	l.section("gain", "The whole patch, on fresh runs", l.only(Text, outcome), when(len(kept) > 0, l.measurements(withoutRepeats(f.Rows))), settings(f.Settings))
	checkedTogether := len(kept) > 1 && !slices.ContainsFunc(kept, func(c result.Change) bool { return !reflect.DeepEqual(c.Checks, kept[0].Checks) })
	if checkedTogether {
		l.section("checks", "Checks", Heading("The checks, on all kept changes together:"), l.checks(kept[0].Checks),
			l.editedFunctions(kept[0].Judgement), limitsOfVerified(kept[0].Judgement))
	}
	l.section("changes", "Step by step", when(len(kept) > 1, l.only(Page, l.steps(kept))), l.changes(f.Changes, checkedTogether))
	l.section("patch", "The patch", l.foldedIn(Comment, "The patch", Code{Text: f.GitPatch, Language: Diff, File: "fix.patch"}))
	if l.form != Comment {
		l.diagnosisSections(&f.Diagnosis, f)
	}

	suggestUpgrade := !l.TriedUpgrades && slices.ContainsFunc(f.Findings, needsUpgrade)
	l.summarize(unfinished(f.Completion), l.only(Text,
		when(suggestUpgrade, prose("Some of the cost is in a dependency. --deps tries its newer versions.")),
		suggestion(f.Suggestion), l.series(f),
		when(len(kept) > 0 && f.Written, prose("The patch has been applied."))))
	if len(kept) == 0 && f.Incomplete {
		l.next("To let it finish", l.rerun("fix"))
	} else if len(kept) == 0 {
		l.next("To look at the profile yourself", "hotline view")
	} else if !f.Written {
		l.next("To apply it", l.applyCommand(f))
	}
}

// series says how to commit the changes one by one, where that is worth more than the one patch.
func (l *layout) series(f *result.Fix) Group {
	saved := filter(f.Changes, func(c result.Change) bool { return c.PatchFile != "" })
	if !slices.ContainsFunc(saved, func(c result.Change) bool { return c.Try > 0 || len(saved) > 1 }) {
		return nil
	}
	if f.Written {
		return Group{Heading("Each change is also saved as a commit, with its description, in:"), Code{Text: filepath.Dir(saved[0].PatchFile), Indented: true}}
	}
	purpose := "To commit each change with its description:"
	if !saved[0].Kept {
		purpose = "The changes that had passed were not confirmed. To commit them, and verify them later:"
	}
	return Group{Heading(purpose), Code{Text: l.git(f) + " am --keep-cr " + proc.Quote(filepath.Dir(saved[0].PatchFile)) + "/*.patch", Indented: true}}
}

func (l *layout) git(f *result.Fix) string {
	if f.GitPatchDir == l.Dir {
		return "git"
	}
	return "git -C " + proc.Quote(f.GitPatchDir)
}

func unfinished(c result.Completion) Group {
	return when(c.WasCutShort(), Paragraph{Label: "Not finished", Text: result.SomeOf(c.Unfinished, 8) + ".", Style: Open})
}

func keptChanges(f *result.Fix) []result.Change {
	return filter(f.Changes, func(c result.Change) bool { return c.Kept })
}

// FixAnswer says what a patch gains, and what it costs.
func FixAnswer(f *result.Fix) Answer {
	kept := keptChanges(f)
	switch {
	case len(kept) == 0 && f.Incomplete:
		return Answer{Open, "No patch", "It was cut short before any change was verified."}
	case len(f.Changes) == 0:
		return Answer{Neutral, "No patch", "No finding has a rewrite."}
	case len(kept) == 0:
		return Answer{Open, "No patch", "Of " + result.Count(len(f.Changes), "change") + " tried, none was kept."}
	}
	text := fmt.Sprintf("The patch has %s, of %d tried.", result.Count(len(kept), "change"), len(f.Changes))
	if worst := leadingRow(f.Rows); worst.Verdict == result.Worse {
		text += " It also has a cost: " + worst.Sentence() + "."
	}
	for _, c := range kept[len(kept)-1].Checks {
		if c.Status == result.Skipped {
			text += " The " + string(c.Name) + " check was skipped."
		}
	}
	if kinds := allowedKinds(kept); len(kinds) > 0 {
		text += " It has differences that were allowed: " + strings.Join(kinds, ", ") + "."
	}
	return Answer{Good, capitalize(largestGain(f.Rows).Sentence()), text}
}

func allowedKinds(changes []result.Change) []string {
	var allowed []result.Counterexample
	for _, c := range changes {
		allowed = append(allowed, filter(allCounterexamples(c.Checks), isAllowed)...)
	}
	return kindsOf(allowed)
}

func largestGain(rows []result.Row) result.Row { return leadingRow(withVerdict(rows, result.Better)) }

func (l *layout) applyCommand(f *result.Fix) string {
	patch := cmp.Or(l.SavedAs, filepath.Join(f.RawData, "fix.patch"))
	if !filepath.IsAbs(patch) && f.GitPatchDir != l.Dir {
		patch = filepath.Join(l.Dir, patch)
	}
	return l.git(f) + " apply " + proc.Quote(patch)
}

// steps shows what each kept change gained.
func (l *layout) steps(kept []result.Change) Group {
	var steps Measurements
	for i, c := range kept {
		gain := largestGain(c.Rows)
		steps = append(steps, l.measurement(fmt.Sprintf("%d. %s at %s, in %s", i+1, c.Cause, position(c.Position), gain.Benchmark), gain))
	}
	return Group{steps, aside("Each step is measured in runs of its own, against the code with the earlier steps in it.")}
}

// changes returns a card for each. Only those that were kept have a number.
func (l *layout) changes(all []result.Change, checkedTogether bool) (cards Group) {
	step := 0
	for i, c := range all {
		card := Card{ID: fmt.Sprint("change-", i+1), Label: "Dropped", Style: verdicts[c.Verdict].Style, Title: position(c.Position), Tag: c.Cause}
		if l.form != Text {
			card.Function = c.Function
		}
		if c.Kept {
			step++
			card.Label, card.Number = "Kept", step
		} else if c.Offered {
			card.Label = "Offered"
		}
		if c.Kept && checkedTogether {
			c.Checks, c.Evidence.Functions = nil, nil
		}
		reason, notChecked := reasons(c.Judgement)
		showsFunctions := c.Kept || c.Verdict == result.Unverified && l.form != Comment
		showsGain := c.Upgrade != nil && !c.Kept && len(c.Rows) > 0
		card.Blocks = group(
			prose(sentence(c.Description)), Paragraph{Label: string(c.Verdict), Text: reason}, notChecked, l.changeChecks(c),
			when(showsFunctions, l.editedFunctions(c.Judgement)), allowHint(c.Checks),
			l.only(Page, fold("Its diff", Code{Text: c.Diff, Language: Diff}), fold("Its measurements", l.measurements(withoutRepeats(c.Rows)))),
			when(c.Offered, l.only(Text, prose("--json and --html have its diff. With --require, such as --require time=2%, it is kept."))),
			when(showsGain, l.only(Text, Heading("What it would gain:"), l.measurements(c.Rows), ignoreHint(c.Checks))))
		cards = append(cards, card)
	}
	return cards
}

// changeChecks shows the checks that explain why a change was kept or dropped. A page has the others too.
func (l *layout) changeChecks(c result.Change) Group {
	hasRun := func(check result.Check) bool {
		return check.Name != result.CheckBuild && check.Status != result.Skipped
	}
	switch {
	case l.form == Comment: // which must have room for the patch
		kinds := kindsOf(allCounterexamples(c.Checks))
		return group(when(c.Kept, l.checks(c.Checks)), when(!c.Kept && len(kinds) > 0, Paragraph{Label: "Kinds of difference", Text: strings.Join(kinds, ", ")}))
	case l.form == Text:
		return l.checks(filter(c.Checks, func(check result.Check) bool { return c.Kept || len(l.evidence(check)) > 0 }))
	case c.Verdict == result.Differs || c.Verdict == result.Broken:
		return l.checks(c.Checks)
	}
	return when(slices.ContainsFunc(c.Checks, hasRun), fold("Its checks", l.checks(c.Checks)))
}

func settings(all []result.Setting) Group {
	t := Table{Align: "llll", Head: []string{"setting", "CPU", "peak memory", ""}}
	var advice Group
	for _, s := range all {
		cpu, memory := "", "not known"
		for _, r := range s.Rows {
			switch r.Unit {
			case result.UnitCPU:
				cpu = r.Movement()
			case result.UnitPeak:
				memory = bytesText(r.Old) + " -> " + bytesText(r.New)
				if s.MemorySpent > int64(r.New-r.Old) {
					memory += ", later " + bytesText(int64(r.Old)+s.MemorySpent)
				}
			}
		}
		row := t.Add(s.Name, cpu, memory, string(s.Verdict))
		row[3].Style = verdicts[s.Verdict].Style
		saving := "It saves " + percent(max(0, s.CPUSaved)) + " of the CPU"
		if s.MemorySpent > 0 {
			saving += " for " + bytesText(s.MemorySpent) + " more memory"
		}
		advice = append(advice,
			when(s.Verdict == result.Verified, Paragraph{Label: s.Name, Text: saving + ". " + s.How}),
			when(s.Verdict == result.Broken, Paragraph{s.Name, s.Reason, Bad}))
	}
	return when(len(all) > 0, Heading("Settings, each measured on top of any patch, and not part of it:"), t, advice)
}
