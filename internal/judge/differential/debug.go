package differential

import (
	"fmt"
	"os"
	"runtime/pprof"
	"time"
)

var t0 = time.Now()

func debugf(format string, args ...any) {
	if os.Getenv("HLDEBUG") != "" {
		fmt.Fprintf(os.Stderr, "[%.2f] "+format+"\n", append([]any{time.Since(t0).Seconds()}, args...)...)
	}
}

func debugProfile() func() {
	if os.Getenv("HLPROF") == "" {
		return func() {}
	}
	f, _ := os.Create("/tmp/out/cpu.prof")
	pprof.StartCPUProfile(f)
	return func() { pprof.StopCPUProfile(); f.Close() }
}
