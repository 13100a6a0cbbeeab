package load

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/result"
)

const (
	never     time.Duration = 1 << 62
	unbounded               = 1 << 62

	// grace is how long after the end a backlog of due requests may still go.
	grace = time.Second
)

// A ticket is leave to send one request.
type ticket struct {
	seq int64
	due time.Duration // without a rate, when it was taken
	// ownFault says that it is late because hotline was, not for want of a connection.
	ownFault bool
}

// A schedule hands out tickets. A backlog is only a number, so it takes no memory.
type schedule struct {
	paced   bool
	pace    pace
	span    time.Duration // until the last request is due
	total   int64
	closing time.Duration // no request starts after this
	isHeld  *atomic.Bool  // if set, whether to send nothing for now

	mu       sync.Mutex
	next     int64
	returned []int64
	// ownDelay is how far hotline has fallen behind by itself since a request was last on time.
	ownDelay time.Duration
}

func newSchedule(rate Rate, count int64, duration, rampTime time.Duration) (*schedule, error) {
	s := &schedule{paced: rate.IsFixed(), span: never, total: unbounded, closing: never}
	if count > 0 {
		s.total = count
	}
	switch {
	case duration > 0:
		s.span, s.closing = duration, duration
	case rate.IsRamp() && count > 0:
		s.span = time.Duration(min(2e9*float64(count)/(rate.From+rate.To), float64(never)))
	case rate.IsRamp() && rampTime == 0:
		return nil, errors.New("a ramp needs an end\ngive --duration or -n")
	}
	s.pace = newPace(rate, cmp.Or(rampTime, s.span))
	if s.paced && duration > 0 {
		s.total, s.closing = min(s.total, max(1, s.pace.dueBefore(duration))), duration+grace
	}
	return s, nil
}

// keepTo leaves only a turn's part of the requests.
func (s *schedule) keepTo(turn Turn) { s.pace.turn, s.total = turn, turn.Part(s.total) }

// take returns the next ticket, to a taker that has had room for it since free.
// If none is due, it returns only when the next is, which may be never.
func (s *schedule) take(now, free time.Duration) (t ticket, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isOver(now) {
		return ticket{due: never}, false
	}
	if s.isHeld != nil && s.isHeld.Load() {
		return ticket{due: now + time.Millisecond}, false
	}
	t = ticket{seq: s.next, due: now}
	if len(s.returned) > 0 {
		t.seq = s.returned[0]
	}
	if s.paced {
		if t.due = s.pace.due(t.seq); t.due > now {
			return t, false
		}
		if now-t.due <= result.LateAfter {
			s.ownDelay = 0
		} else {
			s.ownDelay = max(s.ownDelay, now-max(t.due, free))
			t.ownFault = s.ownDelay > result.LateAfter && now-t.due <= s.ownDelay+result.LateAfter
		}
	}
	if len(s.returned) > 0 {
		s.returned = s.returned[1:]
	} else {
		s.next++
	}
	return t, true
}

// giveBack takes a ticket whose request could not be started, for someone else to use.
func (s *schedule) giveBack(t ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, _ := slices.BinarySearch(s.returned, t.seq)
	s.returned = slices.Insert(s.returned, i, t.seq)
}

func (s *schedule) isOver(now time.Duration) bool {
	return now >= s.closing || s.next >= s.total && len(s.returned) == 0
}

func (s *schedule) finished(now time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isOver(now)
}

func (s *schedule) taken() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next - int64(len(s.returned))
}

// unsent tells record how long each request had waited that was overdue and
// still not sent when the run stopped. A large backlog is told in groups.
func (s *schedule) unsent(stopped time.Duration, record func(waited time.Duration, count int64)) {
	if !s.paced {
		return
	}
	const maxGroups = 100_000
	stopped = min(stopped, s.closing)
	end := s.total
	if stopped-result.LateAfter < s.span {
		end = min(end, s.pace.dueBefore(max(0, stopped-result.LateAfter)))
	}
	for _, seq := range s.returned {
		record(stopped-s.pace.due(seq), 1)
	}
	step := 1 + max(0, end-s.next)/maxGroups
	for seq := s.next; seq < end; seq += step {
		count := min(step, end-seq)
		record(stopped-s.pace.due(seq+count/2), count)
	}
}
