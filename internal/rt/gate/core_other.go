//go:build go1.22 && !linux

package gate

// pin and unpin do nothing: the system chooses the core.
func pin(int) int { return 0 }
func unpin(int)   {}

func readToken() bool {
	_, err := in.Read(token[:])
	return err == nil
}
