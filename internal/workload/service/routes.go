package service

import (
	"context"
	"slices"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/profile/routes"
	"github.com/hotline/hotline/internal/rt/agent"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// patternsIn returns what may be the routes of a version.
func (s Service) patternsIn(version edit.Snapshot) (patterns []string) {
	for _, pkg := range s.Project.Packages {
		for _, path := range pkg.Sources() {
			text, _ := version.Read(path) // the build reports a file that cannot be read
			patterns = append(patterns, routes.PatternsIn(text)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(patterns)))
}

// pathsOf returns what a process has counted. Only one that hotline has started counts, and only while it lives.
func pathsOf(ctx context.Context, p live.Process) []live.Path {
	i, isChild := p.(*program.Instance)
	if !isChild {
		return nil
	}
	paths, _ := i.Paths(ctx) // the profiles tell if it has died
	return paths
}

// labelRoutes notes the routes of a run, given the counts before and after it.
func labelRoutes(run *program.Run, o *load.Options, before, after []live.Path) {
	if run.CPU == nil || run.Load == nil {
		return
	}
	var labelled int64
	for i := range after {
		if i < len(before) {
			after[i].Requests -= before[i].Requests
		}
		labelled += after[i].Requests
	}
	run.After.Objects -= labelled
	run.After.Allocated -= labelled * agent.PathOverhead

	calls, all := routes.Requests{}, int64(o.Requests.Len())
	for i := range min(all, run.Load.Requests) {
		if request := o.Requests.At(int((o.First + i) % all)); request.IsGRPC() {
			calls[request.URL.Path] += (run.Load.Requests - i + all - 1) / all
		}
	}
	run.Routes = routes.Label(run.CPU, after, run.Patterns, calls)
}
