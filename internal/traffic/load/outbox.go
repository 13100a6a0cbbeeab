package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// An outbox writes in the background. If its reader is slow, new requests are
// held back, while those in flight are still seen to on time.
type outbox struct {
	isFull atomic.Bool

	mu        sync.Mutex
	pending   []byte
	fullSince time.Time
	heldUp    time.Duration

	wake, closing, done chan struct{}
	err                 error // set before done is closed
}

const (
	outboxBatch = 64 << 10
	outboxLimit = 1 << 20
)

func newOutbox(w io.Writer, failed func(error)) *outbox {
	o := &outbox{wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		var batch []byte
		// A reader may be following the results live.
		for tick, isLast := time.Tick(250*time.Millisecond), false; !isLast; {
			select {
			case <-o.wake:
			case <-tick:
			case <-o.closing:
				isLast = true
			}
			if batch = o.swap(batch); len(batch) == 0 {
				continue
			}
			if _, err := w.Write(batch); err != nil {
				o.err = fmt.Errorf("cannot write the results: %w", err)
				failed(o.err)
				return
			}
		}
	}()
	return o
}

func (o *outbox) add(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending = append(o.pending, line...); len(o.pending) >= outboxLimit && !o.isFull.Swap(true) {
		o.fullSince = time.Now()
	}
	if len(o.pending) >= outboxBatch && len(o.wake) == 0 {
		o.wake <- struct{}{}
	}
}

func (o *outbox) swap(spare []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isFull.Swap(false) {
		o.heldUp += time.Since(o.fullSince)
	}
	batch := o.pending
	o.pending = spare[:0]
	return batch
}

// waited returns for how long requests have been held back.
func (o *outbox) waited() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isFull.Load() {
		return o.heldUp + time.Since(o.fullSince)
	}
	return o.heldUp
}

// close waits until all is written or, once ctx has ended, for a moment.
func (o *outbox) close(ctx context.Context) error {
	close(o.closing)
	select {
	case <-o.done:
		return o.err
	case <-ctx.Done():
	}
	select {
	case <-o.done:
		return o.err
	case <-time.After(time.Second):
		return errors.New("not all results were written, as their reader had stopped reading")
	}
}
