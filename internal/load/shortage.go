package load

import (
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

// shortageOf returns what this machine ran out of, if that is why a connection did not open.
func shortageOf(err error) result.Limit {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errnoLimits[errno]
}

// postpone gives back the ticket of a request that never left, which is no failure of the server's.
func (r *run) postpone(t ticket, limit result.Limit) {
	r.schedule.giveBack(t)
	r.ledger.noteShortage(limit)
	if r.schedule.taken() == 0 && r.now() > shortagePatience {
		r.abort(noConnection(limit))
	}
}

func noConnection(limit result.Limit) error {
	return fatalError{fmt.Errorf("could not open one connection, for want of %s on this machine\nthe server is not at fault; %s", nameOf(limit), shortageRemedies[limit])}
}

func nameOf(limit result.Limit) string { return strings.ReplaceAll(string(limit), "-", " ") }

var shortageRemedies = map[result.Limit]string{
	result.LimitFiles:  "raise the limit on file descriptors with ulimit -n, or lower -c",
	result.LimitPorts:  "keep connections alive, lower -c, or widen this machine's range of ports",
	result.LimitMemory: "lower -c",
}
