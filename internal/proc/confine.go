package proc

import "sync"

// A Confinement keeps a process, and all that it starts, from touching the rest of the machine.
// See docs/confinement.md. Its paths must be absolute.
type Confinement struct {
	// Scratch is the only folder that it may write in, and where it starts if Dir is empty.
	// Run creates its HOME and TMPDIR there.
	Scratch string
	// Readable lists the folders and files that it may read and execute,
	// besides Scratch, its own binary and the system's. They need not exist.
	Readable []string
}

// CanConfine says why processes cannot be confined here, or returns nil. It finds out once, by trying.
func CanConfine() error { return confinable() }

var confinable = sync.OnceValue(tryConfinement)
