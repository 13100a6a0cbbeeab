// Package launcher restricts its own process and executes a program. Go runs no code between fork
// and exec, so a confined program starts as a copy of the calling binary, in which this package's init takes over.
//
// The package imports only syscall and what that imports. Go initialises the first package by path whose imports
// are ready, so this init runs before nearly all others, and a launch does not pay for them. Even strings would spoil that.
package launcher
