//go:build unix

package load

import (
	"syscall"

	"github.com/hotline/hotline/internal/result"
)

var errnoFailures = map[syscall.Errno]result.Failure{
	syscall.ECONNREFUSED:  result.Refused,
	syscall.EAGAIN:        result.Refused, // a Unix socket's queue is full
	syscall.ENOENT:        result.Refused, // a Unix socket is gone
	syscall.ECONNRESET:    result.Reset,
	syscall.ECONNABORTED:  result.Reset,
	syscall.EPIPE:         result.Closed,
	syscall.ETIMEDOUT:     result.Timeout,
	syscall.ENETUNREACH:   result.Unreachable,
	syscall.EHOSTUNREACH:  result.Unreachable,
	syscall.EADDRNOTAVAIL: result.Unreachable,
	syscall.EAFNOSUPPORT:  result.Unreachable,
}

var errnoLimits = map[syscall.Errno]result.Limit{
	syscall.EMFILE:        result.LimitFiles,
	syscall.ENFILE:        result.LimitFiles,
	syscall.EADDRNOTAVAIL: result.LimitPorts,
	syscall.EADDRINUSE:    result.LimitPorts,
	syscall.ENOBUFS:       result.LimitMemory,
	syscall.ENOMEM:        result.LimitMemory,
	syscall.ENOSPC:        result.LimitMemory, // for epoll's watches
}
