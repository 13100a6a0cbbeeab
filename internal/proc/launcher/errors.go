//go:build linux && (amd64 || arm64)

package launcher

// A stepError names the step that failed. It stands in for fmt.Errorf, which this package may not import.
type stepError struct {
	step string
	err  error
}

func (e stepError) Error() string { return e.step + ": " + e.err.Error() }
func (e stepError) Unwrap() error { return e.err }

// during returns nil if err is nil.
func during(step string, err error) error {
	if err == nil {
		return nil
	}
	return stepError{step, err}
}
