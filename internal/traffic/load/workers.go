package load

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

// A carrier takes a request to its server, and blocks until the reply has ended.
type carrier interface {
	// carry fills in o, and returns the Server header. It resends nothing.
	carry(ctx context.Context, t *target, o *outcome) (server []byte, err error)
	// closeIdle closes one connection that is not in use, if there is one.
	closeIdle() bool
}

// A crew is the engine that runs anywhere: a goroutine for each request in flight.
type crew struct {
	*run
	newCarrier func() carrier
	alarm      *alarm
	turn       sync.Mutex // its holder waits for the next request to fall due
	size       atomic.Int64
}

func (r *run) driveWorkers(ctx context.Context) (result.Generator, error) {
	generator := result.Generator{Engine: "portable", Threads: runtime.GOMAXPROCS(0)}
	c := &crew{run: r, newCarrier: r.linkCarriers()}
	if r.needsNetHTTP() {
		generator.Engine, c.newCarrier = "net/http", r.standardCarriers()
	}
	if r.hasGRPC() {
		generator.Engine, c.newCarrier = "grpc", r.rpcCarriers(c.newCarrier)
	}
	var err error
	if c.alarm, err = newAlarm(); err != nil {
		return generator, noConnection(result.LimitFiles)
	}
	defer c.alarm.close()
	defer context.AfterFunc(ctx, c.alarm.close)()

	cpu := proc.UsageOf(os.Getpid()).CPU
	// A ticket may be given back just as the last worker leaves.
	for ctx.Err() == nil && !r.schedule.finished(r.now()) {
		var workers sync.WaitGroup
		c.size.Store(int64(r.Connections))
		for range r.Connections {
			workers.Go(func() { c.work(ctx) })
		}
		workers.Wait()
	}
	generator.Busy = min(1, float64(proc.UsageOf(os.Getpid()).CPU-cpu)/float64(r.now()+1)/float64(generator.Threads))
	for last := c.newCarrier(); last.closeIdle(); {
	}
	return generator, nil
}

func (c *crew) work(ctx context.Context) {
	carrier := c.newCarrier()
	outcomes := make([]outcome, 1)
	for o := &outcomes[0]; c.await(ctx, o); {
		server, err := carrier.carry(ctx, o.target, o)
		o.ended = c.now()
		if err != nil {
			if ctx.Err() != nil {
				c.ledger.abandon(o, o.ended)
				return
			}
			if o.connected == 0 {
				if remedy := c.postpone(o.ticket, err); remedy != countAsFailed {
					if !c.makeRoom(remedy, carrier) {
						return
					}
					continue
				}
			}
			o.fail(err)
		}
		c.ledger.record(outcomes, server)
	}
}

// await starts o once a request is due. It returns false if none ever will be.
func (c *crew) await(ctx context.Context, o *outcome) bool {
	free := o.ended
	if c.schedule.paced {
		c.turn.Lock()
		defer c.turn.Unlock()
	}
	for ctx.Err() == nil {
		now := c.now()
		t, ok := c.schedule.take(now, free)
		if ok || t.due == never {
			*o = outcome{ticket: t, began: now}
			return ok
		}
		if c.schedule.paced {
			c.alarm.sleep(t.due - now)
		} else {
			time.Sleep(t.due - now)
		}
	}
	return false
}

// makeRoom answers a shortage, and reports whether the worker is to stay.
func (c *crew) makeRoom(remedy remedy, carrier carrier) bool {
	if remedy == useFewer && (len(c.origins) != 1 || c.Redirects > 0) && carrier.closeIdle() {
		return true
	}
	if remedy == useFewer {
		if c.size.Add(-1) > 0 {
			return false
		}
		c.size.Add(1)
	}
	time.Sleep(shortagePause)
	return true
}
