//go:build linux && (amd64 || arm64)

package launcher

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// Path is the binary to start, with Env.
	Path = "/proc/self/exe"
	// maxFileSize is how large a confined process can make a file.
	maxFileSize = 256 << 20

	variable = "HOTLINE_LAUNCHER"
	// channelFD is a socket. The parent sends a Plan, and ends its half. It gets one byte with
	// the seccomp listener, and then the end of the stream, at exec. Any other text is an error.
	channelFD = 3
)

// Env is all of the launcher's environment. The program's own, with LD_PRELOAD
// for example, must have no effect until the process is restricted.
func Env() []string { return []string{variable + "=1", "GOMAXPROCS=1"} }

func init() {
	if _, isLauncher := syscall.Getenv(variable); isLauncher {
		_, _ = syscall.Write(channelFD, []byte(launch().Error())) // the parent may be gone
		syscall.Exit(1)
	}
}

// launch returns only if it fails.
func launch() error {
	runtime.LockOSThread() // most restrictions are the thread's, and exec ends the other threads
	data, err := ReadAll(channelFD)
	if err != nil {
		return during("reading the plan", err)
	}
	plan, err := decodePlan(data)
	if err != nil {
		return err
	}
	if _, _, errno := syscall.Syscall(sysCloseRange, channelFD, 1<<32-1, closeOnExec); errno != 0 {
		return during("closing inherited files", errno)
	}
	if err := limitFiles(); err != nil {
		return during("limiting the size of files", err)
	}
	if err := dropPrivileges(); err != nil {
		return during("dropping privileges", err)
	}
	if err := restrictPaths(plan); err != nil {
		return during("Landlock", err)
	}
	listener, err := restrictCalls(plan.Filter)
	if err != nil {
		return during("seccomp", err)
	}
	if err := syscall.Sendmsg(channelFD, []byte{0}, syscall.UnixRights(listener), nil, 0); err != nil {
		return during("handing over the seccomp listener", err)
	}
	return syscall.Exec(plan.Path, plan.Args, plan.Env)
}

func limitFiles() error {
	// A core limit of 1, unlike 0, also keeps a dump from the system's crash handler.
	for resource, most := range map[int]uint64{syscall.RLIMIT_FSIZE: maxFileSize, syscall.RLIMIT_CORE: 1} {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return err
		}
		most = min(most, limit.Max)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
			return err
		}
	}
	return nil
}

// dropPrivileges gives up all capabilities. With no_new_privs, even root does not regain them by exec.
func dropPrivileges() error {
	if _, _, errno := syscall.Syscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	header, none := [2]uint32{capabilityVersion}, [6]uint32{}
	if _, _, errno := syscall.Syscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return errno
	}
	return nil
}

// restrictCalls returns the listener for the calls that the filter leaves to the parent.
func restrictCalls(filter []byte) (listener int, err error) {
	program := syscall.SockFprog{Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(unsafe.SliceData(filter)))}
	fd, _, errno := syscall.Syscall(sysSeccomp(), setFilter, newListener|waitKillable, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// ReadAll reads to the end of a stream.
func ReadAll(fd int) ([]byte, error) {
	var data []byte
	var buf [4096]byte
	for {
		switch n, err := syscall.Read(fd, buf[:]); {
		case err == syscall.EINTR:
		case err != nil || n == 0:
			return data, err
		default:
			data = append(data, buf[:n]...)
		}
	}
}
