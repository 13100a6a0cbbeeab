//go:build go1.22

package gate

import "time"

// cpuTime is not known: Windows counts it in steps longer than a run.
func cpuTime() time.Duration { return 0 }
