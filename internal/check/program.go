package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/replies"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/source"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
)

func (c *Checker) programStep() Step {
	if c.Program.IsService() {
		return Step{result.CheckResponses, c.program}
	}
	return Step{result.CheckOutput, c.program}
}

// program fails if a program prints, or a service answers, other than it did. What
// varies between runs of the baseline is masked. Those runs come before and after
// that of the change, so that they also differ wherever the clock shows.
func (c *Checker) program(ctx context.Context, change *Change) (result.Check, error) {
	const mostBaselines = 4
	observe := func(tree edit.Tree) ([]workload.Answer, error) {
		return c.Runner.Observe(ctx, gotool.Build{Tree: tree}, c.Program)
	}
	old, err := observe(change.From)
	if err != nil {
		return result.Check{}, err
	}
	new, err := observe(change.To)
	if failure, ok := errors.AsType[*workload.Failure](err); ok {
		return failed(failure.Benchmark+" "+failure.Detail, failure.Output), nil
	} else if err != nil {
		return result.Check{}, err
	}
	comparer := &replies.Comparer{Ignore: c.Ignore}
	for baselines := 1; ; baselines++ {
		comparer.Forget()
		for i := range min(len(old), len(new)) {
			comparer.Compare(c.subject(old[i].Request), old[i].Reply, new[i].Reply)
		}
		if len(comparer.Differences()) == 0 || baselines == mostBaselines {
			break
		}
		again, err := observe(change.From)
		if err != nil {
			return result.Check{}, err
		}
		for i := range min(len(old), len(again)) {
			comparer.Learn(old[i].Reply, again[i].Reply)
		}
	}
	check := c.judgeAnswers(comparer, len(old))
	change.answersAgree = check.Status == result.Passed
	return check, nil
}

func (c *Checker) subject(request string) replies.Subject {
	if !c.Program.IsService() {
		return nil
	}
	return func(e *result.DifferenceExample) {
		all := c.Program.Program.Load.Requests
		e.Request, e.Old, e.New = request, traffic.Scrub(e.Old, all), traffic.Scrub(e.New, all)
	}
}

func (c *Checker) judgeAnswers(comparer *replies.Comparer, answers int) result.Check {
	const mostDifferences = 20
	what, content := "the same output and exit status", "stdout"
	if c.Program.IsService() {
		what, content = fmt.Sprintf("the same responses to %s, sent in order", result.Count(answers, "request")), "body"
	}
	if found := comparer.Differences(); len(found) > 0 {
		var fields []string
		for _, d := range found {
			fields = append(fields, d.Field)
		}
		check := failed("the "+string(c.programStep().Name)+" differ in "+list(fields), "")
		if !c.Program.IsService() {
			check.Detail = "the output differs in " + list(fields)
		}
		check.Differences = found[:min(len(found), mostDifferences)]
		return check
	}
	parts := []string{what}
	if noise := comparer.Noise(); len(noise) > 0 {
		parts = append(parts, "masked, as they vary without the change too: "+list(noise))
	}
	if ignored := comparer.Ignored(); len(ignored) > 0 {
		parts = append(parts, "different, as --ignore allows: "+list(ignored))
	}
	if comparer.IsBlind(content) {
		return skipped(strings.Join(slices.Insert(parts[1:], 0, "the "+content+" could not be compared"), "; "))
	}
	return passed(strings.Join(parts, "; "))
}

// probeProgram returns the probes that a run of the program reaches.
func (c *Checker) probeProgram(ctx context.Context, tree edit.Tree, p *probed) (map[int]bool, error) {
	if _, err := c.Runner.Observe(ctx, gotool.Build{Tree: tree.With(p.files)}, c.Program); err != nil && !errors.As(err, new(*workload.Failure)) {
		return nil, err
	}
	return source.TakeProbeLog(p.log)
}

// raceProgram returns the races in the program, which runs the changed code as tests may not.
func (c *Checker) raceProgram(ctx context.Context, tree edit.Tree) ([]workload.Race, error) {
	reports := &workload.RaceReader{Project: c.Project}
	err := c.Runner.RunForRaces(ctx, tree, c.Program, 0, reports)
	if isComplaint(err) {
		err = workload.RaceUnavailable("the program does not build with -race: " + firstLine(err.Error()))
	}
	return reports.Races, err
}
