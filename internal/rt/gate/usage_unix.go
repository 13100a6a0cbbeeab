//go:build go1.22 && unix

package gate

import (
	"syscall"
	"time"
)

// usage returns the process's CPU time, and how often the system has taken a core from it.
func usage() (cpu time.Duration, preemptions int64) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0, 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), int64(usage.Nivcsw)
}
