package proc

import "errors"

// A Confinement keeps a process, and all that it starts, from touching the rest of the machine.
type Confinement struct {
	// Scratch is the only folder that it may write in. Run creates its HOME and TMPDIR there.
	Scratch string
	// Readable lists the folders and files that it may read and execute,
	// besides Scratch, its own binary and the system's.
	Readable []string
}

// CanConfine says why processes cannot be confined here, or returns nil. It finds out once, by trying.
func CanConfine() error { return errors.New("confinement is not implemented") }
