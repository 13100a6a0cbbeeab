//go:build go1.22

package gate

import (
	"runtime"
	"syscall"
	"unsafe"
)

type cores [16]uint64

var allowed cores

func init() { affinity(syscall.SYS_SCHED_GETAFFINITY, 0, &allowed) }

// affinity gets or sets a thread's cores. If that fails, the system chooses.
func affinity(trap uintptr, thread int, set *cores) {
	_, _, _ = syscall.RawSyscall(trap, uintptr(thread), unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set)))
}

// pin keeps this thread on one of the cores that the process may use, until unpin is given what it returns.
func pin(core int) (thread int) {
	var one cores
	core %= runtime.NumCPU()
	for i := range 64 * len(allowed) {
		if allowed[i/64]>>(i%64)&1 == 1 {
			if core--; core < 0 {
				one[i/64] = 1 << (i % 64)
				break
			}
		}
	}
	thread = syscall.Gettid()
	affinity(syscall.SYS_SCHED_SETAFFINITY, thread, &one)
	return thread
}

func unpin(thread int) { affinity(syscall.SYS_SCHED_SETAFFINITY, thread, &allowed) }

// readToken waits without the scheduler's knowledge. So the goroutine keeps its processor, and the pools that go with that.
func readToken() bool {
	for {
		n, _, errno := syscall.RawSyscall(syscall.SYS_READ, in.Fd(), uintptr(unsafe.Pointer(&token)), 1)
		if errno != syscall.EINTR {
			return n == 1
		}
	}
}
