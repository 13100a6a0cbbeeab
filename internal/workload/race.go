package workload

import (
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
func CanDetectRaces(env gotool.Env) error {
	if env.CGOEnabled != "1" && env.GOOS != "darwin" {
		return RaceUnavailable("the race detector needs cgo and a C compiler")
	}
	return nil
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
