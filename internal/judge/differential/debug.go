package differential

import (
	"fmt"
	"os"
	"time"
)

var t0 = time.Now()

func debugf(format string, args ...any) {
	if os.Getenv("HLDEBUG") != "" {
		fmt.Fprintf(os.Stderr, "[%.2f] "+format+"\n", append([]any{time.Since(t0).Seconds()}, args...)...)
	}
}
