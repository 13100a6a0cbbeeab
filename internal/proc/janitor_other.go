//go:build !linux

package proc

// Guard does nothing here: only Linux shows the environment of other processes.
func Guard() (release func()) { return func() {} }

func mark() []string { return nil }

// RemoveAtExit does nothing here.
func RemoveAtExit(string) {}
