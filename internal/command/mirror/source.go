package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workload/service"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A replayer replays a file to two builds of the user's source.
type replayer struct {
	*analysis.Analyzer
	main     *program.Main
	options  Options
	judge    *Judge
	requests []traffic.Request
	paceNote string
}

const tooMuchToKeep = "only the first part of the file fits in memory; split it, or replay it to --old and --new"

// A pass is the replay of all requests to one fresh process.
type pass struct {
	answers []Answer
	sent    int // how many were, from the first
	run     program.Run
	build   *Build
}

// RunOnSource builds a service at a revision and in the working tree, and replays a file to each. They may
// want the same port, so they run one after the other: old, new and, if their answers differ, old again. Fresh processes
// need no request to be sent twice, so a counter or a cache in them is compared too. A write may reach beyond its
// process, so only the first two runs get those.
func RunOnSource(ctx context.Context, ws *workspace.Workspace, target command.Target, base string, o Options) (*result.Mirror, error) {
	file, err := files.Open(o.Replay, o.Format)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, isAll, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	r := &replayer{options: o, judge: newJudge(o)}
	size := 0
	for request := range r.judge.Sendable(o, all.All(), new(int64)) {
		if size += request.Size(); size > files.MaxFile && len(r.requests) > 0 {
			isAll = false
			break
		}
		r.requests = append(r.requests, request)
	}
	r.Analyzer = &analysis.Analyzer{Job: command.Begin(ws, "mirror", o.Output)}
	defer r.Close()
	if err := r.Open(ctx, target); err != nil {
		return nil, err
	}
	r.main = r.Workload.(program.Process).Launcher()
	if !isAll {
		r.Warn(files.PartNote(len(r.requests)))
		r.judge.NotePartial(tooMuchToKeep)
	}
	old, err := r.Checkout(ctx, base)
	if err != nil {
		return nil, err
	}
	if _, err := r.DiscoverOld(ctx, old.Snapshot, base, 0); err != nil {
		return nil, err
	}
	if _, err := r.Discover(ctx, r.Disk(), 0); err != nil {
		return nil, err
	}
	if err := r.StartRunFolder(); err != nil {
		return nil, err
	}
	var passes [2]*pass
	if len(r.requests) > 0 {
		if passes, err = r.replayToBoth(ctx, old.Snapshot); passes[1] == nil {
			return nil, err
		}
	}
	r.judge.NoteFile(file, r.paceNote)
	m := r.judge.Result()
	if m.Base = old.Commit; passes[1] != nil {
		m.Old, m.New = passes[0].build.Side(), passes[1].build.Side()
		m.Old.Name, m.New.Name = base, "the working tree"
		if err == nil {
			m.Moved, err = r.moved(old.Snapshot, passes, m)
		}
	}
	r.Header.Warnings = append(r.Header.Warnings, m.Warnings...)
	m.Header = r.Header
	return m, errors.Join(err, r.Raw.SaveResult(m))
}

func (r *replayer) replayToBoth(ctx context.Context, old edit.Snapshot) (passes [2]*pass, err error) {
	// --duration and an interruption end a pass. The later ones still run, flat out, or there would be nothing to compare.
	sending, stop := r.options.Limit(ctx)
	defer stop()
	interrupted, ctx := ctx, context.WithoutCancel(ctx)
	next := func(name string, snapshot edit.Snapshot, sendsWrites bool) (*pass, error) {
		p, err := r.replay(ctx, sending, name, snapshot, sendsWrites)
		if sending = interrupted; interrupted.Err() != nil {
			sending, r.options.Speed = ctx, 0
		}
		if p != nil && p.sent < len(r.requests) {
			r.judge.NotePartial(stoppedEarly)
			r.requests = r.requests[:p.sent]
		}
		return p, err
	}
	if passes[0], err = next("the old build", old, true); err != nil || len(r.requests) == 0 {
		return passes, cmp.Or(err, context.Cause(interrupted))
	}
	if passes[1], err = next("the new build", r.Disk(), true); passes[1] == nil {
		return passes, err
	}
	var baselines []*pass
	compareOne, fewestBaselines := (*Judge).Compare, 1
	if slices.ContainsFunc(r.requests, traffic.Request.MayWrite) {
		compareOne, fewestBaselines = (*Judge).CompareByReads, 2
	}
	compare := func(j *Judge) *result.Mirror {
		for i, request := range r.requests {
			compareOne(j, request, passes[0].answers[i], passes[1].answers[i], func(n int) (Answer, bool) {
				if n == len(baselines) || request.MayWrite() {
					return Answer{}, false
				}
				return baselines[n].answers[i], true
			})
		}
		return j.Result()
	}
	// A difference that many requests show, and that no run of the old build does, needs no more runs.
	const mostBaselines, many = 4, 8
	needsMore := func(d result.Difference) bool { return len(baselines) < fewestBaselines || d.Count < many }
	hasReads := slices.ContainsFunc(r.requests, func(request traffic.Request) bool { return !request.MayWrite() })
	for hasReads && len(baselines) < mostBaselines && slices.ContainsFunc(compare(newJudge(r.options)).Differences, needsMore) {
		again, err := next("the old build again", old, false)
		if err != nil {
			return passes, err
		}
		baselines = append(baselines, again)
	}
	compare(r.judge)
	return passes, err
}

