package load

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps for less than a millisecond, which Go's timers round up on
// Linux. That would be added to every latency.
type alarm struct {
	file  *os.File
	raw   syscall.RawConn
	delay time.Duration // still to be set
	wait  func(fd uintptr) bool
}

func newAlarm() (*alarm, error) {
	fd, err := newTimer()
	if err != nil {
		return nil, err
	}
	a := &alarm{file: os.NewFile(uintptr(fd), "timer")}
	a.wait = func(fd uintptr) (isOver bool) {
		if isOver = a.delay == 0; !isOver {
			setTimer(int(fd), a.delay)
			a.delay = 0
		}
		return isOver
	}
	a.raw, err = a.file.SyscallConn()
	return a, err
}

// sleep may return early, and does once the alarm is closed.
func (a *alarm) sleep(d time.Duration) {
	a.delay = d
	_ = a.raw.Read(a.wait)
}

func (a *alarm) close() { a.file.Close() }

func newTimer() (int, error) {
	return unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
}

// setTimer also clears an earlier ring, so the timer need not be read.
func setTimer(fd int, d time.Duration) {
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 1)))}
	_ = unix.TimerfdSettime(fd, 0, &setting, nil) // it fails only for a bad argument
}
