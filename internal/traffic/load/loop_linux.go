package load

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// drive runs the fastest engine that can carry the requests.
func (r *run) drive(ctx context.Context) (result.Generator, error) {
	if r.Portable || r.needsNetHTTP() || r.hasGRPC() || r.Lazy != nil || r.LocalAddress != nil || slices.ContainsFunc(r.origins, (*origin).isSecure) {
		return r.driveWorkers(ctx)
	}
	loops := make([]*loop, r.threads())
	generator := result.Generator{Engine: "epoll", Threads: len(loops)}
	for i := range loops {
		l, err := newLoop(r, (r.Connections+i)/len(loops))
		if err != nil {
			return generator, noConnection(result.LimitFiles)
		}
		defer l.close()
		loops[i] = l
	}
	var threads sync.WaitGroup
	for _, l := range loops {
		threads.Go(func() { l.spin(ctx) })
	}
	threads.Wait()
	for _, l := range loops {
		generator.Busy += l.busy / float64(len(loops))
	}
	return generator, nil
}

// threads leaves half the cores to the server, and uses no more than there is work for.
func (r *run) threads() int {
	const ratePerLoop, connectionsPerLoop = 25_000, 16
	if r.Threads > 0 {
		return min(r.Threads, r.Connections)
	}
	n := min(runtime.GOMAXPROCS(0)/2, r.Connections/connectionsPerLoop)
	if r.Rate.IsFixed() {
		n = min(n, 1+int(max(r.Rate.From, r.Rate.To)/float64(max(r.Turn.Of, 1))/ratePerLoop))
	}
	return max(1, n)
}

// A loop is the engine for plain HTTP/1 on Linux: many sockets on one thread.
type loop struct {
	*run
	poller  *poller
	buffer  []byte
	sockets []*socket   // by descriptor, and kept for when it is next used
	idle    [][]*socket // by origin
	peers   []peer      // by origin

	flying   flight
	capacity int
	free     time.Duration // since when it has had room for a request
	paused   time.Duration // until when it must not open a socket
	outcomes []outcome     // not yet in the ledger
	server   []byte
	busy     float64
}

func newLoop(r *run, capacity int) (*loop, error) {
	const bufferSize = 64 << 10
	l := &loop{run: r, capacity: capacity, buffer: make([]byte, bufferSize), idle: make([][]*socket, len(r.origins))}
	for _, o := range r.origins {
		l.peers = append(l.peers, peerAt(o.address))
	}
	var err error
	l.poller, err = newPoller(capacity)
	return l, err
}

func (l *loop) close() {
	for _, s := range l.sockets {
		if s != nil {
			s.close()
		}
	}
	l.poller.close()
}

func (l *loop) spin(ctx context.Context) {
	var waited time.Duration
	for ctx.Err() == nil {
		next := l.launch()
		l.ledger.record(l.outcomes, l.server)
		l.outcomes = l.outcomes[:0]
		if next == never && l.flying.count == 0 {
			break
		}
		before := l.now()
		events := l.poller.wait(before, next, l.flying.oldestDeadline(l.run))
		now := l.now()
		waited += now - before
		for _, e := range events {
			if int(e.Fd) != l.poller.timer {
				l.advance(l.sockets[e.Fd], e.Events)
			}
		}
		// Only now, or a reply that came in time could be taken for none.
		for l.flying.oldestDeadline(l.run) <= now {
			l.finish(l.flying.oldest, os.ErrDeadlineExceeded)
		}
	}
	l.ledger.record(l.outcomes, l.server)
	for s := l.flying.oldest; s != nil; s = s.newer {
		l.ledger.abandon(&s.outcome, l.now())
	}
	l.busy = 1 - float64(waited)/float64(l.now()+1)
}

// launch starts the requests that are due, as far as there is room. It returns
// when it must be called again, whatever else happens.
func (l *loop) launch() time.Duration {
	// Requests that fail at once take no room, and must not keep the loop from its sockets.
	for range l.capacity {
		if l.flying.count >= l.capacity {
			return never
		}
		now := l.now()
		t, ok := l.schedule.take(now, l.free)
		if !ok {
			return t.due
		}
		target := t.target
		s := l.takeIdle(target.origin)
		if s == nil && now < l.paused {
			l.schedule.giveBack(t)
			return l.paused
		}
		o := outcome{ticket: t, began: now, connected: now}
		if s == nil {
			var err error
			if s, err = l.open(target.origin); err != nil {
				l.failToOpen(o, err)
				continue
			}
			o.connected = 0
		}
		s.begin(o, &target.message)
		l.flying.add(s)
		l.send(s)
	}
	return 0
}

