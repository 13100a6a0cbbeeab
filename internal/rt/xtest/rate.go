//go:build go1.22

package xtest

import (
	hotlineOS "os"
	hotlineRuntime "runtime"
)

// HotlineRateVariable, if set, raises the CPU profile's rate from 100 Hz, which
// gives a one-second run too few samples.
const HotlineRateVariable = "HOTLINE_CPU_PROFILE"

func init() {
	if hotlineOS.Getenv(HotlineRateVariable) != "" {
		hotlineRuntime.SetCPUProfileRate(1000)
	}
}
