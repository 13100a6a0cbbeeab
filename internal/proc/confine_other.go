//go:build !linux || !(amd64 || arm64)

package proc

import (
	"errors"
	"os/exec"
)

func startConfined(*exec.Cmd, Confinement, []string) (release func(), err error) {
	return nil, tryConfinement()
}

func tryConfinement() error { return errors.New("confinement needs Linux on amd64 or arm64") }
