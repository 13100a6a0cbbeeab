// Package upgrade finds the lowest version of a dependency that removes a cost.
// A Search tries the versions, and returns a Candidate.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Search is for one dependency.
type Search struct {
	Project    *gotool.Project
	Snapshot   edit.Snapshot
	Main       *gotool.Module // whose go.mod is to change
	Dependency *gotool.Module
	// Saving returns the part of the cost that a version of the code is without: 1 if all.
	Saving   func(context.Context, edit.Snapshot) (float64, error)
	Progress *progress.Meter

	Notes  []string
	isTidy bool
	tried  []*Candidate
}

// A Candidate is a version, with the module files that select it.
type Candidate struct {
	result.Upgrade
	Files  edit.Tree
	Go     string // the module's new language version, if the upgrade needs one
	saving float64
}

const (
	// removes is the saving that counts as all of the cost, and eases the least that is worth an upgrade.
	removes, eases = 0.8, 0.25
	// mostAtOnce bounds the versions that are tried in one pass over a range.
	mostAtOnce = 10
)

// Run returns the lowest version that removes the cost or else one that eases it, or nil.
func (s *Search) Run(ctx context.Context) (*Candidate, error) {
	path, current := s.Dependency.Path, s.Dependency.Version
	if s.Dependency.Replace != nil || current == "" {
		s.note(fmt.Sprintf("%s is replaced in go.mod, so other versions were not tried.", path))
		return nil, nil
	}
	scratch, err := s.Project.Scratch(s.Main, s.Snapshot)
	if err != nil {
		return nil, err
	}
	s.Progress.Step("listing the versions of " + path)
	s.isTidy = scratch.IsTidy(ctx)
	versions, err := scratch.Versions(ctx, path)
	isListed := err == nil
	if !isListed && !s.isComplaint(ctx, err) {
		return nil, err
	} else if !isListed {
		s.note(fmt.Sprintf("The versions of %s could not be listed: %s", path, lastLine(err)))
	}
	// A proxy's list may lack even the latest.
	if latest, err := scratch.Resolve(ctx, path, "latest"); err == nil && !module.IsPseudoVersion(latest) {
		versions = append(versions, latest)
	}
	versions = slices.DeleteFunc(versions, func(v string) bool { return semver.Compare(v, current) <= 0 || semver.Prerelease(v) != "" })
	semver.Sort(versions)
	versions = slices.Compact(versions)

	found, err := s.lowest(ctx, versions)
	if err == nil {
		var lower *Candidate
		lower, err = s.lowest(ctx, s.unlisted(ctx, scratch, slices.Concat([]string{current}, versions), found))
		found = cmp.Or(lower, found)
	}
	if found == nil && err == nil {
		found, err = s.tip(ctx, scratch, slices.Concat([]string{current}, versions))
	}
	if found == nil && err == nil {
		found = s.bestEasing()
	}
	if found == nil && err == nil && (isListed || len(s.tried) > 0) {
		s.note(fmt.Sprintf("No newer version of %s removes the cost: %d tried, of %s that the module proxy lists after %s. A new major version has another import path, and is not tried.",
			path, len(s.tried), result.Count(len(versions), "release"), current))
	}
	return found, err
}

// lowest tries versions in rising order. In a long list it takes strides, and then looks within the last.
func (s *Search) lowest(ctx context.Context, versions []string) (*Candidate, error) {
	stride := (len(versions) + mostAtOnce - 1) / mostAtOnce
	for group := range slices.Chunk(versions, max(stride, 1)) {
		for i, version := range slices.Backward(group) {
			c, err := s.try(ctx, version)
			if err != nil {
				return nil, err
			} else if c == nil {
				continue // the one before it stands for the group
			} else if c.saving < removes {
				break
			}
			lower, err := s.lowest(ctx, group[:i])
			return cmp.Or(lower, c), err
		}
	}
	return nil, nil
}

func (s *Search) tip(ctx context.Context, scratch *gotool.ScratchModule, known []string) (*Candidate, error) {
	for _, branch := range []string{"HEAD", "main", "master"} {
		version, err := scratch.Resolve(ctx, s.Dependency.Path, branch)
		switch {
		case err != nil:
			continue
		case slices.Contains(known, version):
			return nil, nil
		case semver.Compare(version, s.Dependency.Version) < 0 && !strings.HasSuffix(s.Dependency.Version, "+incompatible"):
			return nil, nil
		}
		c, err := s.try(ctx, version)
		if c == nil || c.saving < removes {
			return nil, err
		}
		return c, nil
	}
	s.note(fmt.Sprintf("The tip of the default branch of %s could not be downloaded, so it was not tried.", s.Dependency.Path))
	return nil, context.Cause(ctx)
}

