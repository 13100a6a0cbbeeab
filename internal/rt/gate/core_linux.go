//go:build go1.22

package gate

import (
	"runtime"
	"syscall"
	"unsafe"
)

// moveTo moves this thread to one of the cores that it may use, and leaves it
// free to move on. Cores differ in speed from moment to moment, and left alone,
// each of two processes would keep to its own.
func moveTo(core int) {
	type cores [16]uint64
	call := func(trap uintptr, set *cores) bool {
		_, _, errno := syscall.RawSyscall(trap, 0, unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set)))
		return errno == 0
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, one cores
	if !call(syscall.SYS_SCHED_GETAFFINITY, &allowed) {
		return
	}
	core %= runtime.NumCPU()
	for i := range 64 * len(allowed) {
		if allowed[i/64]>>(i%64)&1 == 1 {
			if core--; core < 0 {
				one[i/64] = 1 << (i % 64)
				break
			}
		}
	}
	if call(syscall.SYS_SCHED_SETAFFINITY, &one) {
		call(syscall.SYS_SCHED_SETAFFINITY, &allowed)
	}
}
