package proc

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// A process group does not hold a descendant that leaves it, and nothing ends it if hotline is killed. So every
// descendant inherits a mark in its environment, and a janitor ends those that bear it once hotline is gone.
const janitorVariable, markPrefix = "HOTLINE_JANITOR", "HOTLINE_RUN_"

var janitor struct {
	mark  string // empty until Guard is called
	start sync.Once
	pipe  io.WriteCloser
	cmd   *exec.Cmd
}

// Guard must come first in main, and release last. In the janitor's process it does not return.
func Guard() (release func()) {
	if mark := os.Getenv(janitorVariable); strings.HasPrefix(mark, markPrefix) {
		dirs, _ := io.ReadAll(os.Stdin) // until hotline's end closes it
		for range 10 {
			if killMarked(mark) == 0 { // one may have started another meanwhile
				break
			}
		}
		for rest := string(dirs); ; {
			dir, next, isWhole := strings.Cut(rest, "\x00") // the start of a name is another directory's
			if rest = next; !isWhole {
				break
			}
			os.RemoveAll(dir)
		}
		os.Exit(0)
	}
	janitor.mark = markPrefix + rand.Text()[:12] + "=1"
	return func() {
		if janitor.start.Do(func() {}); janitor.cmd != nil {
			janitor.pipe.Close()
			_ = janitor.cmd.Wait() // it has nothing to tell
		}
	}
}

// RemoveAtExit has a temporary directory removed even if hotline is killed.
func RemoveAtExit(dir string) {
	if mark(); janitor.pipe != nil {
		_, _ = io.WriteString(janitor.pipe, dir+"\x00") // the caller removes it too
	}
}

// mark returns what to add to a child's environment.
func mark() []string {
	if janitor.mark == "" {
		return nil
	}
	janitor.start.Do(func() {
		cmd := exec.Command("/proc/self/exe")
		cmd.Args, cmd.Dir, cmd.Env = os.Args[:1], "/", []string{janitorVariable + "=" + janitor.mark}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if pipe, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil { // if not, process groups still do most of it
			janitor.pipe, janitor.cmd = pipe, cmd
		}
	})
	return []string{janitor.mark}
}

func killMarked(mark string) (killed int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+mark+"\x00")) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}
