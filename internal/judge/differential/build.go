package differential

import (
	"context"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// prepare builds the workers while the user's tests run for seeds.
func (s *scope) prepare(ctx context.Context, fail func(error)) (pair *workers.Pair, captured []capture, err error) {
	var tasks errgroup.Group
	tasks.Go(func() (err error) {
		pair, err = s.buildPair(ctx, fail, s.old.Files, s.new.Files)
		return err
	})
	tasks.Go(func() (err error) {
		captured, err = s.captureCalls(ctx)
		return err
	})
	err = tasks.Wait()
	return pair, captured, err
}

// buildPair lays some files over each version.
func (s *scope) buildPair(ctx context.Context, fail func(error), oldFiles, newFiles edit.Tree) (*workers.Pair, error) {
	pair := &workers.Pair{Fail: fail}
	var builds errgroup.Group
	builds.Go(func() (err error) {
		pair.Old, err = s.buildWorker(ctx, s.old, oldFiles, false)
		return err
	})
	builds.Go(func() (err error) {
		pair.New, err = s.buildWorker(ctx, s.new, newFiles, false)
		return err
	})
	return pair, builds.Wait()
}

func (s *scope) buildWorker(ctx context.Context, v *version, files edit.Tree, race bool) (workers.Binary, error) {
	cmd, err := s.buildAlone(ctx, v, s.runtimes.With(files).With(s.harness.Files(s.packages[0], true)), race)
	return workers.Binary{Path: cmd.Path, Dir: cmd.Dir, Temp: s.temp, Confined: cmd.Confined}, err
}

// makeTemp makes the folder for the workers' files. Code that writes files runs several times as many cases if that is in memory.
func (s *scope) makeTemp() (err error) {
	if s.api.Uses.Files {
		if s.temp, err = os.MkdirTemp("/dev/shm", "hotline-"); err == nil {
			proc.RemoveAtExit(s.temp)
			return nil
		}
	}
	s.temp, err = s.Project.TempDir("workers")
	return err
}

// buildAlone builds the host's tests with some files in place of the user's, whose TestMain might do anything.
// The command is confined if that can be done.
func (s *scope) buildAlone(ctx context.Context, v *version, files edit.Tree, race bool) (proc.Command, error) {
	host, tests := v.packageAt(s.packages[0].ImportPath).Listed, make(edit.Tree)
	for _, path := range host.TestSources() {
		tests[path] = nil
	}
	cmd, err := s.Project.ConfinedTestCommand(ctx, gotool.Build{Snapshot: v.snapshot.With(tests.With(files)), Race: race}, host)
	if cmd.LastArgs = nil; !s.Confine {
		cmd.Confined = nil
	}
	return cmd, err
}

// buildRaceWorkerAhead starts a build that a later stage will want, if there is a core to spare, and returns what stops it.
func (s *search) buildRaceWorkerAhead() (stop func()) {
	ctx, cancel := context.WithCancel(proc.InBackground(s.ctx))
	var group sync.WaitGroup
	const searchNeeds = 3 // cores: for two workers, and for hotline
	if runtime.GOMAXPROCS(0) > searchNeeds && s.Diff.SharesState && workload.CanDetectRaces(s.Project.Env) == nil {
		files := s.runtimes.With(s.harness.Files(s.packages[0], true))
		group.Go(func() { _, _ = s.buildAlone(ctx, s.new, files, true) }) // that stage meets any error again
	}
	return func() {
		cancel()
		group.Wait()
	}
}
