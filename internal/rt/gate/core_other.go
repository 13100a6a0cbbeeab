//go:build go1.22 && !linux

package gate

// moveTo does nothing: the system chooses the core.
func moveTo(int) {}
