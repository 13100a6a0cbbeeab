package differential

import (
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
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

var spent = map[string]time.Duration{}

func debugSpent(what string, t time.Time) { spent[what] += time.Since(t) }

func debugBatch(s *search, t time.Time, cases []worker.Case, answers []workers.Answer) {
	debugSpent("run", t)
	for i, a := range answers {
		spent[fmt.Sprint("end", a.Old.End)]++
		if len(a.Past) == 0 {
			spent["restarts"]++
		}
		if os.Getenv("HLV") != "" && a.Old.End >= 2 {
			debugf("end %d %.200s: %.700s", a.Old.End, a.Old.Output, strings.ReplaceAll(gotest.Write(s.api, gotest.Claim{History: cases[i].History, Check: gotest.OpenFiles}, s.home()).Input, "\n", "; "))
		}
	}
}

func debugCore(s *search, h value.History) {
	if os.Getenv("HLV") != "" {
		debugf("core %.1500s", strings.ReplaceAll(gotest.Write(s.api, gotest.Claim{History: h, Check: gotest.OpenFiles}, s.home()).Input, "\n", "; "))
	}
}
