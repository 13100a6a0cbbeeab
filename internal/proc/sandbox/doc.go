// Package sandbox is the Linux side of proc.Confinement.
//
// Go runs no code between fork and exec, so a confined program starts as a copy of the
// calling binary: the launcher. This package's init restricts it and executes the program.
// The caller holds a Warden meanwhile.
//
// The package must not import os, even indirectly. That way its init runs before nearly
// all others, and the launcher does not pay for them.
package sandbox
