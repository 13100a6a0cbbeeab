//go:build unix

package guard

import "syscall"

// linkCount returns how many names a file has.
func linkCount(f file) int {
	if stat, ok := f.info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Nlink)
	}
	return 1
}