// bestEasing returns the lowest version that saves nearly as much as any.
func (s *Search) bestEasing() *Candidate {
	best := 0.0
	for _, c := range s.tried {
		best = max(best, c.saving)
	}
	slices.SortFunc(s.tried, func(a, b *Candidate) int { return semver.Compare(a.To, b.To) })
	if i := slices.IndexFunc(s.tried, func(c *Candidate) bool { return c.saving >= max(eases, 0.8*best) }); i >= 0 {
		return s.tried[i]
	}
	return nil
}

// try returns nil for a version that does not download, build or run.
func (s *Search) try(ctx context.Context, version string) (*Candidate, error) {
	s.Progress.Step(fmt.Sprintf("trying %s@%s", s.Dependency.Path, version))
	c := &Candidate{Upgrade: result.Upgrade{Module: s.Dependency.Path, From: s.Dependency.Version, To: version, Unreleased: module.IsPseudoVersion(version)}}
	scratch, err := s.Project.Scratch(s.Main, s.Snapshot)
	if err != nil {
		return nil, err
	}
	fault := "could not be downloaded or selected"
	if err = scratch.Get(ctx, s.packagesInUse(), version, s.isTidy); err == nil {
		c.Files, err = scratch.Files(s.Snapshot)
	}
	if err == nil {
		if file, err := modfile.ParseLax("go.mod", c.Files[filepath.Join(s.Main.Dir, "go.mod")], nil); err == nil && file.Go != nil && file.Go.Version != s.Main.GoVersion {
			c.Go = file.Go.Version
		}
		fault = "does not build"
		_, err = s.Project.Compile(ctx, s.Snapshot.With(c.Files), gotool.ImportPaths(s.Project.Targets)...)
	}
	if err == nil {
		fault = "does not run"
		c.saving, err = s.Saving(ctx, s.Snapshot.With(c.Files))
	}
	if s.isComplaint(ctx, err) {
		s.note(fmt.Sprintf("Skipped %s@%s, which %s: %s", s.Dependency.Path, version, fault, lastLine(err)))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.tried = append(s.tried, c)
	return c, nil
}

// A Fault is an error of Saving that the version is to blame for.
type Fault struct{ Err error }

func (f Fault) Error() string { first, _, _ := strings.Cut(f.Err.Error(), "\n"); return first }

func (s *Search) isComplaint(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (errors.As(err, new(*gotool.Error)) || errors.As(err, new(Fault)))
}

// packagesInUse are asked for by name, so that go.sum gets what they need.
func (s *Search) packagesInUse() (paths []string) {
	for _, pkg := range s.Project.Packages {
		// An internal package may be gone from a later version, at no harm.
		if pkg.Module != nil && pkg.Module.Path == s.Dependency.Path && slices.ContainsFunc(s.Project.Packages, func(user *gotool.Package) bool {
			return user.Module != nil && user.Module.Path != s.Dependency.Path && slices.Contains(slices.Concat(user.Imports, user.TestImports, user.XTestImports), pkg.ImportPath)
		}) {
			paths = append(paths, pkg.ImportPath)
		}
	}
	return paths
}

// unlisted returns releases that the list lacks, as a proxy's may, between the last that
// still has the cost and the one that was found, if any. It asks for a few by name.
func (s *Search) unlisted(ctx context.Context, scratch *gotool.ScratchModule, listed []string, found *Candidate) (versions []string) {
	const mostAsked = 8
	from, asked := s.Dependency.Version, 0
	isBelowFound := func(version string) bool { return found == nil || semver.Compare(version, found.To) < 0 }
	for _, c := range s.tried {
		if isBelowFound(c.To) && semver.Compare(c.To, from) > 0 {
			from = c.To
		}
	}
	for _, version := range listed[slices.Index(listed, from):] {
		for next := successors(version); len(next) > 0 && asked < mostAsked; {
			guess := next[0]
			if next = next[1:]; !isBelowFound(guess) || slices.Contains(listed, guess) {
				break
			}
			if asked++; scratch.IsRelease(ctx, s.Dependency.Path, guess) {
				versions, next = append(versions, guess), successors(guess)
			}
		}
	}
	if semver.Sort(versions); len(versions) > 0 {
		s.note(fmt.Sprintf("The module proxy's list of versions of %s is incomplete: it lacks %s.", s.Dependency.Path, strings.Join(versions, ", ")))
	}
	return slices.Compact(versions)
}

// successors returns the next patch and the next minor release.
func successors(version string) []string {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "v%d.%d.%d", &major, &minor, &patch); err != nil || module.IsPseudoVersion(version) {
		return nil
	}
	return []string{fmt.Sprintf("v%d.%d.%d%s", major, minor, patch+1, semver.Build(version)), fmt.Sprintf("v%d.%d.0%s", major, minor+1, semver.Build(version))}
}

func (s *Search) note(text string) { s.Notes = append(s.Notes, text) }

var credentials = regexp.MustCompile(`://[^/@\s]+@`)

// lastLine returns the part of a complaint that names the cause. A proxy's URL may hold credentials.
func lastLine(err error) string {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	return credentials.ReplaceAllString(strings.TrimSpace(lines[len(lines)-1]), "://")
}
