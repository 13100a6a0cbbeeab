package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/upgrade"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// upgradable returns the dependency in which a finding's cost arises, if that is
// large enough to be worth the search and the module has not had one.
func (im *improver) upgradable(f *analysis.Ranked) *gotool.Module {
	const leastWeight = 0.05
	if !im.options.Deps || f.Score < leastWeight {
		return nil
	}
	path, _, _ := strings.Cut(im.Dependency(f), "@")
	i := slices.IndexFunc(im.Project.Packages, func(pkg *gotool.Package) bool { return pkg.Module != nil && pkg.Module.Path == path })
	if i < 0 || im.upgraded[path] {
		return nil
	}
	return im.Project.Packages[i].Module
}

// upgrade tries the lowest version of a module that is without a finding's cost.
func (im *improver) upgrade(ctx context.Context, a *attempt, f *analysis.Ranked, module *gotool.Module) (kept bool, err error) {
	im.upgraded[module.Path] = true
	affected := im.affectedBy(f, nil)
	if len(affected) == 0 {
		im.Warn(fmt.Sprintf("Newer versions of %s were not tried, as no benchmark runs the costly part of it.", module.Path))
		return false, nil
	}
	search := &upgrade.Search{
		Project: im.Project, Snapshot: im.snapshot, Main: im.Project.PackageOf(f.File).Module, Dependency: module, Progress: im.Progress,
		Saving: func(ctx context.Context, snapshot edit.Snapshot) (float64, error) {
			return im.saving(ctx, snapshot, im.profiles[affected[0]], f.Shares[affected[0]])
		},
	}
	found, err := search.Run(ctx)
	im.Warn(search.Notes...)
	if found == nil || err != nil {
		return false, workload.Explain(err)
	}
	description := fmt.Sprintf("upgrade %s from %s to %s", found.Module, found.From, found.To)
	if found.Unreleased {
		description += ", the tip of its default branch, which is unreleased"
	}
	if found.Go != "" {
		description += ", which raises go.mod's go line to " + found.Go
	}
	a.key, a.Upgrade = "", &found.Upgrade
	im.attempts = append(im.attempts, a)
	if err := im.try(ctx, a, f, rules.Candidate{Description: description, Files: found.Files}); err != nil || !a.Kept {
		return false, err
	}
	if im.Project.IsVendored() {
		im.Warn("The dependencies are vendored, so run \"go mod vendor\" once the patch is applied.")
	}
	// What the profiles say of the dependency no longer holds.
	if err := im.Project.Learn(ctx, im.snapshot); err != nil {
		return false, workload.Explain(err)
	}
	return true, im.profileAgain(ctx)
}

// saving returns the part of a cost that a version of the code is without. Bytes tell that
// exactly, where they are much of the cost. Of CPU, some is the work that has to be done.
func (im *improver) saving(ctx context.Context, snapshot edit.Snapshot, p *analysis.Profiled, share result.Share) (float64, error) {
	const muchAllocation, avoidable = 0.3, 0.7
	unit, cost, runs := result.UnitCPU, avoidable*share.CPU, 3
	if share.Bytes >= muchAllocation && p.AllocationCost(share) >= share.CPU/10 {
		unit, cost, runs = result.UnitBytes, share.Bytes, 1
	}
	rig, err := measure.NewVersions(ctx, im.Project, im.Workload, im.snapshot, snapshot)
	var ratios map[string]float64
	if err == nil {
		ratios, err = measure.Glance(ctx, rig, p.Benchmark, runs)
	}
	if side, ok := errors.AsType[*measure.SideError](err); ok && side.Side == measure.New {
		return 0, upgrade.Fault{Err: err}
	} else if err != nil {
		return 0, err
	}
	ratio, ok := ratios[unit]
	if !ok {
		ratio = ratios[result.UnitTime]
	}
	return (1 - ratio) / max(cost, analysis.LeastShare), nil
}
