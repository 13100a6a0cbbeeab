//go:build go1.22

package world

import "syscall"

// LimitFiles makes writes fail once a file has so many bytes, as on a full disk, until its result is called.
func LimitFiles(size uint16) (undo func()) {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) // neither call can fail for a lower limit
	_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: limit.Max})
	return func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit) }
}
