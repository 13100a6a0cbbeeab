package guard

import (
	"os"
	"syscall"
)

// linkCount returns how many names a file has.
func linkCount(f file) int {
	opened, err := os.Open(f.real)
	if err != nil {
		return 1
	}
	defer opened.Close()
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(opened.Fd()), &info) != nil {
		return 1
	}
	return int(info.NumberOfLinks)
}
