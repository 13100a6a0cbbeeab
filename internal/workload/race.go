package workload

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// RaceOptions keeps the detector from sleeping for a second before the process exits.
const RaceOptions = "GORACE=atexit_sleep_ms=0"

// A Race is one report of the race detector.
type Race struct {
	Report string
	// Accesses are the user's innermost lines in the two stacks, where there are any.
	Accesses []Access
}

// An Access is one side of a race.
type Access struct {
	Function, File string
	Line           int
	Writes         bool
}

// A RaceUnavailable says why the race detector could not do its work.
type RaceUnavailable string

func (r RaceUnavailable) Error() string { return string(r) }

// A RaceReader picks the race detector's reports out of a program's output.
type RaceReader struct {
	Project *gotool.Project
	Races   []Race
	lines   []string // of the report that is being read
}

// CanDetectRaces returns a RaceUnavailable if the toolchain has no race detector.
func (r *Runner) CanDetectRaces() error {
	if r.Project.Env.CGOEnabled != "1" && r.Project.Env.GOOS != "darwin" {
		return RaceUnavailable("the race detector needs cgo and a C compiler")
	}
	return nil
}

// RunForRaces runs n iterations of b under the race detector.
func (r *Runner) RunForRaces(ctx context.Context, tree edit.Snapshot, b *Benchmark, n int, reports *RaceReader) error {
	if b.Program != nil {
		return r.raceProgram(ctx, gotool.Build{Snapshot: tree, Race: true}, b, reports)
	}
	// Several threads make a parallel benchmark's goroutines meet.
	const leastProcs = 4
	parallel := *b
	parallel.Procs = max(parallel.Procs, leastProcs)
	cmd, err := r.Command(ctx, gotool.Build{Snapshot: tree, Race: true}, &parallel, n)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, RaceOptions)
	cmd.Watch = func(line string) bool { reports.Read(line); return false }
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return err
	}
	return reports.Conclusive(b.Package, outcome)
}

// Conclusive returns a RaceUnavailable if a run's lack of reports shows nothing.
func (r *RaceReader) Conclusive(pkg *gotool.Package, outcome proc.Outcome) error {
	switch {
	case len(r.Races) > 0:
	case outcome.TimedOut:
		return RaceUnavailable(fmt.Sprintf("%s does not finish in time under the race detector", pkg.ImportPath))
	case !outcome.OK() && strings.Contains(outcome.Output, "ThreadSanitizer"):
		first, _, _ := strings.Cut(strings.TrimSpace(outcome.Output), "\n")
		return RaceUnavailable("the race detector does not work here: " + first)
	}
	return nil
}

// Read takes in a line of output.
func (r *RaceReader) Read(line string) {
	const maxRaces = 100
	switch {
	case strings.HasSuffix(line, "WARNING: DATA RACE") && len(r.Races) < maxRaces:
		r.lines = []string{"WARNING: DATA RACE"}
	case r.lines == nil:
	case strings.HasPrefix(line, "=================="):
		r.Races, r.lines = append(r.Races, r.parse(r.Project.Original(strings.Join(r.lines, "\n")))), nil
	default:
		r.lines = append(r.lines, line)
	}
}

var (
	raceFrame = regexp.MustCompile(`(?m)^  (\S.*)\(\)\n\s+(.+):(\d+)(?: \+0x\w+)?$`)
	raceWrite = regexp.MustCompile(`(?im)^(previous )?(atomic )?write at `)
)

func (r *RaceReader) parse(report string) Race {
	var found Race
	stacks := strings.SplitN(report, "\n\n", 3)
	stacks = stacks[:min(2, len(stacks))]
	for _, stack := range stacks {
		for _, m := range raceFrame.FindAllStringSubmatch(stack, -1) {
			if pkg := r.Project.PackageOf(m[2]); pkg == nil && edit.Within(r.Project.Root, m[2]) || pkg != nil && r.Project.Owns(pkg) {
				line, _ := strconv.Atoi(m[3])
				found.Accesses = append(found.Accesses, Access{m[1], m[2], line, raceWrite.MatchString(stack)})
				break
			}
		}
	}
	found.Report = strings.ReplaceAll(strings.Join(stacks, "\n\n"), filepath.ToSlash(r.Project.Root)+"/", "")
	return found
}
