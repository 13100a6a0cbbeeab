package load

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A clock tells how long ago it was started. It reads the performance counter,
// because time.Now moves only with the system's timer, in steps of up to 16 ms.
type clock struct{ start, perSecond int64 }

var (
	kernel32  = windows.NewLazySystemDLL("kernel32.dll")
	counter   = kernel32.NewProc("QueryPerformanceCounter")
	frequency = kernel32.NewProc("QueryPerformanceFrequency")
)

func query(p *windows.LazyProc) (n int64) {
	_, _, _ = p.Call(uintptr(unsafe.Pointer(&n))) // neither can fail since Windows XP
	return n
}

func startClock() clock { return clock{query(counter), query(frequency)} }

func (c clock) elapsed() time.Duration {
	ticks := query(counter) - c.start
	return time.Duration(ticks/c.perSecond)*time.Second + time.Duration(ticks%c.perSecond*int64(time.Second)/c.perSecond)
}
