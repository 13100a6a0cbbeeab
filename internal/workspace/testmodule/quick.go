//go:build !e2e

package testmodule

// EndToEnd tells whether the slow end-to-end tests run.
const EndToEnd = false
