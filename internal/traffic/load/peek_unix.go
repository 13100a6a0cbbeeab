//go:build unix

package load

import (
	"net"
	"syscall"
	"time"
)

// A peeker looks at an idle connection without waiting or allocating.
type peeker struct {
	raw   syscall.RawConn
	look  func(fd uintptr)
	quiet bool
}

func newPeeker(conn net.Conn) *peeker {
	p := new(peeker)
	p.raw, _ = conn.(syscall.Conn).SyscallConn() // it fails only for a closed one
	p.look = func(fd uintptr) {
		// A byte that is read spoils only a connection that is then dropped.
		var buffer [1]byte
		_, err := syscall.Read(int(fd), buffer[:])
		p.quiet = err == syscall.EAGAIN
	}
	return p
}

// isQuiet reports whether the server has neither closed the connection nor said anything unasked.
func (p *peeker) isQuiet(time.Duration) bool { return p.raw.Control(p.look) == nil && p.quiet }
