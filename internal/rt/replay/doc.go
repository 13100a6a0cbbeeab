// Package replay holds the test files that "hotline record" copies into the user's package, with another package clause.
// The user keeps replay.go, and http.go if a call has a response. Only hotline's own builds have try.go.
//
// All their names share the user's package block, so each starts with "recorded" or "hotline". They do without
// min, max and clear, which older packages often declare for themselves.
package replay
