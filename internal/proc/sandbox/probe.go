//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const probeVariable = "HOTLINE_CONFINEMENT_PROBE"

// ProbeEnv makes a copy of this binary test its own confinement, and exit with 0 if that holds. It must
// start in Scratch, and Scratch's parent must be a folder that the caller made for the purpose.
func ProbeEnv() []string { return []string{probeVariable + "=1"} }

func init() {
	if os.Getenv(probeVariable) == "" {
		return
	}
	if err := probe(); err != nil {
		fmt.Fprint(os.Stderr, err)
		unix.Exit(1)
	}
	unix.Exit(0)
}

func probe() error {
	if err := unix.Mkdir("inside", 0o700); err != nil {
		return fmt.Errorf("writing in the scratch folder: %w", err)
	}
	if err := unix.Chmod("inside", 0o750); err != nil {
		return fmt.Errorf("changing a mode in the scratch folder: %w", err)
	}
	if unix.Mkdir("../outside", 0o700) == nil || unix.Chmod("..", 0o700) == nil {
		return errors.New("the kernel does not enforce the restrictions")
	}
	return nil
}
