//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"

	"golang.org/x/sys/unix"
)

// ProbeEnv makes Self test its own confinement, and exit with 0 if that holds. It must
// start in Scratch, and Scratch's parent must be a folder that the caller made for the purpose.
func ProbeEnv() []string { return []string{roleVariable + "=probe"} }

func probe() error {
	if err := unix.Mkdir("inside", 0o700); err != nil {
		return during("writing in the scratch folder", err)
	}
	if err := unix.Chmod("inside", 0o750); err != nil {
		return during("changing a mode in the scratch folder", err)
	}
	if unix.Mkdir("../outside", 0o700) == nil || unix.Chmod("..", 0o700) == nil {
		return errors.New("the kernel does not enforce the restrictions")
	}
	return nil
}
