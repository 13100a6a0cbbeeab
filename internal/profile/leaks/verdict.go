package leaks

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A Judgement says whether a process leaks.
type Judgement struct {
	Verdict result.LeakVerdict
	Reason  string
	Doubt   result.Doubt // if it cannot tell
	Leaks   []Leak
}

// A Run is what is known of a watch beside its Record.
type Run struct {
	Load   *result.Load // nil if none was sent
	Failed bool         // the process crashed, exited with an error, or was lost
	// HasDefaultRate means that no rate was asked for. The default is only a ceiling, which a busy service need not reach.
	HasDefaultRate bool
	// WasTurnedAway means that most requests were redirected to sign in, or to TLS.
	WasTurnedAway bool
}

// evidence is all that a verdict rests on.
type evidence struct {
	Run
	watched time.Duration
	// hasTrends means that there were enough snapshots. Without them, the rest is not set.
	hasTrends    bool
	wasRestarted bool
	leaks        []Leak
	// Each of these is nil only if that was seen throughout, and stayed level.
	goroutines, heap, resident *doubt
}

// A doubt is why there is no all-clear, with what would settle it.
type doubt struct {
	kind result.Doubt
	text string
}

// decide gives the verdict. For NoLeak, the process must have done its work
// throughout, and its goroutines, heap and resident memory must have been seen to stay level.
func decide(e evidence) Judgement {
	watched := e.watched.Round(100 * time.Millisecond)
	var d *doubt
	switch {
	case e.wasRestarted:
		d = &doubt{result.DoubtProcess, "the process was restarted, or several answer at that address; watch one, while it stays up"}
	case len(e.leaks) > 0:
		return Judgement{Verdict: result.Leaks, Leaks: e.leaks,
			Reason: fmt.Sprintf("growth did not level off in %v; only a cache or a batch that takes longer to fill would look the same", watched)}
	case !e.hasTrends:
		d = &doubt{result.DoubtTime, fmt.Sprintf("%v is too short a run to tell growth from start-up; watch for 15s or more", watched)}
	case e.Failed:
		d = &doubt{result.DoubtProcess, "no leak had shown when the program failed or was lost; fix that, and watch again"}
	default:
		d = cmp.Or(doubtOfLoad(e.Run, e.watched), e.goroutines, e.heap, e.resident)
	}
	if d != nil {
		return Judgement{Verdict: result.CannotTell, Doubt: d.kind, Reason: d.text}
	}
	return Judgement{Verdict: result.NoLeak, Reason: fmt.Sprintf("neither the heap, the goroutines nor the resident memory kept growing, as far as %v can show", watched)}
}
