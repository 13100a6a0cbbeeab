// Package sandbox is the parent's side of proc.Confinement on Linux. It decides which system calls
// a confined process may make, and its Warden looks after the process. Package launcher is the child's side.
package sandbox