func (l *loop) takeIdle(o *origin) *socket {
	idle := l.idle[o.index]
	if len(idle) == 0 {
		return nil
	}
	l.idle[o.index] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (l *loop) open(o *origin) (*socket, error) {
	fd, err := l.peers[o.index].connect()
	if err != nil {
		return nil, err
	}
	if fd >= len(l.sockets) {
		l.sockets = append(l.sockets, make([]*socket, fd+1-len(l.sockets))...)
	}
	if l.sockets[fd] == nil {
		l.sockets[fd] = new(socket)
	}
	s := l.sockets[fd]
	s.fd, s.isOpen, s.origin = fd, true, o
	if err := l.poller.watch(fd); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (l *loop) failToOpen(o outcome, err error) {
	spare := slices.IndexFunc(l.idle, func(idle []*socket) bool { return len(idle) > 0 })
	switch remedy := l.postpone(o.ticket, err); {
	case remedy == countAsFailed:
		o.connected, o.ended = 0, l.now()
		o.fail(err)
		l.outcomes = append(l.outcomes, o)
	case remedy == useFewer && spare >= 0:
		l.takeIdle(l.origins[spare]).close()
	case remedy == useFewer && l.flying.count > 0:
		l.capacity = l.flying.count
	default:
		l.paused = l.now() + shortagePause
	}
}

// advance acts on a socket's events. It bears with one that is out of date.
func (l *loop) advance(s *socket, events uint32) {
	switch {
	case !s.isOpen:
	case !s.isFlying:
		if events&readable != 0 && !s.isQuiet(l.buffer) {
			l.idle[s.origin.index] = slices.DeleteFunc(l.idle[s.origin.index], func(idle *socket) bool { return idle == s })
			s.close()
		}
	default:
		if s.isWriting() {
			l.send(s)
		}
		if s.isFlying && events&readable != 0 {
			l.receive(s, events&hungUp != 0)
		}
	}
}

func (l *loop) send(s *socket) {
	s.send()
	switch {
	case s.connected > 0:
	case s.written > 0:
		s.connected, s.opened = l.now(), 1
	case s.writeErr != nil:
		l.finish(s, s.writeErr)
	}
}

func (l *loop) receive(s *socket, isHungUp bool) {
	if (l.ABFigures || l.KeepsTimings) && s.answered == 0 {
		s.answered = l.now()
	}
	switch err := s.receive(l.buffer, isHungUp); {
	case err == errWouldBlock:
	case err == errMoreToRead:
		l.poller.rewatch(s.fd)
	default:
		s.parser.KeepAlive = s.parser.KeepAlive && !isHungUp
		l.finish(s, err)
	}
}

func (l *loop) finish(s *socket, err error) {
	s.Reply, s.ended = s.parser.Reply, l.now()
	if err != nil {
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			err = s.explain(err)
		}
		s.fail(err)
	} else if len(l.server) == 0 {
		l.server = append(l.server, s.parser.Server...)
	}
	if l.flying.count >= l.capacity {
		l.free = s.ended
	}
	l.flying.remove(s)
	if s.KeepAlive = s.KeepAlive && s.sent && !s.message.Last; s.KeepAlive {
		l.idle[s.origin.index] = append(l.idle[s.origin.index], s)
	} else {
		s.close()
	}
	l.outcomes = append(l.outcomes, s.outcome)
}

// A flight is the sockets that await a reply. All have the same timeout, so the oldest is the next to meet it.
type flight struct {
	oldest, newest *socket
	count          int
}

func (f *flight) add(s *socket) {
	if s.isFlying, s.older, s.newer = true, f.newest, nil; f.newest != nil {
		f.newest.newer = s
	} else {
		f.oldest = s
	}
	f.newest = s
	f.count++
}

func (f *flight) remove(s *socket) {
	if s.older != nil {
		s.older.newer = s.newer
	} else {
		f.oldest = s.newer
	}
	if s.newer != nil {
		s.newer.older = s.older
	} else {
		f.newest = s.older
	}
	s.isFlying = false
	f.count--
}

func (f *flight) oldestDeadline(r *run) time.Duration {
	if f.oldest == nil {
		return never
	}
	return r.deadline(f.oldest.began)
}
