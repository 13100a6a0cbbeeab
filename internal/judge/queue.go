package judge

import (
	"context"
)

// A queue does work in the background, one piece after another.
type queue struct {
	ctx  context.Context
	stop context.CancelFunc
	last chan struct{} // closed when all work so far is done
}

func startQueue(ctx context.Context) *queue {
	q := &queue{last: make(chan struct{})}
	q.ctx, q.stop = context.WithCancel(ctx)
	close(q.last)
	return q
}

func (q *queue) add(work func(context.Context)) {
	before, done := q.last, make(chan struct{})
	q.last = done
	go func() {
		defer close(done)
		<-before
		work(q.ctx)
	}()
}

// finish waits for all work.
func (q *queue) finish() { <-q.last }

// cancel stops the work, and waits for it.
func (q *queue) cancel() {
	q.stop()
	q.finish()
}
