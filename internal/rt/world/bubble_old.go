//go:build go1.22 && !go1.25

package world

import "testing"

// InBubble runs f. This version of Go has no fake clock.
func InBubble(t *testing.T, f func(t *testing.T)) { f(t) }

// Settle cannot tell when other goroutines are blocked.
func Settle() {}
