package differential

import (
	"cmp"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A group is the packages that one harness calls, with the changed functions in them.
type group struct {
	// packages starts with the host, whose tests the harness joins. Its importers and dependencies follow.
	packages  []*gotool.Package
	functions []*source.ChangedFunction
}

// groups puts each changed function into one group, if it can. Importers come first, since they take their dependencies along.
func (r *Request) groups() (groups []group) {
	left := slices.Clone(r.Diff.Functions)
	slices.SortStableFunc(left, func(a, b *source.ChangedFunction) int {
		return len(b.File.Package.Listed.Deps) - len(a.File.Package.Listed.Deps)
	})
	for {
		i := slices.IndexFunc(left, func(fn *source.ChangedFunction) bool { return !holds(r.Added, fn.File.Package.Listed) })
		if i < 0 {
			return groups
		}
		g := group{packages: r.around(left[i].File.Package.Listed)}
		left = slices.DeleteFunc(left, func(fn *source.ChangedFunction) bool {
			isIn := holds(g.packages, fn.File.Package.Listed)
			if isIn {
				g.functions = append(g.functions, fn)
			}
			return isIn
		})
		groups = append(groups, g)
	}
}

func holds(packages []*gotool.Package, pkg *gotool.Package) bool {
	return slices.ContainsFunc(packages, func(other *gotool.Package) bool { return other.ImportPath == pkg.ImportPath })
}

// around returns a host, with some packages of its module that import it or that it imports.
func (r *Request) around(host *gotool.Package) []*gotool.Package {
	const mostImporters, mostDependencies = 4, 20
	var importers, dependencies []*gotool.Package
	for _, pkg := range slices.Concat(r.Changed, r.Affected, r.Project.Packages) {
		isNear := host.Module != nil && pkg.Module != nil && pkg.Module.Path == host.Module.Path && pkg.ForTest == "" && len(pkg.Sources()) > 0
		switch {
		case !isNear || !api.CanImport(host.ImportPath, pkg.ImportPath) || holds(importers, pkg) || holds(dependencies, pkg):
		case slices.Contains(host.Deps, pkg.ImportPath):
			dependencies = append(dependencies, pkg)
		case slices.Contains(pkg.Deps, host.ImportPath) && pkg.Name != "main" && !slices.Contains(pkg.Deps, "testing") && holds(r.Affected, pkg) && !holds(r.Added, pkg):
			importers = append(importers, pkg)
		}
	}
	// A short path is likelier to be what users import.
	slices.SortStableFunc(importers, func(a, b *gotool.Package) int { return cmp.Compare(len(a.ImportPath), len(b.ImportPath)) })
	return slices.Concat([]*gotool.Package{host}, importers[:min(len(importers), mostImporters)], dependencies[:min(len(dependencies), mostDependencies)])
}
