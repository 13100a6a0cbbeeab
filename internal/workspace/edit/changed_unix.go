//go:build unix

package edit

import "golang.org/x/sys/unix"

// changeTime returns when a file was last written or replaced, which no copy or checkout can set back.
func changeTime(path string) int64 {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return 0
	}
	return info.Ctim.Nano()
}
