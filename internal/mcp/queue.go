package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/report/brief"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A task is a command with its options.
type task struct {
	name, dir string
	run       func(context.Context, *workspace.Workspace, command.Output) (result.Report, error)
}

// A job is a task that has been queued.
type job struct {
	id       string
	stop     context.CancelFunc
	progress lastLine
	done     chan struct{}

	// These are set once done is closed.
	brief *brief.Brief
	err   error
	edits func() string // describes the files that have changed since the job read them; may be nil
}

var errCancelled = errors.New("the job was cancelled")

// reply is that of a job that is done.
func (j *job) reply() reply {
	if j.err != nil {
		return failure(j.id, j.err)
	}
	if j.edits != nil {
		if edited := j.edits(); edited != "" {
			return failure(j.id, fmt.Errorf("%s changed after the job began, so its result is not about your files; call the tool again", edited))
		}
	}
	return reply{Status: done, Job: j.id, Brief: *j.brief}
}

// A queue runs jobs in order and one at a time, as each would disturb the timing of another.
type queue struct {
	ctx  context.Context
	kept *store.Store

	mu      sync.Mutex
	jobs    []*job
	count   int
	last    chan struct{} // closed once every job so far has ended
	working sync.WaitGroup

	// warm belongs to the job that is running. It is the workspace of the latest directory.
	warm    *workspace.Workspace
	warmDir string
}

func newQueue(ctx context.Context, kept *store.Store) *queue {
	q := &queue{ctx: ctx, kept: kept, last: make(chan struct{})}
	close(q.last)
	return q
}

func (q *queue) add(t task) *job {
	const mostKept = 50
	q.mu.Lock()
	defer q.mu.Unlock()
	q.count++
	ctx, stop := context.WithCancel(q.ctx)
	j := &job{id: fmt.Sprint(t.name, "-", q.count), stop: stop, done: make(chan struct{})}
	fmt.Fprintln(&j.progress, "waiting for an earlier job")
	if q.jobs = append(q.jobs, j); len(q.jobs) > mostKept && q.jobs[0].isDone() {
		q.jobs = q.jobs[1:]
	}
	earlier, ended := q.last, make(chan struct{})
	q.last = ended
	q.working.Go(func() {
		defer stop()
		select {
		case <-earlier:
			j.brief, j.err = q.run(ctx, j, t)
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			j.err = errCancelled
		}
		close(j.done)
		<-earlier
		close(ended)
	})
	return j
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (q *queue) run(ctx context.Context, j *job, t task) (_ *brief.Brief, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("hotline has a bug, which this call brings out: %v", fault)
		}
	}()
	if q.warmDir != t.dir {
		q.release()
		q.warm, q.warmDir = workspace.New(t.dir, q.kept), t.dir
	}
	defer q.kept.Trim()
	r, err := t.run(ctx, q.warm, command.Output{
		Progress: progress.New(&j.progress, 0),
		OnOpen:   func(opened *command.Job) { j.edits = opened.EditedFiles },
	})
	if err != nil {
		return nil, err
	}
	return brief.Of(r), nil
}

func (q *queue) find(id string) (*job, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.IndexFunc(q.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return q.jobs[i], nil
	}
	if len(q.jobs) == 0 {
		return nil, fmt.Errorf("there is no job %q, as none has been started; call diagnose, verify or compare", id)
	}
	return nil, fmt.Errorf("there is no job %q; the latest is %q", id, q.jobs[len(q.jobs)-1].id)
}

// close waits for the jobs, whose context must have ended.
func (q *queue) close() {
	q.working.Wait()
	q.release()
}

func (q *queue) release() {
	if q.warm != nil {
		q.warm.Close()
	}
}

// A lastLine keeps what was last written to it.
type lastLine struct{ text atomic.Pointer[string] }

func (l *lastLine) Write(p []byte) (int, error) {
	l.text.Store(new(strings.TrimSpace(string(p))))
	return len(p), nil
}

func (l *lastLine) String() string { return *l.text.Load() }
