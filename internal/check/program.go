package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
		change.hangs = failure.Kind == workload.Hung
		return failed(failure.Benchmark+" "+failure.Detail, failure.Output), nil
	} else if err != nil {
		return result.Check{}, err
	}
	comparers := c.comparersFor(old)
	for baselines := 1; ; baselines++ {
		for _, comparer := range comparers {
			comparer.Forget()
		}
		for i := range min(len(old), len(new)) {
			comparers[i].Compare(c.subject(old[i].Request), old[i].Reply, new[i].Reply)
		}
		if len(differencesOf(comparers)) == 0 || baselines == mostBaselines {
			break
		}
		again, err := observe(change.From)
		if err != nil {
			return result.Check{}, err
		}
		for i := range min(len(old), len(again)) {
			comparers[i].Learn(old[i].Reply, again[i].Reply)
		}
	}
	check := c.judgeAnswers(comparers, old)
	change.answersAgree, change.answersDiffer = check.Status == result.Passed, check.Status == result.Failed
	return check, nil
}

// comparersFor returns a comparer for each answer. Those of one route share it: a
// field that varies in one route must not be masked in another.
func (c *Checker) comparersFor(answers []workload.Answer) (comparers []*replies.Comparer) {
	var routes replies.Routes
	byRoute := make(map[string]*replies.Comparer)
	for _, a := range answers {
		route := ""
		if c.Program.IsService() {
			route = routes.Of(a.Request, false)
		}
		byRoute[route] = cmp.Or(byRoute[route], &replies.Comparer{Ignore: c.Ignore})
		comparers = append(comparers, byRoute[route])
	}
	return comparers
}

// collect joins a list of each distinct comparer.
func collect[T string | result.Difference](comparers []*replies.Comparer, list func(*replies.Comparer) []T) (all []T) {
	seen := make(map[*replies.Comparer]bool)
	for _, comparer := range comparers {
		if !seen[comparer] {
			all, seen[comparer] = append(all, list(comparer)...), true
		}
	}
	return all
}

// differencesOf returns one difference for each field.
func differencesOf(comparers []*replies.Comparer) (merged []result.Difference) {
	index := make(map[string]int)
	for _, d := range collect(comparers, (*replies.Comparer).Differences) {
		if i, known := index[d.Field]; known {
			merged[i].Count += d.Count
		} else {
			index[d.Field], merged = len(merged), append(merged, d)
		}
	}
	return merged
}

func (c *Checker) subject(request traffic.Request) replies.Subject {
	if !c.Program.IsService() {
		return nil
	}
	return func(e *result.DifferenceExample) {
		all := c.Program.Program.Load.Requests
		e.Request, e.Old, e.New = request.Method+" "+traffic.Redact(request.URL), traffic.Scrub(e.Old, all), traffic.Scrub(e.New, all)
	}
}

func (c *Checker) judgeAnswers(comparers []*replies.Comparer, answers []workload.Answer) result.Check {
	const mostDifferences = 20
	same, differs := "the same output and exit status", "the output differs in "
	if c.Program.IsService() {
		same, differs = fmt.Sprintf("the same responses to %s, sent in order", result.Count(len(answers), "request")), "the responses differ in "
	} else if exit := answers[0].Values["exit"]; exit != "exit status 0" {
		same += ", though both fail with " + exit
	}
	if found := differencesOf(comparers); len(found) > 0 {
		var fields []string
		for _, d := range found {
			fields = append(fields, d.Field)
		}
		check := failed(differs+list(fields), "")
		check.Differences = found[:min(len(found), mostDifferences)]
		return check
	}
	remarks := ""
	remark := func(label string, of func(*replies.Comparer) []string) {
		if fields := slices.Compact(slices.Sorted(slices.Values(collect(comparers, of)))); len(fields) > 0 {
			remarks += "; " + label + list(fields)
		}
	}
	remark("masked, as they vary without the change too: ", (*replies.Comparer).Noise)
	remark("not compared: ", (*replies.Comparer).Excused)
	remark("different, as --ignore allows: ", (*replies.Comparer).Ignored)
	var compared, all int
	for i, a := range answers {
		some, of := comparers[i].Sight(a.Reply)
		compared, all = compared+some, all+of
	}
	switch {
	case all == 0 && !c.Program.IsService():
		return skipped("it prints nothing, and the files that it may write are not compared")
	case replies.SeesTooLittle(compared, all):
		return skipped(fmt.Sprintf("only %d of the %d words and values in it could be compared%s", compared, all, remarks))
	}
	return passed(same + remarks)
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
