//go:build !linux

package holders

import (
	"context"
	"errors"
)

var errUnsupported = errors.New("hotline reads a process's memory only on Linux")

func (Process) whileStopped(context.Context, func([]thread) error) error { return errUnsupported }
