package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hotline/hotline/internal/command/mirror"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A replayer is a session of "hotline mirror" on source.
type replayer struct {
	*session
	mirror   mirror.Options
	judge    *mirror.Judge
	requests []traffic.Request
	paceNote string
}

const tooMuchToKeep = "only the first part of the file fits in memory; split it, or replay it to --old and --new"

// A pass is the replay of all requests to one fresh process.
type pass struct {
	answers []mirror.Answer
	sent    int // how many were, from the first
	run     workload.Run
	build   *mirror.Build
}

// MirrorSource builds a service at a revision and in the working tree, and replays a file to each. They may
// want the same port, so they run in turn: old, new and, if their answers differ, old again. Fresh processes
// need no request to be sent twice, so a counter or a cache in them is compared too. A write may reach beyond its
// process, so only the first two runs get those.
func MirrorSource(ctx context.Context, options Options, base string, o mirror.Options) (*result.Mirror, error) {
	file, err := files.Open(o.Replay, o.Format)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, isAll, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	r := &replayer{mirror: o, judge: mirror.NewJudge(o)}
	r.requests = slices.Collect(r.judge.Sendable(o, slices.Values(all), new(int64)))
	if r.session, err = open(ctx, "mirror", options); err != nil {
		return nil, err
	}
	defer r.close()
	if !isAll {
		r.warn(files.PartNote(len(all)))
		r.judge.NotePartial(tooMuchToKeep)
	}
	old, err := r.checkout(ctx, base)
	if err != nil {
		return nil, err
	}
	if _, err := r.buildProgram(ctx, old.Snapshot); err != nil {
		return nil, fmt.Errorf("in %s, %w", base, err)
	}
	if _, err := r.buildProgram(ctx, r.disk()); err != nil {
		return nil, err
	}
	if err := r.startRunFolder(); err != nil {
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
	r.header.Warnings = append(r.header.Warnings, m.Warnings...)
	m.Header = r.header
	return m, errors.Join(err, r.raw.SaveResult(m))
}

func (r *replayer) replayToBoth(ctx context.Context, old edit.Snapshot) (passes [2]*pass, err error) {
	// --duration and an interruption end a pass. The later ones still run, flat out, or there would be nothing to compare.
	sending, stop := r.mirror.Limit(ctx)
	defer stop()
	interrupted, ctx := ctx, context.WithoutCancel(ctx)
	next := func(name string, tree edit.Snapshot, sendsWrites bool) (*pass, error) {
		p, err := r.replay(ctx, sending, name, tree, sendsWrites)
		if sending = interrupted; interrupted.Err() != nil {
			sending, r.mirror.Speed = ctx, 0
		}
		if p != nil && p.sent < len(r.requests) {
			r.judge.NotePartial(mirror.StoppedEarly)
			r.requests = r.requests[:p.sent]
		}
		return p, err
	}
	if passes[0], err = next("the old build", old, true); err != nil || len(r.requests) == 0 {
		return passes, cmp.Or(err, context.Cause(interrupted))
	}
	if passes[1], err = next("the new build", r.disk(), true); passes[1] == nil {
		return passes, err
	}
	var baselines []*pass
	compareOne, fewestBaselines := (*mirror.Judge).Compare, 1
	if slices.ContainsFunc(r.requests, traffic.Request.MayWrite) {
		compareOne, fewestBaselines = (*mirror.Judge).CompareByReads, 2
	}
	compare := func(j *mirror.Judge) *result.Mirror {
		for i, request := range r.requests {
			compareOne(j, request, passes[0].answers[i], passes[1].answers[i], func(n int) (mirror.Answer, bool) {
				if n == len(baselines) || request.MayWrite() {
					return mirror.Answer{}, false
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
	for hasReads && len(baselines) < mostBaselines && slices.ContainsFunc(compare(mirror.NewJudge(r.mirror)).Differences, needsMore) {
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
func (r *replayer) replay(ctx, sending context.Context, name string, tree edit.Snapshot, sendsWrites bool) (*pass, error) {
	const mostKept = 512 << 20
	r.Progress.Step(fmt.Sprintf("replaying %s to %s", result.Count(len(r.requests), "request"), name))
	build, err := r.runner.WithAgent(ctx, gotool.Build{Snapshot: tree})
	if err != nil {
		return nil, err
	}
	i, at, err := r.runner.StartService(ctx, build, r.program, r.mirror.Old, r.requests[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer i.Close()
	p := &pass{answers: make([]mirror.Answer, len(r.requests)), build: mirror.NewBuild(at, r.mirror)}
	defer p.build.Close()
	if err := p.run.Begin(ctx, i); err != nil {
		return nil, i.ExplainExit(err)
	}
	finish, err := i.BeginCPU(ctx)
	if err != nil {
		return nil, i.ExplainExit(err)
	}
	before, err := i.Vitals(ctx, false) // which, unlike those of the run, leave out the profilers' start and end
	if err != nil {
		return nil, i.ExplainExit(err)
	}
	defer p.build.Follow(i.PID())()
	sending, stop := context.WithCancel(sending)
	defer stop()
	var kept, sent atomic.Int64
	r.paceNote, _ = mirror.Pace(sending, r.mirror, slices.Values(r.requests), func(n int, request traffic.Request) {
		if sendsWrites || !request.MayWrite() {
			p.answers[n] = p.build.Ask(ctx, request)
		}
		if sent.Add(1); kept.Add(int64(p.answers[n].Size())) > mostKept || i.IsOver() {
			stop()
		}
	})
	if p.sent = int(sent.Load()); p.sent < len(r.requests) && kept.Load() > mostKept {
		r.judge.NotePartial(tooMuchToKeep)
		r.warn(fmt.Sprintf("Only the first %s requests were used, as their answers fill %d MB.", result.Grouped(int64(p.sent)), mostKept>>20))
	}
	after, err := i.Vitals(ctx, false)
	if err == nil {
		p.run.CPU, err = finish(0)
	}
	if err == nil {
		err = p.run.Update(ctx, i)
	}
	if err = i.ExplainExit(err); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.run.Before, p.run.After = before, after
	p.build.SetCost(p.run.Capture, int64(p.sent))
	return p, nil
}

// moved returns the lines that account for a change in CPU or bytes.
func (r *replayer) moved(old edit.Snapshot, passes [2]*pass, m *result.Mirror) (moved []result.MovedLine, err error) {
	const leastChange = 0.2
	var sides [2]*profiled
	for side, v := range bothVersions(old, r.disk()) {
		cost := [2]result.MirrorSide{m.Old, m.New}[side]
		p := r.chargeRun(&passes[side].run, newProjectCode(r.project, v.tree), 0)
		p.nsPerOp, p.busy, p.bytesPerOp, p.allocsPerOp, p.each = float64(cost.CPUPerRequest), 1, cost.BytesPerRequest, cost.AllocsPerRequest, "a request"
		sides[side] = p
		if err := r.keep(side+1, v, p); err != nil {
			return nil, err
		}
	}
	for _, row := range []result.Row{
		{Unit: result.UnitCPU, Old: float64(m.Old.CPUPerRequest), New: float64(m.New.CPUPerRequest), PerRequest: true},
		{Unit: result.UnitBytes, Old: m.Old.BytesPerRequest, New: m.New.BytesPerRequest},
	} {
		if min(row.Old, row.New) < (1-leastChange)*max(row.Old, row.New) {
			moved = append(moved, r.compareProfiles(old, r.disk(), sides, row)...)
		}
	}
	return moved, nil
}
