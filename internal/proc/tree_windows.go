package proc

import (
	"os"
	"os/exec"
)

// isolate leaves the child on hotline's console, where Ctrl-C reaches it and
// its own children too.
func isolate(*exec.Cmd) {}

func killTree(p *os.Process) error { return p.Kill() }

// requestStacks can only end the process: Windows has no SIGQUIT.
func requestStacks(p *os.Process) {
	_ = p.Kill() // it may have just exited
}

func terminate(p *os.Process) error { return p.Kill() }

func detach(*exec.Cmd) {}
