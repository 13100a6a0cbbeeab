package proc

import "syscall"

// dieWithParent covers the case that no handler can: hotline is killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
