package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// These add the calls that only this architecture has to the lists in calls.go.
var (
	ownFreeCalls = []uint32{
		unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_GETDENTS,
		unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_MKNOD, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_UNLINK, unix.SYS_SYMLINK,
		unix.SYS_PIPE, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD,
		unix.SYS_SIGNALFD, unix.SYS_INOTIFY_INIT, unix.SYS_PAUSE, unix.SYS_ALARM, unix.SYS_TIME, unix.SYS_FORK, unix.SYS_VFORK,
		unix.SYS_GETPGRP, unix.SYS_ARCH_PRCTL,
	}
	ownAttributeCalls = []attributeCall{
		{call: unix.SYS_CHMOD, change: setMode, path: 1, value: 2},
		{call: unix.SYS_CHOWN, change: setOwner, path: 1, value: 2},
		{call: unix.SYS_LCHOWN, change: setOwner, path: 1, value: 2, noFollow: true},
		{call: unix.SYS_UTIMES, change: setMicroTimes, path: 1, value: 2},
		{call: unix.SYS_FUTIMESAT, change: setMicroTimes, fd: 1, path: 2, value: 3},
	}
)
