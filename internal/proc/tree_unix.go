//go:build unix

package proc

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the child a process group, so that its own children can be
// ended with it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func killTree(p *os.Process) error {
	err := syscall.Kill(-p.Pid, syscall.SIGKILL)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

func requestStacks(p *os.Process) {
	_ = p.Signal(syscall.SIGQUIT) // it may have just exited
}

func terminate(p *os.Process) error { return p.Signal(syscall.SIGTERM) }

// detach keeps a Ctrl-C that is meant for hotline from a child.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
