//go:build linux && (amd64 || arm64)

package sandbox

import "golang.org/x/sys/unix"

// freeCalls are allowed with any arguments. A call that this file does not name fails with ENOSYS.
var freeCalls = []uint32{
	// Files. Landlock decides which.
	unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV,
	unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_PREADV2, unix.SYS_PWRITEV2,
	unix.SYS_LSEEK, unix.SYS_SENDFILE, unix.SYS_SPLICE, unix.SYS_TEE, unix.SYS_COPY_FILE_RANGE, unix.SYS_TRUNCATE,
	unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC_FILE_RANGE, unix.SYS_FADVISE64, unix.SYS_READAHEAD,
	unix.SYS_FLOCK, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX,
	unix.SYS_STATFS, unix.SYS_FSTATFS, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT, unix.SYS_GETDENTS64,
	unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT,
	unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_MEMFD_CREATE,
	// Waiting.
	unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV, unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL,
	unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2, unix.SYS_INOTIFY_INIT1, unix.SYS_INOTIFY_ADD_WATCH,
	unix.SYS_INOTIFY_RM_WATCH, unix.SYS_SCHED_YIELD, unix.SYS_RESTART_SYSCALL,
	// Memory.
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC,
	unix.SYS_MINCORE, unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL,
	unix.SYS_MEMBARRIER,
	// Time.
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_NANOSLEEP, unix.SYS_GETTIMEOFDAY,
	unix.SYS_TIMES, unix.SYS_GETITIMER, unix.SYS_SETITIMER, unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME,
	unix.SYS_TIMER_GETTIME, unix.SYS_TIMER_GETOVERRUN, unix.SYS_TIMER_DELETE, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_SETTIME,
	unix.SYS_TIMERFD_GETTIME,
	// Signals. Landlock decides to whom.
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RT_SIGQUEUEINFO,
	unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING,
	unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGSUSPEND, unix.SYS_SIGALTSTACK, unix.SYS_SIGNALFD4,
	// The process itself. Without capabilities, it can change only to ids that it has.
	unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_PRCTL, unix.SYS_PERSONALITY, unix.SYS_GETRLIMIT,
	unix.SYS_SETRLIMIT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID, unix.SYS_SETRESUID,
	unix.SYS_SETRESGID,
	// Questions.
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_GETSID, unix.SYS_GETUID, unix.SYS_GETEUID,
	unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_GETGROUPS, unix.SYS_CAPGET,
	unix.SYS_GETRUSAGE, unix.SYS_GETPRIORITY, unix.SYS_GETCPU, unix.SYS_GETRANDOM, unix.SYS_UNAME, unix.SYS_SYSINFO,
	unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_GET_PRIORITY_MIN,
	unix.SYS_SCHED_GET_PRIORITY_MAX,
	// Sockets that are connected already.
	unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_SHUTDOWN, unix.SYS_GETSOCKNAME,
	unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT,
}

// refusedCalls fail with an error that programs expect of them.
var refusedCalls = []struct {
	errno unix.Errno
	calls []uint32
}{
	{unix.EACCES, []uint32{unix.SYS_SOCKET}},
	// All descendants stay in one process group, so that one signal ends them.
	{unix.EPERM, []uint32{unix.SYS_SETSID, unix.SYS_SETPGID}},
	// As on a file system without extended attributes.
	{unix.ENOTSUP, []uint32{
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR,
		unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR,
		unix.SYS_FREMOVEXATTR,
	}},
}

// A limitedCall is allowed if the bits of mask in one of its arguments have one of the values.
type limitedCall struct {
	call, arg, mask uint32
	values          []uint32
	otherwise       unix.Errno
}

const (
	allBits    = 1<<32 - 1
	namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

	// The unix package lacks these.
	fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451
)

var limitedCalls = []limitedCall{
	{unix.SYS_CLONE, 0, namespaces | unix.CLONE_PARENT, []uint32{0}, unix.EPERM},
	// Other requests can change a file that is only open for reading, or type at a terminal.
	{unix.SYS_IOCTL, 1, allBits, []uint32{unix.TCGETS, unix.TIOCGWINSZ, unix.TIOCINQ, fionbio, fionclex, fioclex}, unix.ENOTTY},
	// Not leases, which stall whoever else opens the file.
	{unix.SYS_FCNTL, 1, allBits, []uint32{
		unix.F_GETFL, unix.F_SETFL, unix.F_GETFD, unix.F_SETFD, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC,
		unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW,
		unix.F_GETPIPE_SZ, unix.F_SETPIPE_SZ, unix.F_GET_SEALS, unix.F_ADD_SEALS,
	}, unix.EINVAL},
	// Other modes can take space beyond the limit on a file's size.
	{unix.SYS_FALLOCATE, 1, allBits, []uint32{0, unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE}, unix.ENOTSUP},
	// One of a pair of datagram sockets can still send to any address.
	{unix.SYS_SOCKETPAIR, 1, allBits &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK), []uint32{unix.SOCK_STREAM}, unix.EACCES},
	// Only for the caller: Landlock would let these reach the user's other processes.
	{unix.SYS_PRLIMIT64, 0, allBits, []uint32{0}, unix.EPERM},
	{unix.SYS_SCHED_SETAFFINITY, 0, allBits, []uint32{0}, unix.EPERM},
}

// attributeCalls are left to the Warden, because Landlock does not cover them.
var attributeCalls = []attributeCall{
	{call: unix.SYS_FCHMOD, change: setMode, fd: 1, value: 2},
	{call: unix.SYS_FCHMODAT, change: setMode, fd: 1, path: 2, value: 3},
	{call: unix.SYS_FCHMODAT2, change: setMode, fd: 1, path: 2, value: 3, flags: 4},
	{call: unix.SYS_FCHOWN, change: setOwner, fd: 1, value: 2},
	{call: unix.SYS_FCHOWNAT, change: setOwner, fd: 1, path: 2, value: 3, flags: 5},
	{call: unix.SYS_UTIMENSAT, change: setTimes, fd: 1, path: 2, value: 3, flags: 4},
}
