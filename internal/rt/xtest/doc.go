// Package xtest holds files that are copied, one at a time, into the external test
// package of the user's code. There, profiles count them as test code, and the go
// command finds their benchmarks. All their names contain "hotline", so that none
// can clash with the user's.
package xtest
