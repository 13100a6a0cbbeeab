//go:build linux && (amd64 || arm64)

package proc

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func confinement(t testing.TB, readable ...string) *Confinement {
	t.Helper()
	if err := CanConfine(); err != nil {
		t.Skip(err)
	}
	return &Confinement{Scratch: t.TempDir(), Readable: readable}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// canary returns a new file in dir.
func canary(t *testing.T, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "canary")
	if err := os.WriteFile(path, []byte("alive"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func succeeds(t testing.TB, cmd Command, c *Confinement) (output string) {
	t.Helper()
	cmd.Confined = c
	outcome, err := Run(t.Context(), cmd)
	if err != nil || !outcome.OK() {
		t.Fatalf("confined %t: outcome %+v, error %v", c != nil, outcome, err)
	}
	return outcome.Output
}

func isRefused(t *testing.T, cmd Command, c *Confinement) {
	t.Helper()
	cmd.Confined = c
	if outcome, err := Run(t.Context(), cmd); err != nil || outcome.ExitCode != statusRefused {
		t.Fatalf("not refused: outcome %+v, error %v", outcome, err)
	}
}

// needsFreedom checks that an attempt fails under c, and succeeds without it.
func needsFreedom(t *testing.T, cmd Command, c *Confinement) {
	t.Helper()
	isRefused(t, cmd, c)
	succeeds(t, cmd, nil)
}

var changes = []string{
	"write", "create", "truncate", "delete", "rename", "link",
	"chmod", "chmod through a symlink", "fchmod", "chown", "fchown", "chtimes", "futimes",
}

func TestConfinedCannotChangeFilesOutside(t *testing.T) {
	optional := []string{"setxattr", "set flags"} // not all file systems have them
	for _, name := range slices.Concat(changes, optional) {
		t.Run(name, func(t *testing.T) {
			c := confinement(t)
			dir := c.Scratch + "-outside" // its name starts like Scratch
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			c.Readable = []string{dir}
			path := canary(t, dir)
			state := func() string {
				var s unix.Stat_t
				err := unix.Stat(path, &s)
				return fmt.Sprint(err, s.Mode, s.Size, s.Nlink, s.Mtim, s.Ctim, len(must(os.ReadDir(dir))))
			}
			before, cmd := state(), attempt(name, path)
			isRefused(t, cmd, c)
			if after := state(); after != before {
				t.Errorf("the canary went from %s to %s", before, after)
			}
			if cmd.Dir = t.TempDir(); !slices.Contains(optional, name) {
				succeeds(t, cmd, nil)
			} else if outcome := must(Run(t.Context(), cmd)); !outcome.OK() {
				t.Skipf("it fails unconfined too: %s", outcome.Output)
			}
		})
	}
}

func TestConfinedChangesFilesInside(t *testing.T) {
	for _, name := range changes {
		t.Run(name, func(t *testing.T) {
			c := confinement(t)
			path := canary(t, c.Scratch)
			succeeds(t, attempt(name, path), c)
			info, _ := os.Stat(path)
			if strings.Contains(name, "chmod") && info.Mode() != 0o604 || strings.Contains(name, "times") && !info.ModTime().Equal(past) {
				t.Errorf("mode %v, time %v", info.Mode(), info.ModTime())
			}
		})
	}
}

func TestConfinedRunsOrdinaryTools(t *testing.T) {
	c := confinement(t)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(c.Scratch, link); err != nil {
		t.Fatal(err)
	}
	c.Scratch = link
	succeeds(t, shell(`set -e
		cd "$TMPDIR"; mkdir -p a/b; echo 'exit 0' >a/b/f; chmod -R u+x a; a/b/f
		cp -p a/b/f "$HOME/g"; mv a/b/f h; sync h; touch h; ln -s / root; touch -h root; mkfifo fifo; rm -r a
		ls /proc/self/fd >/dev/null; head -c 1 /dev/urandom /proc/$$/status`), c)
}

func TestConfinedReadsOnlyWhatIsListed(t *testing.T) {
	dir := t.TempDir()
	path := canary(t, dir)
	needsFreedom(t, attempt("read", path), confinement(t))
	needsFreedom(t, attempt("list", dir), confinement(t, path))
	succeeds(t, attempt("read", path), confinement(t, path, filepath.Join(dir, "missing")))
	succeeds(t, attempt("list", "/proc/self/fd"), confinement(t))
	cmd := attempt("read", "canary")
	cmd.Dir = dir
	succeeds(t, cmd, confinement(t, dir))
}

func TestConfinedInheritsNoFiles(t *testing.T) {
	c := confinement(t)
	fd := must(unix.Open(canary(t, t.TempDir()), unix.O_RDONLY, 0)) // stays open over exec
	defer unix.Close(fd)
	list := shell("ls -l /proc/self/fd/")
	if confined, free := succeeds(t, list, c), succeeds(t, list, nil); strings.Contains(confined, "canary") || strings.Contains(confined, "seccomp") || !strings.Contains(free, "canary") {
		t.Errorf("confined:\n%s\nunconfined:\n%s", confined, free)
	}
}

func TestConfinedFilesAreBounded(t *testing.T) {
	c := confinement(t)
	needsFreedom(t, attempt("grow", filepath.Join(c.Scratch, "large")), c)
}

func TestConfinedCannotReachListeners(t *testing.T) {
	dir := t.TempDir()
	c := confinement(t, dir)
	for _, l := range []struct{ attempt, network, address string }{
		{"tcp", "tcp", "127.0.0.1:0"},
		{"mptcp", "tcp", "127.0.0.1:0"},
		{"udp", "udp", "127.0.0.1:0"},
		{"unix", "unix", filepath.Join(dir, "s")},
		{"unix", "unix", "@" + rand.Text()},
		{"unixgram", "unixgram", filepath.Join(dir, "d")},
		{"unixgram", "unixgram", "@" + rand.Text()},
	} {
		t.Run(l.attempt, func(t *testing.T) {
			var address net.Addr
			if l.network == "udp" || l.network == "unixgram" {
				conn := must(net.ListenPacket(l.network, l.address))
				defer conn.Close()
				address = conn.LocalAddr()
			} else {
				listener := must(net.Listen(l.network, l.address))
				defer listener.Close()
				address = listener.Addr()
			}
			needsFreedom(t, attempt(l.attempt, address.String()), c)
		})
	}
}

func TestConfinedCannotTouchOtherProcesses(t *testing.T) {
	c := confinement(t)
	other := exec.Command("sleep", "60")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	defer other.Wait()
	defer other.Process.Kill()
	for _, name := range []string{"signal", "set limits", "renice", "read environ", "read cmdline"} {
		t.Run(name, func(t *testing.T) { needsFreedom(t, attempt(name, strconv.Itoa(other.Process.Pid)), c) })
	}
}

func TestConfinedHasNoCapabilities(t *testing.T) {
	status := succeeds(t, Command{Path: "cat", Args: []string{"/proc/self/status"}}, confinement(t))
	if !strings.Contains(status, "CapPrm:\t0000000000000000\n") || !strings.Contains(status, "NoNewPrivs:\t1\n") {
		t.Error(status)
	}
}

func TestConfinedEnvironment(t *testing.T) {
	t.Setenv("SECRET", "hidden")
	c, env := confinement(t), Command{Path: "env", Env: []string{"GIVEN=1"}}
	if got, want := succeeds(t, env, c), fmt.Sprintf("PATH=/usr/bin:/bin\nHOME=%s/home\nTMPDIR=%[1]s/tmp\nGIVEN=1\n", c.Scratch); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if !strings.Contains(succeeds(t, env, nil), "SECRET=hidden") {
		t.Error("the secret is not seen unconfined either")
	}
}

// The process that is left holds a pipe open, so the pipe's end shows that it has gone.
func TestConfinedDoesNotOutliveTheRun(t *testing.T) {
	for _, ending := range []string{"exit", "cancel", "host killed"} {
		for _, c := range []*Confinement{confinement(t), nil} {
			t.Run(fmt.Sprintf("%s, confined %t", ending, c != nil), func(t *testing.T) {
				cmd := attempt("leave", map[string]string{"cancel": "wait"}[ending])
				if ending != "host killed" {
					cmd.Confined = c
				} else if cmd = attempt("host", ""); c != nil {
					cmd = attempt("host", c.Scratch)
				}
				reader, writer, err := os.Pipe()
				if err != nil {
					t.Fatal(err)
				}
				defer reader.Close()
				cmd.Stdout = writer
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				done := make(chan struct{})
				go func() {
					defer close(done)
					defer writer.Close()
					Run(ctx, cmd)
				}()
				var pid int
				if _, err := fmt.Fscanln(reader, &pid); err != nil {
					t.Fatal(err)
				}
				if ending != "exit" {
					cancel()
				}
				<-done
				reader.SetReadDeadline(time.Now().Add(map[bool]time.Duration{true: 10 * time.Second, false: 50 * time.Millisecond}[c != nil]))
				_, err = reader.Read(make([]byte, 1))
				survived := errors.Is(err, os.ErrDeadlineExceeded)
				if survived {
					unix.Kill(pid, unix.SIGKILL)
				}
				if survived != (c == nil) {
					t.Errorf("survived: %t", survived)
				}
			})
		}
	}
}

func TestConfinedTalksOverPipesUntilItsTimeout(t *testing.T) {
	in, toChild, err1 := os.Pipe()
	fromChild, out, err2 := os.Pipe()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	for _, f := range []*os.File{in, toChild, fromChild, out} {
		defer f.Close()
	}
	cmd := attempt("echo", "")
	cmd.Confined, cmd.Stdin, cmd.Stdout, cmd.Timeout = confinement(t), in, out, 50*time.Millisecond
	cmd.Started = func(pid int) {
		io.WriteString(toChild, "ping\n")
		fromChild.SetReadDeadline(time.Now().Add(time.Minute))
		if line, err := bufio.NewReader(fromChild).ReadString('\n'); line != "ping\n" || UsageOf(pid).RSS == 0 {
			t.Errorf("read %q, %v; usage %+v", line, err, UsageOf(pid))
		}
	}
	if outcome, err := Run(t.Context(), cmd); err != nil || !outcome.TimedOut || !strings.Contains(outcome.Output, "goroutine ") {
		t.Errorf("outcome %+v, error %v", outcome, err)
	}
}

func TestConfinedFailsToStart(t *testing.T) {
	c := confinement(t)
	for want, cmd := range map[string]Command{
		"no such file": {Path: filepath.Join(c.Scratch, "missing"), Confined: c},
		"not found":    {Path: "hotline-missing", Confined: c},
		"NUL":          {Path: "true", Args: []string{"\x00"}, Confined: c},
		"not absolute": {Path: "true", Confined: &Confinement{}},
	} {
		if _, err := Run(t.Context(), cmd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestNothingRunsWithoutConfinement(t *testing.T) {
	unavailable, before := errors.New("unavailable"), confinable
	defer func() { confinable = before }()
	confinable = func() error { return unavailable }
	cmd := Command{Path: "true", Confined: &Confinement{Scratch: t.TempDir()}, Started: func(int) { t.Error("it started") }}
	if _, err := Run(t.Context(), cmd); !errors.Is(err, unavailable) {
		t.Errorf("error: %v", err)
	}
}

func BenchmarkStart(b *testing.B) {
	for _, c := range []*Confinement{nil, confinement(b)} {
		b.Run(fmt.Sprintf("confined=%t", c != nil), func(b *testing.B) {
			for b.Loop() {
				succeeds(b, attempt("nothing", ""), c)
			}
		})
	}
}
