package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// answersEvidence is that of the output check, and of responses.
type answersEvidence struct {
	result.Check
	// objects means that the new version answers differently or hangs, so that other runs of it are of no use.
	objects, hangs bool
}

func (e answersEvidence) agree() bool { return e.Status == result.Passed }

func (c *Checker) answersCheck() string {
	if c.isService() {
		return string(result.CheckResponses)
	}
	return string(result.CheckOutput)
}

// A programRun is what a version answered, and the files that it wrote.
type programRun struct {
	workload.Observation
	written replies.Reply
}

// program fails if a program prints, a service answers, or either writes to files, other than it did.
// What varies between runs of the baseline is masked. Those runs come before and after
// that of the change, so that they also differ wherever the clock shows.
func (c *Checker) program(ctx context.Context, change *Built, _ Earlier) (answersEvidence, error) {
	const mostBaselines = 4
	outputs := c.newOutputReader()
	observe := func(tree edit.Snapshot, repeats bool) (run programRun, err error) {
		if run.Observation, err = c.observer().Observe(ctx, tree); err == nil {
			run.written, err = outputs.read(run.Files, repeats)
		}
		return run, err
	}
	first, err := observe(change.From, false)
	old := first
	if err == nil && len(first.Files.Written) > 0 { // a second run tells the files that it replaces from those that it adds to
		old, err = observe(change.From, true)
	}
	if err != nil {
		return answersEvidence{}, err
	}
	new, err := observe(change.To, false)
	if err == nil && slices.ContainsFunc(fieldsOf(new.written), func(field string) bool { return outputs.appended[field] }) {
		new, err = observe(change.To, false) // it may be in a copy, whose files had not been read yet
	}
	if failure, ok := errors.AsType[*workload.Failure](err); ok {
		hangs := failure.Kind == workload.Hung
		return answersEvidence{Check: failed(failure.Benchmark+" "+failure.Detail, failure.Output), objects: hangs, hangs: hangs}, nil
	} else if err != nil {
		return answersEvidence{}, err
	}
	if !slices.Equal(fieldsOf(first.written), fieldsOf(old.written)) {
		// Files that get a new name in each run cannot be paired. They are a gap, not a difference.
		keepFields(old.written, fieldsOf(first.written))
		keepFields(new.written, fieldsOf(old.written))
	}
	files := &replies.Comparer{Ignore: c.Ignore}
	comparers := append(c.comparersFor(old.Answers), files)
	for baselines := 1; ; baselines++ {
		for _, comparer := range comparers {
			comparer.Forget()
		}
		for i := range min(len(old.Answers), len(new.Answers)) {
			comparers[i].Compare(c.subject(old.Answers[i].Request), old.Answers[i].Reply, new.Answers[i].Reply)
		}
		files.Compare(c.fileSubject(), old.written, new.written)
		if len(differencesOf(comparers)) == 0 || baselines == mostBaselines {
			break
		}
		again, err := observe(change.From, false)
		if err != nil {
			return answersEvidence{}, err
		}
		for i := range min(len(old.Answers), len(again.Answers)) {
			comparers[i].Learn(old.Answers[i].Reply, again.Answers[i].Reply)
		}
		files.Learn(old.written, again.written)
	}
	check := c.judgeAnswers(comparers, old)
	unseen := unseenFiles(files, first.written, old.written)
	if !old.Files.Known {
		check.NotChecked = append(check.NotChecked, "this toolchain gives no way to tell which files the program writes, so they were not compared; use a newer hotline")
	} else if len(unseen) > 0 && check.Status != result.Failed {
		check.NotChecked = append(check.NotChecked, fmt.Sprintf(
			"%s cannot be compared, as the old code does not write it alike in each run; make it do so or, if it is of no matter, pass --ignore '%s'", list(unseen), unseen[0]))
	}
	return answersEvidence{Check: check, objects: check.Status == result.Failed}, nil
}

// fileSubject keeps the credentials that a service may log out of a report.
func (c *Checker) fileSubject() replies.Subject {
	if !c.isService() {
		return nil
	}
	return func(e *result.DifferenceExample) {
		all := c.observer().Subject().Requests
		e.Old, e.New = traffic.Scrub(e.Old, all), traffic.Scrub(e.New, all)
	}
}

// comparersFor returns a comparer for each answer. Those of one route share it: a
// field that varies in one route must not be masked in another.
func (c *Checker) comparersFor(answers []workload.Answer) (comparers []*replies.Comparer) {
	var routes replies.Routes
	byRoute := make(map[string]*replies.Comparer)
	for _, a := range answers {
		route := ""
		if c.isService() {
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
	if !c.isService() {
		return nil
	}
	return func(e *result.DifferenceExample) {
		c.fileSubject()(e)
		e.Request = request.Method + " " + traffic.Redact(request.URL)
	}
}

func (c *Checker) judgeAnswers(comparers []*replies.Comparer, run programRun) result.Check {
	const mostDifferences = 20
	answers := run.Answers
	same, differs := "the same output and exit status", "the output differs in "
	if c.isService() {
		same, differs = fmt.Sprintf("the same responses to %s, sent in order", result.Count(len(answers), "request")), "the responses differ in "
	} else if exit := answers[0].Values["exit"]; exit != "exit status 0" {
		same += ", though both fail with " + exit
	}
	if written := len(run.written.Texts); written > 0 {
		same += "; the same " + result.Count(written, "file") + " written"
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
	compared, all := comparers[len(answers)].Sight(run.written)
	for i, a := range answers {
		some, of := comparers[i].Sight(a.Reply)
		compared, all = compared+some, all+of
	}
	switch {
	case all == 0 && !c.isService():
		return skipped("it prints nothing, and writes no file")
	case replies.SeesTooLittle(compared, all):
		return skipped(fmt.Sprintf("only %d of the %d words and values in it could be compared%s", compared, all, remarks))
	}
	return passed(same + remarks)
}

// probeProgram adds what a run of the program reaches. Its answers say nothing of code that sends data elsewhere.
func (c *Checker) probeProgram(ctx context.Context, change *Built, earlier Earlier, p *probed, r *reach) error {
	run, err := c.observer().Observe(ctx, change.To.With(p.files), p.log.Env())
	if err != nil && !errors.As(err, new(*workload.Failure)) {
		return err
	}
	if r.measured, err = p.log.Take(); err != nil || !latest[answersEvidence](earlier).agree() {
		return err
	}
	r.read(run.Files.Opened)
	for id := range r.measured {
		if fn := p.owners[id]; r.checked[id] {
			continue
		} else if sender := fn.File.Package.SendsOut(fn.Decl); sender != "" && fn.Edited != nil && !change.ByRules {
			r.uncompared = appendNew(r.uncompared, fn.Name+" sends data out through "+sender)
		} else {
			r.checked[id] = true
		}
	}
	return nil
}

// raceProgram returns the races in the program, which runs the changed code as tests may not.
func (c *Checker) raceProgram(ctx context.Context, tree edit.Snapshot) ([]workload.Race, error) {
	reports := &workload.RaceReader{Project: c.Project}
	err := c.Workload.RunForRaces(ctx, tree, c.observer().Subject().Benchmark, reports)
	if isComplaint(err) {
		err = workload.RaceUnavailable("the program does not build with -race: " + gotool.FirstLine(err))
	}
	return reports.Races, err
}
