package load

import (
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/hotline/hotline/internal/result"
)

var errnoFailures = map[syscall.Errno]result.Failure{
	windows.WSAECONNREFUSED: result.Refused,
	windows.WSAECONNRESET:   result.Reset,
	windows.WSAECONNABORTED: result.Reset,
	windows.WSAETIMEDOUT:    result.Timeout,
	windows.WSAENETUNREACH:  result.Unreachable,
	windows.WSAEHOSTUNREACH: result.Unreachable,
}

var errnoLimits = map[syscall.Errno]result.Limit{
	windows.WSAEMFILE:     result.LimitFiles,
	windows.WSAEADDRINUSE: result.LimitPorts,
	windows.WSAENOBUFS:    result.LimitPorts,
}
