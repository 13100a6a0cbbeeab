// Package analysis turns profiles into what users see. An Analyzer profiles a benchmark into a Profiled, finds the
// source of profiles that were made elsewhere, ranks and describes findings, and keeps profiles for view and for the page.
package analysis

import (
	"context"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An Analyzer works on the profiles of one job.
type Analyzer struct {
	*command.Job
	// Matching is set for profiles that were made elsewhere, once their source has been looked for.
	Matching *imported.Matching
	// CountTime is the most that a benchmark may take for its calls to be counted.
	CountTime time.Duration

	usesFound *uses
}

// A Profiled is a benchmark with its cost charged to lines. Its index among
// the job's profiles is the Workload of its samples.
type Profiled struct {
	*workload.Benchmark // nil for imported profiles
	*workload.Profile
	Files string // the imported ones
	Each  string // what an operation is, if not what its kind says
}

// Imported returns the Profiled of profiles that were made elsewhere.
func Imported(title string, ledger *hotspot.Ledger) *Profiled {
	return &Profiled{Profile: &workload.Profile{Ledger: ledger}, Files: title}
}

// IsImported reports whether the profile was made elsewhere.
func (p *Profiled) IsImported() bool { return p.Benchmark == nil }

// Title returns what a result calls it.
func (p *Profiled) Title() string {
	if p.IsImported() {
		return p.Files
	}
	return p.Label
}

// The time for which one benchmark is profiled, and what its other runs take.
const (
	LongestProfile  = 2 * time.Second
	ShortestProfile = 500 * time.Millisecond
	ProfileOverhead = 500 * time.Millisecond
)

// ProfileLength returns how long to profile a benchmark that may take slot in all.
func ProfileLength(slot, longest time.Duration) time.Duration {
	return max(ShortestProfile, min(longest, slot-ProfileOverhead))
}

// Profile profiles a benchmark in a version of the code. It may return the program's output with an error.
func (a *Analyzer) Profile(ctx context.Context, snapshot edit.Snapshot, b *workload.Benchmark, request workload.ProfileRequest) (*Profiled, error) {
	request.Code, request.LineFor = CodeOf(a.Project, snapshot), a.LineFor
	p, err := a.Workload.Profile(ctx, snapshot, b, request)
	return &Profiled{Benchmark: b, Profile: p}, err
}

// Follow moves the profiles' lines as changes move those of the code. Unless it
// is kept, the cost of a changed line is unknown until the next profile.
func Follow(profiles []*Profiled, changes []edit.Change, keepChanged bool) {
	for _, c := range changes {
		hunks := edit.Compare(c.Before, c.After)
		for i, p := range profiles {
			moved, cost, ledger := *p, *p.Profile, *p.Ledger
			moved.Profile, cost.Ledger, ledger.Spots = &cost, &ledger, nil
			for _, spot := range p.Spots {
				if next, unchanged := spot.Moved(c.Path, hunks.Follow); unchanged || keepChanged {
					ledger.Spots = append(ledger.Spots, next)
				}
			}
			profiles[i] = &moved
		}
	}
}

// Runs reports whether the profile shows any of the lines running.
func (p *Profiled) Runs(file string, lines edit.Span) bool {
	return slices.ContainsFunc(p.Spots, func(spot *hotspot.Spot) bool {
		return spot.File == file && lines.Contains(spot.Line) || slices.ContainsFunc(spot.Samples, func(sample hotspot.Sample) bool {
			return slices.ContainsFunc(sample.Callers, func(f hotspot.Frame) bool { return f.File == file && lines.Contains(f.Line) })
		})
	})
}

// projectCode is the hotspot.Code of one version of a project.
type projectCode struct {
	project  *gotool.Project
	snapshot edit.Snapshot
	owners   map[string]hotspot.Owner
	untimed  map[string]map[int]bool
}

// CodeOf tells whose the lines of a version are.
func CodeOf(project *gotool.Project, snapshot edit.Snapshot) hotspot.Code {
	return &projectCode{project, snapshot, map[string]hotspot.Owner{}, map[string]map[int]bool{}}
}

func (c *projectCode) Owner(file string) hotspot.Owner {
	owner, known := c.owners[file]
	if known {
		return owner
	}
	switch pkg := c.project.PackageOf(file); {
	case pkg == nil:
	case c.project.Owns(pkg) && c.project.IsTestCode(file):
		owner = hotspot.UserTest
	case c.project.Owns(pkg):
		owner = hotspot.User
	case !pkg.Standard:
		owner = hotspot.Dependency
	}
	c.owners[file] = owner
	return owner
}

func (c *projectCode) Untimed(file string, line int) bool {
	lines, known := c.untimed[file]
	if !known {
		text, _ := c.snapshot.Read(file) // a file that cannot be read counts as timed
		lines = source.UntimedLines(text)
		c.untimed[file] = lines
	}
	return lines[line]
}
