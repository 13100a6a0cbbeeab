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
func isolate(cmd *exec.Cmd, _ Command) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func adopt(*os.Process) error { return nil }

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

// CanFreeze reports whether Freeze works on this system.
const CanFreeze = true

// Freeze stops all threads of a child, until Thaw. If it has just exited, neither does anything.
func Freeze(pid int) { _ = syscall.Kill(pid, syscall.SIGSTOP) }

// Thaw undoes Freeze.
func Thaw(pid int) { _ = syscall.Kill(pid, syscall.SIGCONT) }

// lowerPriority leaves the process's group about a fifth of a core that is wanted.
func lowerPriority(p *os.Process) {
	_ = syscall.Setpriority(syscall.PRIO_PGRP, p.Pid, 6) // it may be lower already
}
