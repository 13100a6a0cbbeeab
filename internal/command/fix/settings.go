package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/judge"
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
func (fx *fixer) measureSettings(ctx context.Context, snapshot edit.Snapshot, profiles []*analysis.Profiled) (settings []result.Setting, err error) {
	// The workload that collects most has most to gain.
	p := slices.MaxFunc(slices.DeleteFunc(slices.Clone(profiles), (*analysis.Profiled).IsImported), func(a, b *analysis.Profiled) int { return cmp.Compare(a.Own.GC, b.Own.GC) })
	try := func(s gotool.Settings, how string) {
		if err == nil {
			var setting result.Setting
			setting, err = fx.measureSetting(ctx, snapshot, p.Benchmark, s)
			if setting.How = how; err == nil {
				settings = append(settings, setting)
			}
		}
	}
	if slices.Contains(fx.options.Settings, SettingGOGC) {
		for _, percent := range []string{"200", "400"} {
			try(gotool.Settings{GOGC: percent}, "Set it in the environment.")
		}
	}
	if slices.Contains(fx.options.Settings, SettingLimit) {
		peak := float64(p.Peak)
		for _, setting := range settings {
			if i := slices.IndexFunc(setting.Rows, func(r result.Row) bool { return r.Unit == result.UnitPeak }); i >= 0 {
				peak = setting.Rows[i].Old
			}
		}
		const leastLimit = 64 // MiB
		limit := max(leastLimit, 1<<bits.Len(uint(3*peak)>>20))
		try(gotool.Settings{GOGC: "off", GOMEMLIMIT: fmt.Sprint(limit, "MiB")}, "Set both in the environment, only if the live heap will always stay well under the limit.")
		// A short run may end before the heap has grown to the limit, as in time it will.
		if err == nil {
			last := &settings[len(settings)-1]
			last.MemorySpent = max(last.MemorySpent, int64(limit)<<20-int64(peak))
		}
	}
	if slices.Contains(fx.options.Settings, SettingPGO) && err == nil {
		var file string
		if file, err = fx.profileForPGO(ctx, snapshot, p); err == nil {
			try(gotool.Settings{PGO: file}, "Copy "+file+" into the main package's directory, where go build finds it.")
		}
	}
	return settings, workload.Explain(err)
}

// profileForPGO returns a CPU profile of the patched code, in the run folder.
func (fx *fixer) profileForPGO(ctx context.Context, snapshot edit.Snapshot, p *analysis.Profiled) (_ string, err error) {
	if len(snapshot.Edits()) > 0 {
		fx.Progress.Step("profiling " + p.Label + " for PGO")
		if p, err = fx.Profile(ctx, snapshot, p.Benchmark, workload.ProfileRequest{Length: analysis.LongestProfile}); err != nil {
			return "", err
		}
	}
	file := rundir.File{Name: "default.pgo", Kind: "pgo", Package: p.Package.ImportPath, Benchmark: p.Label}
	return filepath.Join(fx.Raw.Path(), file.Name), fx.SaveProfile(file, analysis.Version{Side: rundir.SideNew, Snapshot: snapshot}, p.Raw[0].Profile)
}

func (fx *fixer) measureSetting(ctx context.Context, snapshot edit.Snapshot, b *workload.Benchmark, s gotool.Settings) (result.Setting, error) {
	setting := result.Setting{Name: cmp.Or(strings.Join(s.Env(), " "), "PGO")}
	fx.Progress.Step("measuring " + setting.Name)
	if s.PGO != "" {
		fx.Progress.Step("rebuilding everything with PGO")
	}
	evidence := judge.Evidence{IsSetting: true}
	rows, err := fx.timeSetting(ctx, snapshot, b, s)
	if failed, ok := errors.AsType[*measure.SideError](err); ok && failed.Side == measure.New {
		evidence.Checks = []result.Check{{Name: result.CheckBuild, Status: result.Failed, Detail: err.Error()}}
	} else if err != nil {
		return setting, err
	}
	evidence.Rows = rows
	judgement := judge.Decide(evidence, fx.options.Goal)
	setting.Verdict, setting.Reason, setting.Rows = judgement.Verdict, judgement.Reason, rows
	for _, r := range rows {
		switch r.Unit {
		case result.UnitCPU:
			setting.CPUSaved = 1 - r.Ratio
		case result.UnitPeak:
			setting.MemorySpent = int64(r.New - r.Old)
		}
	}
	return setting, nil
}

func (fx *fixer) timeSetting(ctx context.Context, snapshot edit.Snapshot, b *workload.Benchmark, s gotool.Settings) ([]result.Row, error) {
	rig, err := measure.NewVersions(ctx, fx.Project, fx.Workload, snapshot, snapshot)
	if err != nil {
		return nil, err
	}
	rig.Settings = &s
	// The first build with a profile is slow, and is not to be taken from the time for measuring.
	if err := rig.Link(ctx, 1, []*workload.Benchmark{b}); err != nil {
		return nil, err
	}
	cpuIsSettled := func(own, _ []result.Row) bool {
		return !slices.ContainsFunc(own, func(r result.Row) bool { return r.Unit == result.UnitCPU && r.Verdict == result.Unsure })
	}
	c, err := measure.Compare(ctx, rig, []*workload.Benchmark{b}, measure.Options{Margin: fx.judge.Goal.Margin, TimePerBenchmark: fx.judge.TimePerBenchmark, Hurried: true, Settled: cpuIsSettled})
	if err != nil {
		return nil, err
	}
	return c.Rows, nil
}
