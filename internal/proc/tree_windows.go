package proc

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// isolate has the child start suspended, so that it is in its job before it can start others.
// It stays on hotline's console, where Ctrl-C reaches it too.
func isolate(cmd *exec.Cmd, c Command) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED, CmdLine: c.commandLine}
}

// jobs holds the job object of each child, by its *os.Process. Closing one ends all in it, also if hotline is killed.
var jobs sync.Map

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// adopt puts a child that has just been started in a job of its own, and lets it run.
func adopt(p *os.Process) (err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	jobs.Store(p, job)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	handleErr := p.WithHandle(func(handle uintptr) {
		if err = windows.AssignProcessToJobObject(job, windows.Handle(handle)); err != nil {
			return
		}
		if status, _, _ := resumeProcess.Call(handle); status != 0 {
			err = windows.NTStatus(status)
		}
	})
	return errors.Join(err, handleErr)
}

func killTree(p *os.Process) error {
	if job, ok := jobs.LoadAndDelete(p); ok {
		_ = windows.TerminateJobObject(job.(windows.Handle), 1) // closing it would give them the status 0
		return windows.CloseHandle(job.(windows.Handle))
	}
	return p.Kill()
}

// requestStacks can only end the process: Windows has no SIGQUIT.
func requestStacks(p *os.Process) {
	_ = killTree(p) // it may have just exited
}

func terminate(p *os.Process) error { return killTree(p) }

func detach(*exec.Cmd) {}

// CanFreeze reports whether Freeze works on this system.
const CanFreeze = false

// Freeze does nothing.
func Freeze(int) {}

// Thaw does nothing.
func Thaw(int) {}

func lowerPriority(*os.Process) {}
