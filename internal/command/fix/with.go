package fix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// canDelegate reports whether a finding may go to the user's program. It gets
// each function once, with that function's hottest finding.
func (im *improver) canDelegate(f *analysis.Ranked) bool {
	return im.options.With != "" && len(f.Samples) > 0 && len(im.delegated) < im.options.WithFindings && !im.delegated[functionOf(f)] &&
		f.Untouchable() == nil && im.Project.ReadOnly(im.Project.PackageOf(f.File)) == ""
}

// delegate asks the user's program for edits until some are verified, telling
// it each time why the last were not.
func (im *improver) delegate(ctx context.Context, first *attempt, f *analysis.Ranked) (kept bool, err error) {
	im.delegated[functionOf(f)] = true
	task := result.Task{Schema: result.Schema, Finding: im.Describe(im.snapshot, f, im.profiles), Tries: im.options.WithTries}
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
	dir, err := im.Project.TempDir("with")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := edit.Copy(im.Project.Root, dir, im.snapshot); err != nil {
		return nil, fmt.Errorf("cannot copy the module for --with: %w", err)
	}
	input, err := json.Marshal(task)
	if err != nil {
		return nil, err
	}
	cmd := proc.Shell(im.options.With, im.Workspace.Dir())
	cmd.Dir, cmd.Stdin, cmd.Timeout = dir, bytes.NewReader(append(input, '\n')), im.options.WithTimeout
	outcome, err := proc.Run(ctx, cmd)
	const notExecutable, notFound = 126, 127
	output := strings.TrimSpace(outcome.Output[max(0, len(outcome.Output)-1000):])
	switch {
	case err != nil:
		return nil, err
	case outcome.ExitCode == notExecutable || outcome.ExitCode == notFound:
		return nil, fmt.Errorf("the --with command cannot be run: %s\nit runs in a copy of the module, so name other files by their absolute paths", output)
	case outcome.TimedOut:
		return nil, proposalError(fmt.Sprintf("did not finish in %v.", im.options.WithTimeout))
	case !outcome.OK():
		return nil, proposalError("ended with " + outcome.Status + ".\n" + output)
	}
	return im.editsIn(dir)
}

// editsIn returns how the source files in dir differ from the current version.
func (im *improver) editsIn(dir string) (edit.Tree, error) {
	found := make(edit.Tree)
	for _, path := range im.snapshot.Sources() {
		if edit.Within(im.Project.Root, path) && !strings.Contains("/"+im.Project.Relative(path), "/.") {
			found[path] = nil // unless it is still there
		}
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && path != dir && strings.HasPrefix(entry.Name(), ".") {
			return cmp.Or(err, fs.SkipDir)
		}
		real := filepath.Join(im.Project.Root, edit.Relative(dir, path))
		if _, isInput := found[real]; !entry.IsDir() && (isInput || gotool.IsSource(real)) {
			found[real], err = edit.ReadDisk(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	changes, err := edit.Changes(im.snapshot, im.snapshot.With(found))
	files := make(edit.Tree)
	for _, c := range changes {
		if gotool.IsTest(c.Path) {
			im.Warn("The --with command's edits to tests and benchmarks were left out: a change is judged by the existing ones.")
		} else if why := im.offLimits(c); why != "" {
			return nil, proposalError(fmt.Sprintf("edited %s, but %s.", im.Project.Relative(c.Path), why))
		} else {
			files[c.Path] = c.After
		}
	}
	if err == nil && len(files) == 0 {
		err = proposalError("made no edit.")
	}
	return files, err
}

func (im *improver) offLimits(c edit.Change) string {
	if slices.Contains(strings.Split(im.Project.Relative(c.Path), "/"), "vendor") {
		return "the file is vendored"
	}
	file, err := source.Parse(c.Path, c.Before)
	switch {
	case err != nil: // it is new, or not Go
	case file.Generated():
		return source.ErrGenerated.Error()
	case slices.ContainsFunc(edit.Compare(c.Before, c.After), func(h edit.Hunk) bool {
		return slices.ContainsFunc(file.Protected(), func(lines edit.Span) bool { return h.Old.Start < lines.End && lines.Start < h.Old.End })
	}):
		return source.ErrProtected.Error()
	}
	return ""
}
