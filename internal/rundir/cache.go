package rundir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	keptRuns = 20
	// A folder that was made or used this recently may belong to a command that is still going.
	youngRun = 6 * time.Hour
	// A run with proposals may hold the only copy of a coding agent's work.
	commitsKept = 30 * 24 * time.Hour
	// heldName is the file whose time says when a run was last an input.
	heldName = ".held"
)

func runsInCache() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "hotline", "runs"), err
}

func createInCache() (string, error) {
	runs, err := runsInCache()
	if err != nil || os.MkdirAll(runs, dirMode) != nil {
		// Containers often have no home; that is no reason to stop.
		return os.MkdirTemp("", "hotline-run-")
	}
	prune(runs, time.Now())
	return os.MkdirTemp(runs, time.Now().UTC().Format("20060102-150405-"))
}

// Hold keeps the runs in the cache that hold any of the paths from being pruned
// for some hours, by this process or another. Other paths are passed over. All must be absolute.
func Hold(paths ...string) {
	runs, err := runsInCache()
	if err == nil {
		runs, err = filepath.EvalSymlinks(runs)
	}
	if err != nil {
		return
	}
	for _, path := range paths {
		path, _ = filepath.EvalSymlinks(path)
		if below, ok := strings.CutPrefix(path, runs+string(filepath.Separator)); ok {
			run, _, _ := strings.Cut(below, string(filepath.Separator))
			_ = os.WriteFile(filepath.Join(runs, run, heldName), []byte("\n"), fileMode) // what cannot be written cannot be pruned either
		}
	}
}

// prune removes the oldest runs, so that with the next one keptRuns remain, besides any that are in use.
func prune(runs string, now time.Time) {
	entries, _ := os.ReadDir(runs) // sorted by name, and so by time
	for _, entry := range entries[:max(0, len(entries)-keptRuns+1)] {
		path := filepath.Join(runs, entry.Name())
		if held, err := os.Stat(filepath.Join(path, heldName)); err == nil && now.Sub(held.ModTime()) < youngRun {
			continue
		}
		m, err := ReadManifest(path)
		finished := slices.ContainsFunc(m.Files, func(f File) bool { return f.Kind == KindResult })
		if now.Sub(m.Started) < commitsKept && slices.ContainsFunc(m.Files, func(f File) bool { return f.Kind == KindProposal }) {
			continue
		}
		if err == nil && (finished || now.Sub(m.Started) > youngRun) {
			os.RemoveAll(path)
		}
	}
}
