package judge

import (
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Evidence is all that is known of a change.
type Evidence struct {
	Checks []result.Check
	Rows   []result.Row
	// Gaps say what else was not checked, as a check's NotChecked does.
	Gaps []string
	// OffLimits say why the change was not even built.
	OffLimits []string
	// SkipsWork means that untouched code now runs far less often.
	SkipsWork  bool
	Unfinished Unfinished

	// SkippedChecks means that the change showed no gain, so it was only built and measured.
	SkippedChecks bool
	// SavesNoAllocation means that the change could gain only by allocating less, and does not. It was not timed.
	SavesNoAllocation bool
	// Confirmation holds fresh rows of the whole patch that the change is a part of, if those were taken.
	Confirmation []result.Row
	// IsSetting means that no code changed, and that memory is meant to be spent.
	IsSetting bool
}

// Unfinished is what was left undone when the judge was cut short.
type Unfinished struct {
	What []string
	Why  string // completes "not finished, as"
}

// Decide returns the first verdict that applies, and why. Nothing else gives one. Verified needs
// positive evidence about the whole change: the coverage check has passed, and nothing is left unchecked.
func Decide(e Evidence, goal Goal) result.Judgement {
	j := result.Judgement{Checks: e.Checks, Rows: e.Rows, Evidence: result.Evidence{NotChecked: e.notChecked(), Functions: e.functions()}}
	j.Verdict, j.Reason = e.verdict(goal)
	return j
}

func (e Evidence) verdict(goal Goal) (result.Verdict, string) {
	if verdict, reason := e.fault(); verdict != "" {
		return verdict, reason
	}
	if len(e.OffLimits) > 0 {
		return result.Unverified, "it is off limits, so it was not checked: " + strings.Join(e.OffLimits, "; ")
	}
	if e.IsSetting {
		return weighSetting(e.Rows)
	}
	if e.SavesNoAllocation {
		return result.NoGain, "it saves no allocation, and little else was to be gained there, so it was not timed"
	}
	bySpeed, reason := e.speed(goal)
	gains, isLoss := bySpeed == result.Verified, bySpeed == result.Slower || bySpeed == result.Differs
	doubts := e.doubts()
	switch {
	case len(e.Unfinished.What) > 0 && !(isLoss && e.hasLostTime()):
		return result.Unverified, e.Unfinished.sentence()
	case isLoss, e.SkippedChecks && !gains:
		return bySpeed, reason
	case len(doubts) > 0:
		return result.Unverified, strings.Join(doubts, ". Also, ")
	case !gains:
		return bySpeed, reason
	}
	if whole, why := goal.weigh(e.Confirmation); e.Confirmation != nil && whole != result.Verified {
		return whole, "fresh runs of the whole patch did not confirm the gain: " + why
	}
	for _, kind := range e.allowedKinds() {
		reason += "; an allowed difference of the kind " + string(kind) + " was found"
	}
	for _, c := range e.Checks {
		if c.Status == result.Skipped {
			reason += "; the " + string(c.Name) + " check was skipped"
		}
	}
	if e.SkipsWork {
		reason += "; see the note on untouched code"
	}
	return result.Verified, reason
}

// speed is weigh, without the gains that come from a special case for a benchmark's input.
func (e Evidence) speed(goal Goal) (result.Verdict, string) {
	verdict, reason := goal.weigh(e.Rows)
	rows := slices.Clone(e.Rows)
	for _, c := range e.Checks {
		for _, v := range c.VariedInputs {
			if verdict != result.Verified {
				break
			}
			if !v.SpecialCase && (!goal.NoCaches || v.Ratio < plainGain) {
				reason += "; " + v.Sentence()
				continue
			}
			rows = slices.DeleteFunc(rows, func(r result.Row) bool { return r.Name() == v.BenchmarkName })
			if verdict, reason = goal.weigh(rows); verdict != result.Verified {
				verdict, reason = result.NoGain, "the gain is a special case for the benchmark's input: "+v.Sentence()
				if !v.SpecialCase {
					reason = "the gain needs inputs that repeat, which needs --permit cache: " + v.Sentence()
				}
			}
		}
	}
	return verdict, reason
}

// fault returns the verdict that a failed check brings, or "". A change in behaviour outranks a complaint from vet.
func (e Evidence) fault() (verdict result.Verdict, reason string) {
	for _, c := range e.Checks {
		switch {
		case c.Status != result.Failed || c.Name == result.CheckCoverage:
		case c.Name == result.CheckBuild:
			return result.Broken, c.Detail
		case c.Name == result.CheckVet:
			verdict, reason = result.Broken, c.Detail
		default:
			return result.Differs, c.Detail
		}
	}
	return verdict, reason
}

// notChecked lists what of the change has not been built, run, compared or understood, each with what would settle it.
func (e Evidence) notChecked() (gaps []string) {
	for _, c := range e.Checks {
		gaps = append(gaps, c.NotChecked...)
	}
	if len(e.Unfinished.What) > 0 {
		gaps = append(gaps, e.Unfinished.sentence())
	}
	return append(gaps, e.Gaps...)
}

func (u Unfinished) sentence() string {
	return "not finished, as " + u.Why + ": " + result.SomeOf(u.What, 5) + "; let it run for longer"
}

// hasLostTime reports a loss that no gain, which more runs might show, could make up for.
func (e Evidence) hasLostTime() bool { return find(e.Rows, result.Row.IsTime, result.Worse) != nil }

func (e Evidence) functions() (all []result.FunctionEvidence) {
	for _, c := range e.Checks {
		all = append(all, c.Functions...)
	}
	return all
}

// allowedKinds returns the kinds of the differences that were found and allowed, each once.
func (e Evidence) allowedKinds() (kinds []result.DifferenceKind) {
	for _, c := range e.Checks {
		for _, found := range c.Counterexamples() {
			if found.Allowed && !slices.Contains(kinds, found.Kind) {
				kinds = append(kinds, found.Kind)
			}
		}
	}
	return kinds
}

// doubts returns what stands between the checks and Verified.
func (e Evidence) doubts() []string {
	doubts := e.notChecked()
	i := slices.IndexFunc(e.Checks, func(c result.Check) bool { return c.Name == result.CheckCoverage })
	switch {
	case e.SkippedChecks && len(doubts) > 0:
	case i < 0 && len(doubts) == 0:
		return []string{"its behaviour has not been checked"}
	case i >= 0 && e.Checks[i].Status != result.Passed && len(e.Checks[i].NotChecked) == 0:
		return append(doubts, e.Checks[i].Detail)
	}
	return doubts
}
