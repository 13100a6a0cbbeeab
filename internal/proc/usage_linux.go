package proc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// UsageOf reads a process's own clock, since /proc counts CPU in steps of 10 ms.
// Nor would the peak that wait reports do: a child inherits it from hotline.
func UsageOf(pid int) (u Usage) {
	const schedulerClock = 2 // as in clock_getcpuclockid
	var used unix.Timespec
	if pid > 0 && unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) == nil {
		u.CPU = time.Duration(used.Nano())
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for label, bytes := range map[string]*int64{"VmRSS:": &u.RSS, "VmHWM:": &u.PeakRSS} {
		if _, rest, ok := strings.Cut(string(status), label); ok {
			_, _ = fmt.Sscan(rest, bytes) // or it stays unknown
			*bytes <<= 10
		}
	}
	return u
}
