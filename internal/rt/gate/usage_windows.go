//go:build go1.22

package gate

import "time"

// usage is not known: Windows counts CPU time in steps longer than a turn.
func usage() (cpu time.Duration, preemptions int64) { return 0, 0 }
