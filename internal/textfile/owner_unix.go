//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner keeps a file the user's when hotline runs as root in a container.
func copyOwner(f *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(int(stat.Uid), int(stat.Gid)) // only root may, and only root needs to
	}
}
