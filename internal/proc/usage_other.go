//go:build !linux

package proc

import (
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// UsageOf returns what a process has used. Its peak is not known here.
func UsageOf(pid int) (u Usage) {
	p := &process.Process{Pid: int32(pid)}
	if times, err := p.Times(); err == nil {
		u.CPU = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := p.MemoryInfo(); err == nil {
		u.RSS = int64(memory.RSS)
	}
	return u
}
