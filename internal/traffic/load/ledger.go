package load

import (
	"slices"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// maxErrors bounds the distinct error messages that are kept.
const maxErrors = 20

// A group is the requests of one row of the report.
type group struct {
	stats.Series
	succeeded int64
}

func (g *group) add(o *outcome) {
	g.Series.Add(o.ended-o.due, 1)
	if o.succeeded() {
		g.succeeded++
	}
}

// A ledger adds up outcomes, in memory that does not grow with their number.
type ledger struct {
	run *run

	mu              sync.Mutex
	all             group
	service         stats.Series
	timeline, byDue stats.Timeline // by when a request ended, and by when it was due
	byStatus        [statuses]*group
	byFailure       map[result.Failure]*group
	byTarget        []group // nil for one target
	timings         []result.Timing
	faults          []fault

	firstStart, lastStart, lastEnd time.Duration
	bytesIn, bytesOut              int64
	late, ownLate                  int64
	opened, fellBack, lostOnReuse  int64
	abandoned                      []time.Duration // how long each had waited
	abandonedDue                   []time.Duration
	overdue                        int64 // those of them that had waited longer than any reply took
	shortages                      []result.Limit
	ab                             *abLedger
	stream                         *stream
}

func newLedger(r *run) *ledger {
	l := &ledger{run: r, byFailure: map[result.Failure]*group{}, firstStart: never}
	if r.feed != nil || len(r.rows.names) > 1 {
		l.byTarget = make([]group, maxGroups+1)
	}
	if r.ABFigures {
		l.ab = new(abLedger)
	}
	if r.Stream != nil {
		l.stream = newStream(r)
	}
	return l
}

// record books outcomes. server is the Server header of one of the replies.
func (l *ledger) record(outcomes []outcome, server []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range outcomes {
		o := &outcomes[i]
		t := o.target
		l.all.add(o)
		l.timeline.Add(o.ended, o.ended-o.due, !o.succeeded())
		l.byDue.AddKind(o.due, o.ended-o.due, o.kindOfFailure(), 1)
		l.statusGroup(o).add(o)
		if l.byTarget != nil {
			l.byTarget[t.group].add(o)
		}
		if l.run.schedule.paced {
			l.recordPace(o)
		}
		l.firstStart, l.lastStart, l.lastEnd = min(l.firstStart, o.began), max(l.lastStart, o.began), max(l.lastEnd, o.ended)
		l.bytesIn, l.opened = l.bytesIn+o.Body, l.opened+int64(o.opened)
		if o.sent {
			l.bytesOut += int64(len(t.Body))
		}
		if o.Status > 0 && t.origin.blockedSince.Load() != 0 {
			t.origin.blockedSince.Store(0)
		}
		if o.opened == 0 && (o.failure == result.Closed || o.failure == result.Reset) {
			l.lostOnReuse++
		}
		if o.fellBack {
			l.fellBack++
		}
		if !o.succeeded() && len(l.faults) < maxErrors {
			if f := o.fault(); !slices.Contains(l.faults, f) {
				l.faults = append(l.faults, f)
			}
		}
		if l.ab != nil {
			l.ab.record(o, t, server)
		}
		if l.run.KeepsTimings {
			l.timings = append(l.timings, o.timing(l.run.start))
		}
		if l.stream != nil {
			l.stream.record(o, t)
		}
	}
}

func (l *ledger) statusGroup(o *outcome) *group {
	if o.failure != "" {
		if l.byFailure[o.failure] == nil {
			l.byFailure[o.failure] = new(group)
		}
		return l.byFailure[o.failure]
	}
	if l.byStatus[o.Status] == nil {
		l.byStatus[o.Status] = new(group)
	}
	return l.byStatus[o.Status]
}

func (l *ledger) recordPace(o *outcome) {
	l.service.Add(o.ended-o.began, 1)
	if o.began-o.due > result.LateAfter {
		l.late++
	}
	if o.ownFault {
		l.ownLate++
	}
}

// abandon books a request that was in flight when the run was interrupted.
func (l *ledger) abandon(o *outcome, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abandoned, l.abandonedDue = append(l.abandoned, now-o.due), append(l.abandonedDue, o.due)
}

func (l *ledger) noteShortage(limit result.Limit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.shortages, limit) {
		l.shortages = append(l.shortages, limit)
	}
}

func (l *ledger) tally() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return tally{at: l.run.now(), done: l.all.Count, failed: l.all.Count - l.all.succeeded, p99: l.all.Percentile(99)}
}

// An abLedger adds up what only ab's report shows.
type abLedger struct {
	result.ABFigures
	hasReply                            bool
	connect, processing, waiting, total stats.Series
}

func (a *abLedger) record(o *outcome, t *target, server []byte) {
	if o.failure == "" && !a.hasReply {
		a.hasReply, a.Server, a.DocumentLength = true, string(server), o.Body
	}
	if o.failure == "" && o.httpStatus()/100 != 2 {
		a.Non2xx++
	}
	if o.KeepAlive {
		a.KeptAlive++
	}
	if a.Received += max(o.Received, o.Body); o.sent {
		a.Sent += int64(max(t.message.Size, len(t.Body)))
	}
	connected, answered := o.milestones()
	a.connect.Add(connected-o.began, 1)
	a.processing.Add(o.ended-connected, 1)
	a.waiting.Add(answered-connected, 1)
	a.total.Add(o.ended-o.began, 1)
}

func (a *abLedger) figures() *result.ABFigures {
	a.Connect, a.Processing, a.Waiting, a.Total = a.connect.Phase(), a.processing.Phase(), a.waiting.Phase(), a.total.Phase()
	return &a.ABFigures
}