// replay starts a version, and sends it the requests until sending ends. After a crash, it returns what it has.
func (r *replayer) replay(ctx, sending context.Context, name string, snapshot edit.Snapshot, sendsWrites bool) (*pass, error) {
	const mostKept = 512 << 20
	r.Progress.Step(fmt.Sprintf("replaying %s to %s", result.Count(len(r.requests), "request"), name))
	i, at, err := service.StartFresh(ctx, r.main, snapshot, r.options.Old, r.requests[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer i.Close()
	p := &pass{answers: make([]Answer, len(r.requests)), build: newBuild(at, r.options)}
	defer p.build.Close()
	if err := p.run.Begin(ctx, i); err != nil {
		return nil, i.Explain(err)
	}
	finish, err := i.BeginCPU(ctx)
	if err != nil {
		return nil, i.Explain(err)
	}
	before, err := i.Vitals(ctx, false) // which, unlike those of the run, leave out the profilers' start and end
	if err != nil {
		return nil, i.Explain(err)
	}
	defer p.build.Follow(i.PID())()
	sending, stop := context.WithCancel(sending)
	defer stop()
	var kept, sent atomic.Int64
	r.paceNote, _ = sendAtPace(sending, r.options, slices.Values(r.requests), func(n int, request traffic.Request) {
		if sendsWrites || !request.MayWrite() {
			p.answers[n] = p.build.Ask(ctx, request)
		}
		if sent.Add(1); kept.Add(int64(p.answers[n].Size())) > mostKept || i.IsOver() {
			stop()
		}
	})
	if p.sent = int(sent.Load()); p.sent < len(r.requests) && kept.Load() > mostKept {
		r.judge.NotePartial(tooMuchToKeep)
		r.Warn(fmt.Sprintf("Only the first %s requests were used, as their answers fill %d MB.", result.Grouped(int64(p.sent)), mostKept>>20))
	}
	after, err := i.Vitals(ctx, false)
	if err == nil {
		p.run.CPU, err = finish(0)
	}
	if err == nil {
		err = p.run.Update(ctx, i)
	}
	if err = i.Explain(err); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.run.Before, p.run.After = before, after
	p.build.setCost(p.run.Capture, int64(p.sent))
	return p, nil
}

// moved returns the lines that account for a change in CPU or bytes.
func (r *replayer) moved(old edit.Snapshot, passes [2]*pass, m *result.Mirror) (moved []result.MovedLine, err error) {
	const leastChange = 0.2
	var sides [2]*analysis.Profiled
	for side, v := range analysis.BothVersions(old, r.Disk()) {
		cost := [2]result.MirrorSide{m.Old, m.New}[side]
		p := &analysis.Profiled{Benchmark: r.main.Benchmark, Profile: new(workload.Profile)}
		r.main.Charge(p.Profile, &passes[side].run, 1, workload.ProfileRequest{Code: analysis.CodeOf(r.Project, v.Snapshot), LineFor: r.LineFor})
		p.NsPerOp, p.Busy, p.BytesPerOp, p.AllocsPerOp, p.Each = float64(cost.CPUPerRequest), 1, cost.BytesPerRequest, cost.AllocsPerRequest, "a request"
		sides[side] = p
		if err := r.Keep(side+1, v, p); err != nil {
			return nil, err
		}
	}
	for _, row := range []result.Row{
		{Unit: result.UnitCPU, Old: float64(m.Old.CPUPerRequest), New: float64(m.New.CPUPerRequest), PerRequest: true},
		{Unit: result.UnitBytes, Old: m.Old.BytesPerRequest, New: m.New.BytesPerRequest},
	} {
		if min(row.Old, row.New) < (1-leastChange)*max(row.Old, row.New) {
			moved = append(moved, r.CompareProfiles(old, r.Disk(), sides, row)...)
		}
	}
	return moved, nil
}
