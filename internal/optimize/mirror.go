package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/mirror"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
)

// A replayer is a session of "hotline mirror" on source.
type replayer struct {
	*session
	mirror   mirror.Options
	judge    *mirror.Judge
	requests []traffic.Request
	paceNote string
}

// A pass is the replay of all requests to one fresh process.
type pass struct {
	answers []mirror.Answer
	sent    int // how many were, from the first
	run     workload.Run
	build   *mirror.Build
}

// MirrorSource builds a service at a revision and in the working tree, and replays a file to each. They may
// want the same port, so they run in turn: old, new and, if their answers differ, old again. Fresh processes
// need no request to be sent twice, so a counter or a cache in them is compared too.
func MirrorSource(ctx context.Context, options Options, base string, o mirror.Options) (*result.Mirror, error) {
	file, err := traffic.Open(o.Replay, o.Format)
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
		r.warn(traffic.PartNote(len(all)))
	}
	old, err := r.checkout(ctx, base)
	if err != nil {
		return nil, err
	}
	if _, err := r.buildProgram(ctx, old.Tree); err != nil {
		return nil, fmt.Errorf("in %s, %w", base, err)
	}
	if _, err := r.buildProgram(ctx, nil); err != nil {
		return nil, err
	}
	if err := r.startRunFolder(); err != nil {
		return nil, err
	}
	var passes [2]*pass
	if len(r.requests) > 0 {
		if passes, err = r.replayToBoth(ctx, old.Tree); passes[1] == nil {
			return nil, err
		}
	}
	r.judge.NoteFile(file, r.paceNote)
	m := r.judge.Result()
	if m.Base = old.Commit; passes[1] != nil {
		m.Old, m.New = passes[0].build.Side(), passes[1].build.Side()
		m.Old.Name, m.New.Name = base, "the working tree"
		if err == nil && ctx.Err() == nil {
			m.Moved, err = r.moved(old.Tree, passes, m)
		}
	}
	r.header.Warnings = append(r.header.Warnings, m.Warnings...)
	m.Header = r.header
	return m, errors.Join(err, r.raw.SaveResult(m))
}

func (r *replayer) replayToBoth(ctx context.Context, old edit.Tree) (passes [2]*pass, err error) {
	// --duration bounds the first pass, and the others send as many as it did.
	first, stop := r.mirror.Limit(ctx)
	defer stop()
	if passes[0], err = r.replay(ctx, first, "the old build", old); err != nil {
		return passes, err
	}
	r.requests = r.requests[:passes[0].sent]
	if passes[1], err = r.replay(ctx, ctx, "the new build", nil); passes[1] == nil {
		return passes, err
	}
	r.requests = r.requests[:passes[1].sent]
	compare := func(j *mirror.Judge) {
		for i, request := range r.requests {
			j.Compare(request, passes[0].answers[i], passes[1].answers[i], nil)
		}
	}
	const mostBaselines = 3
	trial := mirror.NewJudge(r.mirror)
	compare(trial)
	for n, found := 1, len(trial.Result().Differences); n < mostBaselines && found > 0 && err == nil && ctx.Err() == nil; n++ {
		again, err := r.replay(ctx, ctx, "the old build again", old)
		if err != nil {
			return passes, err
		}
		for i, request := range r.requests[:again.sent] {
			trial.Learn(request, passes[0].answers[i], again.answers[i])
			r.judge.Learn(request, passes[0].answers[i], again.answers[i])
		}
		// A difference that many requests show, and that no run of the old build does, needs no more runs.
		found = len(slices.DeleteFunc(trial.Result().Differences, func(d result.Difference) bool { return d.Count >= 5 }))
	}
	compare(r.judge)
	return passes, err
}

// replay starts a version, and sends it the requests until sending ends. After a crash or an
// interruption, it returns what it has.
func (r *replayer) replay(ctx, sending context.Context, name string, tree edit.Tree) (*pass, error) {
	const mostKept = 512 << 20
	r.Progress.Step(fmt.Sprintf("replaying %s to %s", result.Count(len(r.requests), "request"), name))
	build, err := r.runner.WithAgent(ctx, gotool.Build{Tree: tree})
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
	defer p.build.Follow(i.PID())()
	sending, stop := context.WithCancel(sending)
	defer stop()
	var kept, sent atomic.Int64
	r.paceNote = mirror.Pace(sending, r.mirror, slices.Values(r.requests), func(n int, request traffic.Request) {
		p.answers[n] = p.build.Ask(context.WithoutCancel(ctx), request)
		if sent.Add(1); kept.Add(int64(p.answers[n].Size())) > mostKept || i.IsOver() {
			stop()
		}
	})
	if p.sent = int(sent.Load()); kept.Load() > mostKept {
		r.warn(fmt.Sprintf("Only the first %s requests were used, as their answers fill %d MB.", result.Grouped(int64(p.sent)), mostKept>>20))
	}
	if ctx.Err() != nil {
		return p, nil
	}
	if p.run.CPU, err = finish(0); err == nil {
		err = p.run.Update(ctx, i)
	}
	if err = i.ExplainExit(err); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.build.SetCost(p.run.Capture, int64(p.sent))
	return p, nil
}

// moved returns the lines that account for a change in CPU or bytes.
func (r *replayer) moved(old edit.Tree, passes [2]*pass, m *result.Mirror) (moved []result.MovedLine, err error) {
	const leastChange = 0.2
	var sides [2]*profiled
	for side, v := range bothVersions(old, nil) {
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
			moved = append(moved, r.compareProfiles(old, nil, sides, row)...)
		}
	}
	return moved, nil
}
