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
	// feedPause is how long to wait for a target that is not ready.
	feedPause = 200 * time.Microsecond
)

// A ticket is leave to send one request.
type ticket struct {
	seq    int64
	target *target
	due    time.Duration // without a rate, when it was taken
	// issued is when it was first due. It never falls as seq rises, which vegeta's plot requires.
	issued time.Duration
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
	// targetFor returns nil if the next target is not ready, and false if there are no more.
	targetFor func(seq int64) (_ *target, hasMore bool)

	mu       sync.Mutex
	next     int64
	latest   time.Duration // that a ticket was issued for
	returned []ticket
	// ownDelay is how far hotline has fallen behind by itself since a request was last on time.
	ownDelay time.Duration
	// starved is how long it has had no target when one was wanted, as of lastStarved.
	starved, lastStarved time.Duration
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
	t = ticket{seq: s.next}
	if len(s.returned) > 0 {
		t = s.returned[0]
	}
	if t.due = now; s.paced {
		if t.due = s.pace.due(t.seq); t.due > now {
			return t, false
		}
	}
	if len(s.returned) > 0 {
		s.returned = s.returned[1:]
	} else if t.target, ok = s.targetFor(t.seq); !ok {
		s.total = s.next
		return ticket{due: never}, false
	} else if t.target == nil {
		const longestGap = 20 * time.Millisecond // between two tries of one wait
		if gap := now - s.lastStarved; gap > 0 && gap < longestGap {
			s.starved += gap
		}
		s.ownDelay, s.lastStarved = max(s.ownDelay, now-t.due), max(s.lastStarved, now)
		return ticket{due: now + feedPause}, false
	} else {
		s.latest = max(s.latest, t.due) // another taker may have read the clock later, and come sooner
		s.next, t.issued = s.next+1, s.latest
	}
	if t.ownFault = false; now-t.due <= result.LateAfter {
		s.ownDelay = 0
	} else {
		s.ownDelay = max(s.ownDelay, now-max(t.due, free))
		t.ownFault = s.ownDelay > result.LateAfter && now-t.due <= s.ownDelay+result.LateAfter
	}
	return t, true
}

// giveBack takes a ticket whose request could not be started, for someone else to use.
func (s *schedule) giveBack(t ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, _ := slices.BinarySearchFunc(s.returned, t, func(a, b ticket) int { return cmp.Compare(a.seq, b.seq) })
	s.returned = slices.Insert(s.returned, i, t)
}

func (s *schedule) isOver(now time.Duration) bool {
	return now >= s.closing || s.next >= s.total && len(s.returned) == 0
}

func (s *schedule) finished(now time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isOver(now)
}

// limit returns the most tickets that there will be.
func (s *schedule) limit() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total
}

func (s *schedule) taken() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next - int64(len(s.returned))
}

// unsent tells record when each request was due, and how long it had waited, that was overdue and
// still not sent when the run stopped. A large backlog is told in groups.
func (s *schedule) unsent(stopped time.Duration, record func(due, waited time.Duration, count int64)) {
	if !s.paced {
		return
	}
	const maxGroups = 100_000
	stopped = min(stopped, s.closing)
	end := s.total
	if stopped-result.LateAfter < s.span {
		end = min(end, s.pace.dueBefore(max(0, stopped-result.LateAfter)))
	}
	for _, t := range s.returned {
		record(t.due, stopped-t.due, 1)
	}
	step := 1 + max(0, end-s.next)/maxGroups
	for seq := s.next; seq < end; seq += step {
		count := min(step, end-seq)
		due := s.pace.due(seq + count/2)
		record(due, stopped-due, count)
	}
}
