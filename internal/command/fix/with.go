package fix

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// canDelegate reports whether a finding may go to the user's program. It gets
// each function once, with that function's hottest finding.
func (im *improver) canDelegate(f *analysis.Ranked) bool {
	return im.options.With != "" && len(f.Samples) > 0 && im.mayHandOver(f)
}

func (im *improver) mayHandOver(f *analysis.Ranked) bool {
	return len(im.delegated) < im.options.WithFindings && !im.delegated[functionOf(f)] && f.Untouchable() == nil && im.Project.ReadOnly(im.Project.PackageOf(f.File)) == ""
}

// delegate asks the user's program for edits until some are verified, telling
// it each time why the last were not.
func (im *improver) delegate(ctx context.Context, first *attempt, f *analysis.Ranked) (kept bool, err error) {
	im.delegated[functionOf(f)] = true
	task := result.Task{Schema: result.Schema, Finding: im.Describe(ctx, im.snapshot, f, im.profiles), Tries: im.options.WithTries}
	tried := make(map[string]bool)
	for task.Try = 1; task.Try <= im.options.WithTries; task.Try++ {
		a := *first
		a.Try, a.key = task.Try, ""
		im.Progress.Step(fmt.Sprintf("%s:%d: asking --with, try %d", a.File, a.Line, a.Try))
		files, err := im.ask(ctx, task)
		if problem, ok := errors.AsType[proposalError](err); ok {
			im.Warn(fmt.Sprintf("For %s:%d, the --with command %s", a.File, a.Line, problem))
			return false, nil
		} else if err != nil {
			return false, err
		}
		if tried[files.ID()] {
			im.Warn(fmt.Sprintf("For %s:%d, the --with command repeated a rejected proposal, and was not asked again.", a.File, a.Line))
			return false, nil
		}
		tried[files.ID()] = true
		im.attempts = append(im.attempts, &a)
		if err := im.try(ctx, &a, f, rules.Candidate{Description: fmt.Sprintf("the edits of the --with command, try %d", a.Try), Files: files}); err != nil || a.Kept {
			return a.Kept, err
		}
		task.Rejected = append(task.Rejected, a.Change)
	}
	return false, nil
}

// A proposalError says why the user's program gave nothing to judge.
type proposalError string

func (e proposalError) Error() string { return string(e) }

// ask runs the user's program in a copy of the module, and returns its edits.
func (im *improver) ask(ctx context.Context, task result.Task) (edit.Tree, error) {
	edits, err := im.editsOfCopy(im.snapshot, func(dir string) error { return im.runWith(ctx, task, dir) })
	if err != nil {
		return nil, err
	}
	files := edits.files
	changes, err := edit.Changes(im.snapshot, im.snapshot.With(files))
	if why := im.offLimitsIn(changes); len(why) > 0 {
		return nil, proposalError("was refused: " + why[0] + ".")
	} else if err == nil && len(files) == 0 {
		err = proposalError("made no edit.")
	}
	return files, err
}

func (im *improver) runWith(ctx context.Context, task result.Task, dir string) error {
	input, err := json.Marshal(task)
	if err != nil {
		return err
	}
	cmd := proc.Shell(im.options.With, im.Workspace.Dir())
	cmd.Dir, cmd.Stdin, cmd.Timeout = dir, bytes.NewReader(append(input, '\n')), im.options.WithTimeout
	outcome, err := proc.Run(ctx, cmd)
	const notExecutable, notFound = 126, 127
	output := strings.TrimSpace(outcome.Output[max(0, len(outcome.Output)-1000):])
	switch {
	case err != nil:
		return err
	case outcome.ExitCode == notExecutable || outcome.ExitCode == notFound:
		return fmt.Errorf("the --with command cannot be run: %s\nit runs in a copy of the module, so name other files by their absolute paths", output)
	case outcome.TimedOut:
		return proposalError(fmt.Sprintf("did not finish in %v.", im.options.WithTimeout))
	case !outcome.OK():
		return proposalError("ended with " + outcome.Status + ".\n" + output)
	}
	return nil
}
