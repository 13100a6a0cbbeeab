//go:build go1.22

package xtest

import (
	hotlineOS "os"
	hotlineRuntime "runtime"
	hotlinePprof "runtime/pprof"
	hotlineTesting "testing"
)

const (
	// HotlineRateVariable, if set, raises the CPU profile's rate from 100 Hz, which gives a one-second run too few samples.
	HotlineRateVariable = "HOTLINE_CPU_PROFILE"
	// HotlineProfileVariable names the file for BenchmarkHotlineSaveProfile.
	HotlineProfileVariable = "HOTLINE_CPU_PROFILE_FILE"
)

func init() {
	if hotlineOS.Getenv(HotlineRateVariable) != "" {
		hotlineRuntime.SetCPUProfileRate(1000)
	}
}

// BenchmarkHotlineSaveProfile saves the samples that wait in the runtime's buffer, which holds several thousand.
// It stands in for -test.cpuprofile, whose goroutine fails a benchmark that checks for leaks.
func BenchmarkHotlineSaveProfile(b *hotlineTesting.B) {
	file, err := hotlineOS.Create(hotlineOS.Getenv(HotlineProfileVariable))
	if err == nil {
		err = hotlinePprof.StartCPUProfile(file)
		hotlinePprof.StopCPUProfile()
		file.Close()
	}
	b.Skip(err)
}
