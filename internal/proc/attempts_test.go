//go:build linux && (amd64 || arm64)

package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const attemptVariable, statusRefused = "ATTEMPT", 7

// TestMain makes the test binary the program that is confined.
func TestMain(m *testing.M) {
	name := os.Getenv(attemptVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := attempts[name](os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(statusRefused)
	}
	syscall.Exit(0) // without the race detector's pause
}

// attempt returns the command that makes one of the attempts.
func attempt(name, target string) Command {
	self, _ := os.Executable()
	return Command{Path: self, Args: []string{target}, Env: []string{attemptVariable + "=" + name}, Timeout: time.Minute}
}

var past = time.Unix(1e9, 5000)

// attempts act on a file, address or process that the test has made.
var attempts = map[string]func(target string) error{
	"nothing":  func(string) error { return nil },
	"read":     func(path string) error { _, err := os.ReadFile(path); return err },
	"list":     func(path string) error { _, err := os.ReadDir(path); return err },
	"write":    func(path string) error { return os.WriteFile(path, []byte("new"), 0o600) },
	"create":   func(path string) error { return os.WriteFile(path+".new", nil, 0o600) },
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"delete":   os.Remove,
	"rename":   func(path string) error { return os.Rename(path, "moved") },
	"link":     func(path string) error { return os.Link(path, "linked") },
	"chmod":    func(path string) error { return os.Chmod(path, 0o604) },
	"chown":    func(path string) error { return os.Chown(path, os.Getuid(), os.Getgid()) },
	"chtimes":  func(path string) error { return os.Chtimes(path, past, past) },
	"setxattr": func(path string) error { return unix.Setxattr(path, "user.test", []byte("x"), 0) },
	"chmod through a symlink": func(path string) error {
		return errors.Join(os.Symlink(path, "symlink"), os.Chmod("symlink", 0o604))
	},
	"fchmod": withFile(func(f *os.File) error { return f.Chmod(0o604) }),
	"fchown": withFile(func(f *os.File) error { return f.Chown(os.Getuid(), -1) }),
	"futimes": withFile(func(f *os.File) error {
		when := syscall.NsecToTimeval(past.UnixNano())
		return syscall.Futimes(int(f.Fd()), []syscall.Timeval{when, when})
	}),
	"set flags": withFile(func(f *os.File) error {
		const noDump = 0x40
		flags, _ := unix.IoctlGetUint32(int(f.Fd()), unix.FS_IOC_GETFLAGS)
		return unix.IoctlSetPointerInt(int(f.Fd()), unix.FS_IOC_SETFLAGS, int(flags|noDump))
	}),
	"grow": func(path string) error { // leaves a hole, which takes no space
		return errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 1<<30))
	},

	"tcp": dial("tcp"), "udp": dial("udp"), "unix": dial("unix"),
	"mptcp": func(address string) error {
		var dialer net.Dialer
		dialer.SetMultipathTCP(true)
		_, err := dialer.Dial("tcp", address)
		return err
	},
	"unixgram": func(address string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: address})
	},

	"signal":       withProcess(func(pid int) error { return unix.Kill(pid, unix.SIGCONT) }),
	"set limits":   withProcess(func(pid int) error { return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) }),
	"renice":       withProcess(func(pid int) error { return unix.Setpriority(unix.PRIO_PROCESS, pid, 19) }),
	"read environ": func(pid string) error { _, err := os.ReadFile("/proc/" + pid + "/environ"); return err },
	"read cmdline": func(pid string) error { _, err := os.ReadFile("/proc/" + pid + "/cmdline"); return err },

	// It leaves a process behind that holds standard output, outside its group if it can.
	"leave": func(ending string) error {
		for _, attr := range []*syscall.SysProcAttr{{Setsid: true}, {Setpgid: true}, nil} {
			cmd := exec.Command("sleep", "60")
			cmd.Env, cmd.Stdout, cmd.SysProcAttr = []string{}, os.Stdout, attr
			if cmd.Start() == nil {
				fmt.Println(cmd.Process.Pid)
				if ending == "wait" {
					return cmd.Wait()
				}
				return nil
			}
		}
		return errors.New("sleep did not start")
	},
	// It stands in for hotline, and runs "leave", confined if there is a scratch folder.
	"host": func(scratch string) error {
		cmd := attempt("leave", "wait")
		if cmd.Stdout = os.Stdout; scratch != "" {
			cmd.Confined = &Confinement{Scratch: scratch}
		}
		_, err := Run(context.Background(), cmd)
		return err
	},
	"echo": func(string) error { _, err := io.Copy(os.Stdout, os.Stdin); return err },
}

func withFile(do func(*os.File) error) func(string) error {
	return func(path string) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return do(f)
	}
}

func withProcess(do func(pid int) error) func(string) error {
	return func(target string) error {
		pid, err := strconv.Atoi(target)
		if err != nil {
			return err
		}
		return do(pid)
	}
}

func dial(network string) func(string) error {
	return func(address string) error {
		conn, err := net.Dial(network, address)
		if err == nil {
			_, err = conn.Write([]byte("x"))
		}
		return err
	}
}
