//go:build go1.22

// Package counter is compiled into the user's code, through an overlay, to
// count how often places in it run.
package counter

import (
	"fmt"
	"os"
	"sync/atomic"
)

// Variable names the file that Save writes.
const Variable = "HOTLINE_COUNTS"

// Most is how many places Count can tell apart.
const Most = 1 << 16

var counts [Most]atomic.Int64

// Count notes that a place has run.
func Count(place int) { counts[place].Add(1) }

// Save writes a line with the place and its count for each that has run.
func Save() error {
	text := []byte{}
	for place := range counts {
		if n := counts[place].Load(); n > 0 {
			text = fmt.Appendln(text, place, n)
		}
	}
	return os.WriteFile(os.Getenv(Variable), text, 0o600)
}
