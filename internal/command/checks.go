package command

import (
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// CheckOptions are the choices of the commands that check a change.
type CheckOptions struct {
	Tests       bench.Pattern
	TestTimeout time.Duration
	Ignore      []string // fields in which a program or a service may answer differently

	// These steer the differential check, as the fields of check.Checker say.
	Allow  []result.DifferenceKind
	Corpus []string // files and folders
	Effort time.Duration
	Seed   uint64
}

// ReadCorpus returns the inputs that the options name. A command calls it first, so that a mistake costs no time.
func (j *Job) ReadCorpus(options CheckOptions) ([]corpus.Input, error) {
	var paths []string
	for _, name := range options.Corpus {
		if name == "" || name == "-" {
			return nil, fmt.Errorf("--corpus needs the name of a file or a folder, and not %q", name)
		}
		paths = append(paths, j.Workspace.Path(name))
	}
	inputs, err := corpus.Read(paths)
	if err != nil {
		return nil, fmt.Errorf("--corpus: %w", err)
	}
	return inputs, nil
}

// NewChecker returns the checks of changes to a baseline. The inputs are from ReadCorpus.
func (j *Job) NewChecker(baseline edit.Snapshot, target Target, options CheckOptions, inputs []corpus.Input) *check.Checker {
	return &check.Checker{
		Project: j.Project, Workload: j.Workload, Baseline: baseline, Tests: options.Tests.Text, Short: target.Bench.Short,
		Timeout: options.TestTimeout, EdgeCases: rules.EdgeCases(), Ignore: options.Ignore,
		Allow: options.Allow, Corpus: inputs, Effort: options.Effort, Seed: options.Seed, CanConfine: proc.CanConfine() == nil,
	}
}
