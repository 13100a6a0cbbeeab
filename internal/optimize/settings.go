package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// The settings that "hotline fix" can measure.
const (
	SettingGOGC  = "gogc"
	SettingLimit = "gomemlimit"
	SettingPGO   = "pgo"
)

// measureSettings measures each setting on top of the patch. None becomes part
// of it: what memory a program may use is for its user to decide.
func (j *judge) measureSettings(ctx context.Context, tree edit.Snapshot, profiles []*profiled, wanted []string) (settings []result.Setting, err error) {
	// The workload that collects most has most to gain.
	p := slices.MaxFunc(slices.DeleteFunc(slices.Clone(profiles), (*profiled).isImported), func(a, b *profiled) int { return cmp.Compare(a.Own.GC, b.Own.GC) })
	try := func(s gotool.Settings, how string) {
		if err == nil {
			var setting result.Setting
			setting, err = j.measureSetting(ctx, tree, p.Benchmark, s)
			setting.How, settings = how, append(settings, setting)
		}
	}
	if slices.Contains(wanted, SettingGOGC) {
		for _, percent := range []string{"200", "400"} {
			try(gotool.Settings{GOGC: percent}, "Set it in the environment.")
		}
	}
	if slices.Contains(wanted, SettingLimit) {
		peak := float64(p.peak)
		for _, setting := range settings {
			if i := slices.IndexFunc(setting.Rows, func(r result.Row) bool { return r.Unit == result.UnitPeak }); i >= 0 {
				peak = setting.Rows[i].Old
			}
		}
		const leastLimit = 64 // MiB
		limit := max(leastLimit, 1<<bits.Len(uint(3*peak)>>20))
		try(gotool.Settings{GOGC: "off", GOMEMLIMIT: fmt.Sprint(limit, "MiB")}, "Set both in the environment, only if the live heap will always stay well under the limit.")
		// A short run may end before the heap has grown to the limit, as in time it will.
		if last := &settings[len(settings)-1]; err == nil {
			last.MemorySpent = max(last.MemorySpent, int64(limit)<<20-int64(peak))
		}
	}
	if slices.Contains(wanted, SettingPGO) && err == nil {
		var file string
		if file, err = j.profileForPGO(ctx, tree, p); err == nil {
			try(gotool.Settings{PGO: file}, "Copy "+file+" into the main package's directory, where go build finds it.")
		}
	}
	return settings, explain(err)
}

// profileForPGO returns a CPU profile of the patched code, in the run folder.
func (j *judge) profileForPGO(ctx context.Context, tree edit.Snapshot, p *profiled) (_ string, err error) {
	if len(tree.Edits()) > 0 {
		j.Progress.Step("profiling " + p.Label + " for PGO")
		if p, err = j.profile(ctx, tree, newProjectCode(j.project, tree), p.Benchmark, 0, longestProfile); err != nil {
			return "", err
		}
	}
	file := rundir.File{Name: "default.pgo", Kind: "pgo", Package: p.Package.ImportPath, Benchmark: p.Label}
	return filepath.Join(j.raw.Path(), file.Name), j.saveProfile(file, version{rundir.SideNew, tree}, p.raw[0].Profile)
}

func (j *judge) measureSetting(ctx context.Context, tree edit.Snapshot, b *workload.Benchmark, s gotool.Settings) (result.Setting, error) {
	setting := result.Setting{Name: cmp.Or(strings.Join(s.Env(), " "), "PGO")}
	if j.Progress.Step("measuring " + setting.Name); s.PGO != "" {
		j.Progress.Step("building everything anew with PGO")
	}
	rig, err := measure.NewTrees(ctx, j.runner, tree, tree)
	if err != nil {
		return setting, err
	}
	rig.Settings = &s
	// The first build with a profile is slow, and is not to be taken from the budget.
	if err = rig.Link(ctx, 1, []*workload.Benchmark{b}); err == nil {
		var c *measure.Comparison
		if c, err = measure.Compare(ctx, rig, []*workload.Benchmark{b}, measure.Options{Margin: j.margin, Budget: j.budget, Hurried: true, Settled: cpuIsSettled}); err == nil {
			setting.Rows = c.Rows
		}
	}
	if side, ok := errors.AsType[*measure.SideError](err); ok && side.Side == measure.New {
		setting.Verdict, setting.Reason = result.Broken, err.Error()
		return setting, nil
	}
	weighSetting(&setting)
	return setting, err
}

func isCPU(r result.Row) bool { return r.Unit == result.UnitCPU }

func cpuIsSettled(own, _ []result.Row) bool { return find(own, isCPU, result.Unsure) == nil }

// weighSetting differs from the verdict on a change in that memory is meant to be spent.
func weighSetting(s *result.Setting) {
	for _, r := range s.Rows {
		if isCPU(r) {
			s.CPUSaved = 1 - r.Ratio
		} else if r.Unit == result.UnitPeak {
			s.MemorySpent = int64(r.New - r.Old)
		}
	}
	costsTime := func(r result.Row) bool { return isTime(r) || isCPU(r) }
	switch loss, gain, open := find(s.Rows, costsTime, result.Worse), find(s.Rows, costsTime, result.Better), find(s.Rows, costsTime, result.Unsure); {
	case loss != nil:
		s.Verdict, s.Reason = result.Slower, loss.Sentence()
	case gain != nil:
		s.Verdict, s.Reason = result.Verified, gain.Sentence()
	case open != nil:
		s.Verdict, s.Reason = result.Unverified, "the timing cannot tell: "+open.Sentence()
	default:
		s.Verdict, s.Reason = result.NoGain, "nothing improves by more than the margin"
	}
}
