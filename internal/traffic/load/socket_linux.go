package load

import (
	"errors"
	"io"
	"net"
	"reflect"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hotline/hotline/internal/traffic/load/wire"
)

// A peer is an address as the kernel takes it.
type peer struct {
	family  int
	address unix.Sockaddr
}

func peerAt(address net.Addr) peer {
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return peer{unix.AF_UNIX, &unix.SockaddrUnix{Name: address.String()}}
	}
	ip := tcp.AddrPort().Addr().Unmap()
	if ip.Is4() {
		return peer{unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: tcp.Port}}
	}
	zone, _ := strconv.Atoi(tcp.Zone)
	if named, err := net.InterfaceByName(tcp.Zone); err == nil {
		zone = named.Index
	}
	return peer{unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.As16(), Port: tcp.Port, ZoneId: uint32(zone)}}
}

// connect starts a connection. The first write tells whether it has opened.
func (p peer) connect() (fd int, err error) {
	if fd, err = unix.Socket(p.family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return 0, err
	}
	if p.family != unix.AF_UNIX {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	if err == nil {
		err = unix.Connect(fd, p.address)
	}
	if err != nil && err != unix.EINPROGRESS {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

// A socket is a connection that never blocks, and its request in flight.
type socket struct {
	fd               int
	origin           *origin
	isOpen, isFlying bool
	older, newer     *socket

	outcome
	message  *wire.Message
	written  int
	writeErr error
	parser   wire.Parser
}

func (s *socket) close() {
	if s.isOpen {
		s.isOpen = false
		unix.Close(s.fd)
	}
}

func (s *socket) begin(o outcome, m *wire.Message) {
	s.outcome, s.message, s.written, s.writeErr = o, m, 0, nil
	s.parser.Begin(m)
}

func (s *socket) isWriting() bool { return !s.sent && s.writeErr == nil }

// send writes as much of the request as the socket takes. After an error a reply may still be there to read.
func (s *socket) send() {
	for s.isWriting() {
		switch n, errno := transfer(unix.SYS_SENDTO, s.fd, s.message.From(s.written), unix.MSG_NOSIGNAL); errno {
		case 0:
			s.written += n
			s.sent = s.written == s.message.Size
		case unix.EAGAIN:
			return
		default:
			s.writeErr = errno
		}
	}
}

var (
	errWouldBlock = errors.New("the rest of the reply has not come")
	errMoreToRead = errors.New("other sockets must have their turn")
)

// receive reads what has come, and returns nil once the reply is whole.
func (s *socket) receive(buffer []byte, isHungUp bool) error {
	const readsPerTurn = 16
	for range readsPerTurn {
		n, errno := transfer(unix.SYS_RECVFROM, s.fd, buffer, 0)
		switch {
		case errno == unix.EAGAIN:
			return errWouldBlock
		case errno != 0:
			return errno
		case n == 0 && s.parser.EndsAtClose():
			return nil
		case n == 0:
			return firstCause(io.EOF, s.writeErr)
		}
		if err := s.parser.Feed(buffer[:n]); err != nil || s.parser.Done() {
			s.parser.KeepAlive = s.parser.KeepAlive && (n < len(buffer) || s.isQuiet(buffer))
			return err
		}
		if n < len(buffer) && !isHungUp {
			return errWouldBlock // a short read has emptied the socket
		}
	}
	return errMoreToRead
}

// isQuiet reports whether the server has neither closed the connection nor said anything unasked.
func (s *socket) isQuiet(buffer []byte) bool {
	_, errno := transfer(unix.SYS_RECVFROM, s.fd, buffer, 0)
	return errno == unix.EAGAIN
}

// explain sees through a quirk of TCP: if nothing listens on a local port, a
// socket may be given that very port, connect to itself and read its own request.
func (s *socket) explain(err error) error {
	if err == error(wire.ErrStatusLine) {
		local, _ := unix.Getsockname(s.fd)
		if remote, _ := unix.Getpeername(s.fd); local != nil && reflect.DeepEqual(local, remote) {
			s.parser.Reply, s.Reply, s.opened = wire.Reply{}, wire.Reply{}, 0
			return unix.ECONNREFUSED
		}
	}
	return err
}

// transfer sends or receives without telling Go's scheduler, as the call cannot
// block. These two calls also skip the file layer that read and write go through.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags, 0, 0)
	return int(n), errno
}
