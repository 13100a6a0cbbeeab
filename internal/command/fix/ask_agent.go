package fix

// This file gives the costliest functions to a coding agent, one at a time.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/command/fix/agent"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/brief"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// An errand is the agent's work on one function, over several tries.
type errand struct {
	*improver
	task   agent.Task
	round  int
	ranked []*analysis.Ranked // all findings
	asked  *analysis.Ranked   // the first of the function's

	start edit.Snapshot   // what the agent finds in its copy
	tried map[string]bool // the IDs of its edits so far
}

// keepFromAgent stops at the first change that is kept. A function that has given one may be asked about again.
func (im *improver) keepFromAgent(ctx context.Context, round int) (bool, error) {
	const worthAsking = 0.05
	if im.agent == nil || im.agentFailure != nil {
		return false, nil
	}
	explained, err := im.Explain(ctx, im.snapshot, im.profiles, im.options.Causes)
	if err != nil {
		return false, err
	}
	program, err := im.Load(ctx, im.snapshot, im.profiles)
	if err != nil {
		return false, err
	}
	ranked := slices.DeleteFunc(im.Rank(program, im.profiles, im.options.Causes), func(f *analysis.Ranked) bool { return len(f.Samples) == 0 })
	profile := brief.OfProfile(&result.Diagnosis{Benchmarks: analysis.DescribeBenchmarks(im.profiles), Functions: explained.Functions, Findings: explained.Findings}).Text()
	for place, fn := range explained.Functions {
		i := slices.IndexFunc(ranked, func(f *analysis.Ranked) bool {
			return f.Function == fn.Function && im.Project.Relative(f.File) == fn.File
		})
		if i < 0 || place > 0 && fn.Self < worthAsking || !im.mayHandOver(ranked[i]) {
			continue
		}
		e := &errand{improver: im, round: round, ranked: ranked, asked: ranked[i], start: im.snapshot, tried: make(map[string]bool)}
		e.task = agent.Task{Function: fn.Function, Place: fmt.Sprintf("%s:%d", fn.File, fn.Line), Profile: profile, Permitted: im.options.Permit}
		kept, err := e.run(ctx)
		if failure, ok := errors.AsType[agent.Failure](err); ok {
			im.agentFailure = failure
			return false, nil
		} else if kept || err != nil {
			return kept, err
		}
		im.delegated[functionOf(e.asked)] = true
	}
	return false, nil
}

// run asks for edits until one is kept, or the agent has no other.
func (e *errand) run(ctx context.Context) (kept bool, err error) {
	for try := 1; try <= e.options.WithTries; try++ {
		e.Progress.Step(fmt.Sprintf("%s: asking %s, try %d", e.task.Function, e.agent.Name, try))
		edits, answer, err := e.ask(ctx)
		if err != nil {
			return false, err
		}
		id := fmt.Sprint(edits.files.ID(), edits.discarded)
		switch {
		case len(edits.files)+len(edits.discarded) == 0:
			e.Warn(fmt.Sprintf("%s made no edit to %s. It said: %s", e.agent.Name, e.task.Function, cmp.Or(report.Printable(answer.Ending), "nothing")))
			return false, nil
		case e.tried[id]:
			e.Warn(fmt.Sprintf("%s gave a refused edit to %s again, and was asked no more about it.", e.agent.Name, e.task.Function))
			return false, nil
		}
		e.tried[id] = true
		if kept, err := e.judgeEdits(ctx, try, edits, answer); kept || err != nil {
			return kept, err
		}
	}
	return false, nil
}

func (e *errand) ask(ctx context.Context) (edits scratchEdits, answer agent.Answer, err error) {
	e.task.Kept, e.task.Failed = e.history()
	prompt, err := e.task.Prompt()
	if err != nil {
		return edits, answer, err
	}
	edits, err = e.editsOfCopy(e.start, func(dir string) (err error) {
		answer, err = e.agent.Ask(ctx, dir, prompt, e.options.WithTimeout)
		return err
	})
	return edits, answer, err
}

// judgeEdits also prepares the next try. An edit that may only need mending stays in the files for that.
func (e *errand) judgeEdits(ctx context.Context, try int, edits scratchEdits, answer agent.Answer) (kept bool, err error) {
	next := e.snapshot.With(edits.files)
	changes, err := edit.Changes(e.snapshot, next)
	if err != nil {
		return false, err
	}
	breaches, err := e.breaches(ctx, next, changes)
	if err != nil {
		return false, err
	}
	f := e.findingFor(changes)
	a := e.newAttempt(e.snapshot, f, e.round)
	a.key = "" // no rule's attempt is the same
	a.Try, a.Agent = try, e.agent.Name
	a.Description = report.Shorten(report.Printable(cmp.Or(answer.Summary, "speed up "+f.Function)), 100)
	a.Explanation = report.Printable(cmp.Or(answer.Why, f.Summary))
	e.attempts = append(e.attempts, a)
	if len(breaches) > 0 {
		a.Diff, a.Judgement = edit.Patch(e.Project.Root, changes), judge.Decide(judge.Evidence{OffLimits: breaches}, e.options.Goal)
	} else if err := e.try(ctx, a, f, rules.Candidate{Description: a.Description, Files: edits.files}); err != nil {
		return false, err
	}

	isFutile := a.inconclusive || a.Verdict == result.Slower || a.Verdict == result.NoGain
	e.task.Refusal, e.task.Discarded = brief.OfJudgement(a.Judgement).Text(), edits.discarded
	e.task.IsInFiles = len(breaches) == 0 && !isFutile
	e.start = e.snapshot
	if e.task.IsInFiles {
		e.start = next
	}
	return a.Kept, nil
}

// breaches says why an edit is not even built.
func (e *errand) breaches(ctx context.Context, next edit.Snapshot, changes []edit.Change) ([]string, error) {
	if len(changes) == 0 {
		return []string{"it edits only tests or data"}, nil
	}
	if why := e.offLimitsIn(changes); len(why) > 0 {
		return why, nil
	}
	return agent.Breaches(ctx, e.Project, e.snapshot, next, e.options.Permit)
}

// findingFor returns the cost of the function that was asked about or, if the agent has left that alone, of the hottest that it edited.
func (e *errand) findingFor(changes []edit.Change) *analysis.Ranked {
	edited := slices.DeleteFunc(slices.Clone(e.ranked), func(f *analysis.Ranked) bool {
		return !slices.ContainsFunc(changes, func(c edit.Change) bool {
			return c.Path == f.File && slices.ContainsFunc(source.ChangedDeclarations(c.Before, c.After), func(lines edit.Span) bool { return lines.Contains(f.Line) })
		})
	})
	function := functionOf(e.asked)
	if len(edited) > 0 && !slices.Contains(edited, e.asked) {
		function = functionOf(edited[0])
	}
	return e.sumOf(slices.DeleteFunc(slices.Clone(e.ranked), func(f *analysis.Ranked) bool { return functionOf(f) != function }))
}

// history describes the latest attempts, a line each.
func (e *errand) history() (kept, failed []string) {
	const most = 12
	for _, a := range e.attempts[max(0, len(e.attempts)-most):] {
		line := fmt.Sprintf("In %s: %s (%s: %s)", a.Function, a.Description, a.Verdict, report.Shorten(a.Reason, 160))
		if a.Kept {
			kept = append(kept, line)
		} else {
			failed = append(failed, line)
		}
	}
	return kept, failed
}
