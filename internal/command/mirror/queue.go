package mirror

import (
	"sync"

	"github.com/hotline/hotline/internal/traffic"
)

// An exchange is a request, with the old build's answer.
type exchange struct {
	request traffic.Request
	old     Answer
}

func (e exchange) size() int { return e.request.Size() + e.old.Size() }

const queueLength, queueBytes = 2000, 64 << 20

// A queue hands exchanges to workers. It never waits: what finds no room is refused.
type queue struct {
	items   chan exchange
	workers sync.WaitGroup

	mu       sync.Mutex
	bytes    int // of those that wait or are being worked on
	isClosed bool
}

func startQueue(workers int, work func(exchange)) *queue {
	q := &queue{items: make(chan exchange, queueLength)}
	for range workers {
		q.workers.Go(func() {
			for item := range q.items {
				work(item)
				q.mu.Lock()
				q.bytes -= item.size()
				q.mu.Unlock()
			}
		})
	}
	return q
}

func (q *queue) offer(item exchange) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed || len(q.items) == queueLength || q.bytes > 0 && q.bytes+item.size() > queueBytes {
		return false
	}
	q.bytes += item.size()
	q.items <- item
	return true
}

// close returns once all that was taken has been worked on.
func (q *queue) close() {
	q.mu.Lock()
	q.isClosed = true
	close(q.items)
	q.mu.Unlock()
	q.workers.Wait()
}
