//go:build linux && (amd64 || arm64)

package sandbox

import (
	"math"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// Self is the path of the launcher, and of the probe.
	Self = "/proc/self/exe"
	// MaxFileSize is how large a confined process can make a file.
	MaxFileSize = 256 << 20

	roleVariable = "HOTLINE_SANDBOX"
	channelFD    = 3 // the launcher's end of a socket to the Warden
)

// LauncherEnv is all of the launcher's environment. The program's own, with LD_PRELOAD
// for example, must have no effect until the process is restricted.
func LauncherEnv() []string { return []string{roleVariable + "=launcher", "GOMAXPROCS=1"} }

func init() {
	switch role, _ := syscall.Getenv(roleVariable); role {
	case "launcher":
		_, _ = unix.Write(channelFD, []byte(launch().Error())) // the Warden may be gone
		syscall.Exit(1)
	case "probe":
		if err := probe(); err != nil {
			_, _ = unix.Write(unix.Stderr, []byte(err.Error())) // the status tells enough
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// launch returns only if it fails.
func launch() error {
	runtime.LockOSThread() // most restrictions are the thread's, and exec ends the other threads
	data, err := readAll(channelFD)
	if err != nil {
		return during("reading the plan", err)
	}
	plan, err := decodePlan(data)
	if err != nil {
		return err
	}
	if err := unix.CloseRange(channelFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return during("closing inherited files", err)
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
	listener, err := restrictCalls()
	if err != nil {
		return during("seccomp", err)
	}
	if err := unix.Sendmsg(channelFD, []byte{0}, unix.UnixRights(listener), nil, 0); err != nil {
		return during("handing over the seccomp listener", err)
	}
	return syscall.Exec(plan.Path, plan.Args, plan.Env)
}

func limitFiles() error {
	// A core limit of 1, unlike 0, also keeps a dump from the system's crash handler.
	for resource, most := range map[int]uint64{unix.RLIMIT_FSIZE: MaxFileSize, unix.RLIMIT_CORE: 1} {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil {
			return err
		}
		most = min(most, limit.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}); err != nil {
			return err
		}
	}
	return nil
}

// dropPrivileges gives up all capabilities. With no_new_privs, even root does not regain them by exec.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

func readAll(fd int) ([]byte, error) {
	var data []byte
	var buf [4096]byte
	for {
		switch n, err := unix.Read(fd, buf[:]); {
		case err == unix.EINTR:
		case err != nil || n == 0:
			return data, err
		default:
			data = append(data, buf[:n]...)
		}
	}
}
