package program

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/rt/agent"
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

// A fileWatch follows the files of one run.
type fileWatch struct {
	project *gotool.Project
	logDir  string
	dir     string
	args    []string
	start   time.Time // by the file system's clock, which lags behind the process's
}

func (m *Main) newFileWatch() (*fileWatch, error) {
	dir, err := m.Project.TempDir("files")
	return &fileWatch{project: m.Project, logDir: dir}, err
}

// attach is for just before the process starts, when a copy of its files has been made.
func (w *fileWatch) attach(cmd *proc.Command) {
	w.dir, w.args = cmd.Dir, cmd.Args
	marker := filepath.Join(w.logDir, "start")
	_ = os.WriteFile(marker, nil, 0o600) // without it, finish takes the files for unknown
	if info, err := os.Stat(marker); err == nil {
		w.start = info.ModTime()
	}
	cmd.Env = append(cmd.Env, agent.FileLogVariable+"="+filepath.Join(w.logDir, "log"))
}

// finish is for when the process has ended.
func (w *fileWatch) finish() workload.Files {
	defer os.RemoveAll(w.logDir)
	text, err := os.ReadFile(filepath.Join(w.logDir, "log"))
	log := gotool.ParseFileLog(text, w.dir)
	files := workload.Files{Known: err == nil && !w.start.IsZero()}
	for _, path := range log.Opened {
		files.Opened = append(files.Opened, w.project.Original(path))
	}
	// The log lacks what C code and other processes write. An argument is likely to name that.
	candidates := slices.Concat(log.Opened, log.Statted)
	for _, arg := range w.args {
		path := pathIn(arg)
		if !filepath.IsAbs(path) {
			path = filepath.Join(w.dir, path)
		}
		if !edit.Within(path, w.dir) {
			candidates = append(candidates, filesAt(path)...)
		}
	}
	slices.Sort(candidates)
	files.Written = slices.DeleteFunc(slices.Compact(candidates), func(path string) bool { return !w.wasWritten(path) })
	return files
}

func (w *fileWatch) wasWritten(path string) bool {
	if slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(dir string) bool { return edit.Within(dir, path) }) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !info.ModTime().Before(w.start) && !w.project.HasBuilt(w.project.Original(path))
}

// filesAt returns a file, or the first few thousand in a directory.
func filesAt(path string) (files []string) {
	const most = 10_000
	_ = filepath.WalkDir(path, func(file string, _ fs.DirEntry, _ error) error { // an argument need not be a path
		if files = append(files, file); len(files) == most {
			return fs.SkipAll
		}
		return nil
	})
	return files
}
