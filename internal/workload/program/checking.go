package program

import (
	"context"
	"errors"
	"io"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// ObserveWith launches a version, has ask get its answers, and follows its files.
func (m *Main) ObserveWith(ctx context.Context, version edit.Snapshot, env []string, stdout, stderr io.Writer, ask func(*Instance) ([]workload.Answer, error)) (o workload.Observation, err error) {
	watch, err := m.newFileWatch()
	if err != nil {
		return o, err
	}
	i, err := m.LaunchVersion(ctx, gotool.Build{Snapshot: version}, func(cmd *proc.Command) {
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), stdout, stderr
		watch.attach(cmd)
	})
	if err != nil {
		return o, err
	}
	o.Answers, err = ask(i)
	err = i.Explain(err)
	i.Close()
	o.Files = watch.finish()
	return o, err
}

// RaceWith launches a version under the race detector, and has work keep it busy.
func (m *Main) RaceWith(ctx context.Context, version edit.Snapshot, reports *workload.RaceReader, work func(*Instance) error) error {
	i, err := m.LaunchVersion(ctx, gotool.Build{Snapshot: version, Race: true}, func(cmd *proc.Command) {
		DiscardOutput(cmd)
		cmd.Env, cmd.Watch = append(cmd.Env, workload.RaceOptions), func(line string) bool { reports.Read(line); return false }
	})
	if err != nil {
		return err
	}
	err = i.Explain(work(i))
	outcome := i.Close()
	if failure, ok := errors.AsType[*workload.Failure](err); ok {
		outcome.TimedOut = failure.Kind == workload.Hung
		if len(reports.Races) == 0 && !outcome.TimedOut {
			return workload.RaceUnavailable("under the race detector, " + m.Benchmark.Label + " " + failure.Detail)
		}
	} else if err != nil {
		return err
	}
	return reports.Conclusive(m.Benchmark.Package, outcome)
}
