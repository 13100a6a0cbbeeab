package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A SourceSearch says where to look for the source of profiles that were made elsewhere.
type SourceSearch struct {
	Dir   string // that the user has named, if any
	Near  string // the first of the profiles' files, if any
	Build gotool.Flags
}

// Check finds a mistake before a process is profiled.
func (search SourceSearch) Check(ws *workspace.Workspace) error {
	if info, err := os.Stat(ws.Path(search.Dir)); search.Dir != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--source %s is not a directory\nname a directory of the module that the profile is of", search.Dir)
	}
	return nil
}

// FindSource opens the module that has most of the profiles' functions: the one that
// the user names, or else the current one, one beside the files or one at their paths.
func (a *Analyzer) FindSource(ctx context.Context, profiles []hotspot.Imported, search SourceSearch) error {
	dirs := []string{search.Dir}
	if search.Dir == "" {
		dirs = []string{"."}
		if search.Near != "" {
			dirs = append(dirs, filepath.Dir(search.Near))
		}
		dirs = append(dirs, imported.Homes(profiles)...)
	}
	a.Progress.Step("looking for the source")
	var trouble error
	var seen, bestOwn []*gotool.Package
	best := imported.Match(profiles, nil)
	for _, dir := range dirs {
		dir = a.Workspace.Path(dir)
		if slices.ContainsFunc(seen, func(pkg *gotool.Package) bool { return pkg.Dir == dir }) {
			continue
		}
		own, err := gotool.ListModule(ctx, dir, search.Build)
		trouble, seen = cmp.Or(trouble, err), append(seen, own...)
		if m := imported.Match(profiles, own); m.Evidence() > best.Evidence() {
			best, bestOwn = m, own
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(best.Packages)), func(pkg *gotool.Package) bool { return pkg.Name == "main" }) {
			break // a dependency that is replaced by a directory may have more functions
		}
	}
	if a.Matching = imported.Match(profiles, bestOwn); best.Evidence() > 0 {
		if trouble = a.openMatched(ctx, search.Build); trouble == nil {
			return nil
		}
	}
	switch a.Matching = imported.Match(profiles, nil); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case trouble != nil && search.Dir != "":
		return trouble
	case trouble != nil:
		a.Warn("The source could not be loaded, so findings are by function:\n" + trouble.Error())
	case search.Dir != "":
		a.Warn(fmt.Sprintf("The source and the profile do not match: no function of the profile is in a module at %s. Findings are by function.", search.Dir))
	case slices.ContainsFunc(profiles, func(p hotspot.Imported) bool { return p.Stacks > 0 }):
		a.Warn("The source was not found, so findings are by function. Run hotline in the module that the profile is of, or name it with --source.")
	}
	return nil
}

func (a *Analyzer) openMatched(ctx context.Context, flags gotool.Flags) error {
	var dirs []string
	for _, pkg := range a.Matching.Packages {
		dirs = append(dirs, pkg.Dir)
	}
	project, err := a.Workspace.Open(ctx, slices.Compact(slices.Sorted(slices.Values(dirs))), flags)
	if err != nil {
		return err
	}
	if _, err := project.Compile(ctx, project.Disk, gotool.ImportPaths(project.Targets)...); err != nil {
		project.Close()
		return workload.Explain(err)
	}
	a.Adopt(project)
	return nil
}

// WarnOfMismatch says where the source is not what ran.
func (a *Analyzer) WarnOfMismatch(ledger *hotspot.Ledger) {
	names := func(functions map[string]bool) string {
		var all []string
		for function := range functions {
			all = append(all, hotspot.Frame{Function: function}.ShortName())
		}
		return result.SomeOf(slices.Compact(slices.Sorted(slices.Values(all))), 3)
	}
	if len(a.Matching.Lineless) > 0 {
		a.Warn("The profile has no line numbers, so findings are by function, and nothing can be rewritten.")
	}
	if len(a.Matching.Stale) > 0 {
		a.Warn(fmt.Sprintf("The source and the profile do not match in %s. Findings there are by function, with the profile's line numbers; check out the revision that ran to get their causes.", names(a.Matching.Stale)))
	}
	if len(a.Matching.Moved) > 0 {
		a.Warn(fmt.Sprintf("The source does not match the profile line for line: code has moved (%s). Lines were shifted to follow it.", names(a.Matching.Moved)))
	}
	for _, spot := range ledger.Spots {
		if spot.Stale || filepath.Ext(spot.File) != ".go" {
			continue
		}
		if !slices.Contains(a.Project.PackageOf(spot.File).Sources(), spot.File) {
			a.Warn(a.Project.Relative(spot.File) + " is not part of the build here, so its findings are by function. Pass its build tags with --tags.")
		}
	}
}
