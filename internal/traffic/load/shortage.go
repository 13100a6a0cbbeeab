package load

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/hotline/hotline/internal/result"
)

const (
	// shortagePause is how long to wait before asking again for what ran out.
	shortagePause = 20 * time.Millisecond
	// shortagePatience is how long to go on asking if not one connection has opened.
	shortagePatience = time.Second
)

// A remedy is what an engine does about a connection that did not open.
type remedy int

const (
	countAsFailed remedy = iota
	waitAndRetry         // ports, and places in a server's queue, come free with time
	useFewer             // connections
)

// shortageOf returns what this machine ran out of, if that is why a connection did not open.
func shortageOf(err error) result.Limit {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errnoLimits[errno]
}

// postpone gives back the ticket of a request whose connection did not open,
// if that is no failure of the server's.
func (r *run) postpone(t ticket, err error) remedy {
	o, limit, now := t.target.origin, shortageOf(err), r.now()
	// Where TCP would wait for a place in the server's queue, a Unix socket says to try again.
	if isQueueFull := r.UnixSocket != "" && errors.Is(err, syscall.EAGAIN); limit == "" && !isQueueFull || o.hasNoRoute {
		return countAsFailed
	}
	o.blockedSince.CompareAndSwap(0, int64(now))
	isHopeless := now-time.Duration(o.blockedSince.Load()) > cmp.Or(r.Timeout, never)
	if limit == "" && isHopeless {
		return countAsFailed
	}
	if r.schedule.giveBack(t); limit == "" {
		return waitAndRetry
	}
	r.ledger.noteShortage(limit)
	if taken := r.schedule.taken(); taken == 0 && now > shortagePatience || isHopeless && taken == r.ledger.tally().done {
		r.abort(noConnection(limit))
	}
	if limit == result.LimitPorts {
		return waitAndRetry
	}
	return useFewer
}

func noConnection(limit result.Limit) error {
	return fatalError{fmt.Errorf("could not open a connection, because this machine ran out of %s\nthe server is not at fault; %s", nameOf(limit), shortageRemedies[limit])}
}

func nameOf(limit result.Limit) string { return strings.ReplaceAll(string(limit), "-", " ") }

var shortageRemedies = map[result.Limit]string{
	result.LimitFiles:  "raise the limit on file descriptors with ulimit -n, or lower -c",
	result.LimitPorts:  "keep connections alive, lower -c, or widen this machine's range of ports",
	result.LimitMemory: "lower -c",
}
