package load

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	hungUp   = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	readable = unix.EPOLLIN | hungUp
	// Edges alone are reported, so a socket is registered once for its whole life.
	watched = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET
)

// A poller waits for sockets, and for a timer that is finer than epoll's milliseconds.
type poller struct {
	fd, timer int
	armed     time.Duration // when the timer rings
	isBrisk   bool          // the last wait ended soon
	events    []unix.EpollEvent
}

func newPoller(capacity int) (p *poller, err error) {
	p = &poller{events: make([]unix.EpollEvent, capacity+1)}
	if p.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	if p.timer, err = newTimer(); err != nil {
		unix.Close(p.fd)
		return nil, err
	}
	if err := p.watch(p.timer); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *poller) close() {
	unix.Close(p.timer)
	unix.Close(p.fd)
}

func (p *poller) watch(fd int) error {
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: watched, Fd: int32(fd)})
}

// rewatch has a socket reported again if it is still ready.
func (p *poller) rewatch(fd int) {
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: watched, Fd: int32(fd)}) // at worst, the request times out
}

// wait returns the events that have come by the time due, or soon after
// deadline. It may return early, and does often enough for Ctrl-C to be seen.
func (p *poller) wait(now, due, deadline time.Duration) []unix.EpollEvent {
	const briskWait, longWait = 10 * time.Millisecond, 50 * time.Millisecond
	limit := min(max(0, deadline-now), longWait)
	if due <= now {
		limit = 0
	} else if due != never && due != p.armed {
		p.armed = due
		setTimer(p.timer, due-now)
	}
	// Telling the scheduler of each short wait would keep its monitor thread
	// awake. Not telling it holds up other goroutines, so long waits do.
	var n uintptr
	var errno unix.Errno
	if events := unsafe.Pointer(&p.events[0]); p.isBrisk {
		n, _, errno = unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(events), uintptr(len(p.events)), milliseconds(min(limit, briskWait)), 0, 0)
	} else {
		n, _, errno = unix.Syscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(events), uintptr(len(p.events)), milliseconds(limit), 0, 0)
	}
	if p.isBrisk = errno == 0 && n > 0; !p.isBrisk {
		return nil
	}
	return p.events[:n]
}

func milliseconds(d time.Duration) uintptr {
	return uintptr((d + time.Millisecond - 1) / time.Millisecond)
}
