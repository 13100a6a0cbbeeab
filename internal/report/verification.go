package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

func (l *layout) verification(v *result.Verification) {
	reason, notChecked := reasons(v.Judgement)
	l.Answer = verdicts[v.Verdict]
	l.addToAnswer(sentence(reason))
	l.addToAnswer(cmp.Or(sides(v.Base), "Old is the working tree, and new is the same with the patch."))
	l.summarize(l.only(Text, Paragraph{Text: string(v.Verdict) + ": " + reason, Style: l.Answer.Style}), notChecked)

	l.section("cost", "Cost", l.only(Text, l.measurements(v.Rows)), l.only(^Text, l.measurements(withoutRepeats(v.Rows))), l.only(Page, l.movedLines(v.Moved)))
	l.section("checks", "Checks", l.checks(v.Checks), l.editedFunctions(v.Judgement), l.only(Text, testToPaste(v.Checks), ignoreHint(v.Checks)), allowHint(v.Checks))
	if l.form == Page && slices.Contains([]result.Verdict{result.Broken, result.Differs, result.Unverified}, v.Verdict) {
		slices.Reverse(l.Sections) // the checks are the answer
	}
	l.section("change", "The change", when(l.form == Text && len(v.Files) > 0, Paragraph{Label: "Changed", Text: result.SomeOf(v.Files, 5)}), l.only(Page, Code{Text: v.Diff, Language: Diff}))
	l.profiles(v.Rows)
	l.nextAfterVerify(v)
}

func (l *layout) nextAfterVerify(v *result.Verification) {
	var change []string
	if l.Patch != "" {
		change = []string{"--patch " + proc.Quote(l.Patch)}
	} else if v.Base != "" { // or it was cut short before that was known
		change = []string{"--base " + shortCommit(v.Base)}
	}
	switch {
	case v.Verdict == result.Unverified && v.Incomplete:
		l.next("To let it finish", l.rerun("verify", change...))
	case v.Verdict == result.Unverified:
		l.nextAfterUnverified(v.Judgement, change)
	case v.Verdict == result.Verified && l.Patch != "" && l.Patch != "-":
		l.next("To apply it", "git apply "+proc.Quote(l.Patch))
	case v.Verdict == result.NoGain || v.Verdict == result.Slower:
		l.next("To see where the time goes", l.rerun("diagnose"))
	case len(statements(v.Checks)) > 0:
		l.next("To see which changed lines ran", "hotline view coverage")
	case v.Verdict != result.Verified:
		l.next("Once it is fixed", l.rerun("verify", change...))
	}
}

// nextAfterUnverified suggests what could settle the verdict. More time helps only if the timing is all that is in doubt.
func (l *layout) nextAfterUnverified(j result.Judgement, change []string) {
	coverage := filter(j.Checks, func(c result.Check) bool { return c.Name == result.CheckCoverage && c.Status != result.Passed })
	switch {
	case slices.ContainsFunc(statements(coverage), func(s result.Statement) bool { return !s.Ran }):
		l.next("To see which changed lines did not run", "hotline view coverage")
	case len(j.Evidence.NotChecked) > 0 || len(coverage) > 0:
		l.next("Once the rest can be checked", l.rerun("verify", change...))
	case len(withVerdict(j.Rows, result.Unsure)) > 0:
		l.next("To measure for longer", l.rerun("verify", slices.Insert(change, 0, "--time "+longer(l.Time, 2*time.Minute))...))
	case len(j.Rows) == 0:
		l.next("Once a benchmark runs the change", l.rerun("verify", change...))
	}
}
