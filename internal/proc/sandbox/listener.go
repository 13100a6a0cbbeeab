//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A request is the kernel's struct seccomp_notif: a call in which a confined thread waits.
type request struct {
	id     uint64
	thread uint32
	_      uint32
	call   uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32 // negative
	_     uint32
}

// serve answers requests until no confined process is left.
func serve(listener int, scratch string) {
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); err == unix.EINTR || events[0].Revents == unix.POLLERR {
			continue // for POLLERR too, the kernel was interrupted
		} else if err != nil || events[0].Revents&unix.POLLIN == 0 {
			return
		}
		var r request
		if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)); err == unix.EINTR || err == unix.ENOENT {
			continue // for ENOENT, a signal took the request back
		} else if err != nil {
			return
		}
		reply := response{id: r.id}
		if err := changeAttribute(listener, &r, scratch); err != nil {
			errno := unix.EPERM
			errors.As(err, &errno)
			reply.errno = -int32(errno)
		}
		for ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) == unix.EINTR {
			// Any other error means that the thread was killed.
		}
	}
}

// checkWaiting fails if the thread is gone, in which case its id may be another's by now.
func (r *request) checkWaiting(listener int) error {
	for {
		if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id)); err != unix.EINTR {
			return err
		}
	}
}

func ioctl(fd int, operation uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}
