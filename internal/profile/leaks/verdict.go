package leaks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A Judgement says whether a process leaks.
type Judgement struct {
	Verdict result.LeakVerdict
	Reason  string
	Doubt   result.Doubt // if it cannot tell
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

// Evidence is what a Record shows.
type Evidence struct {
	Leaks []Leak

	watched time.Duration
	// hasTrends means that there were enough snapshots. Without them, the rest is not set.
	hasTrends    bool
	wasRestarted bool
	// Each of these is nil only if that was seen throughout, and stayed level.
	goroutines, heap, resident *doubt
}

// A doubt is why there is no all-clear, with what would settle it.
type doubt struct {
	kind result.Doubt
	text string
}

// Judge gives the verdict. For NoLeak, the process must have done its work
// throughout, and its goroutines, heap and resident memory must have been seen to stay level.
func (e Evidence) Judge(run Run) Judgement {
	watched := e.watched.Round(100 * time.Millisecond)
	var d *doubt
	switch {
	case e.wasRestarted:
		d = &doubt{result.DoubtProcess, "the process was restarted, or several answer at that address; watch one, while it stays up"}
	case len(e.Leaks) > 0:
		return Judgement{Verdict: result.Leaks,
			Reason: fmt.Sprintf("growth did not level off in %v; only a cache or a batch that takes longer to fill would look the same", watched)}
	case !e.hasTrends:
		d = &doubt{result.DoubtTime, fmt.Sprintf("%v is too short a run to tell growth from start-up; watch for 15s or more", watched)}
	case run.Failed:
		d = &doubt{result.DoubtProcess, "no leak had shown when the program failed or was lost; fix that, and watch again"}
	default:
		d = cmp.Or(doubtOfLoad(run, e.watched), e.goroutines, e.heap, e.resident)
	}
	if d != nil {
		return Judgement{Verdict: result.CannotTell, Doubt: d.kind, Reason: d.text}
	}
	return Judgement{Verdict: result.NoLeak, Reason: fmt.Sprintf("neither the heap, the goroutines nor the resident memory kept growing, as far as %v can show", watched)}
}

// doubtOfLoad returns nil if a load kept the service at its work until the end. A request
// that is refused does not reach the code that may leak, so memory then stays level by itself.
func doubtOfLoad(run Run, watched time.Duration) *doubt {
	l := run.Load
	if l == nil {
		return nil
	}
	why := ""
	if len(l.Errors) > 0 {
		why = " (" + l.Errors[0] + ")"
	}
	const remedy = "; send requests that succeed throughout, and watch again"
	const enoughWork = 100 // requests
	text := ""
	switch refused, since := refusedTarget(l), failingSince(l, watched); {
	case l.Succeeded == 0 || 2*l.Succeeded < l.Requests:
		text = fmt.Sprintf("only %s of %s requests succeeded%s", result.Grouped(l.Succeeded), result.Grouped(l.Requests), why) + remedy
	case run.WasTurnedAway:
		text = "most requests were redirected to sign in, or to TLS; give credentials with -H, or the https URL, and watch again"
	case l.Stalled > 0:
		text = fmt.Sprintf("the service answered no request in the last %v; find out why, and watch again", l.Stalled.Round(100*time.Millisecond))
	case since > 0:
		text = fmt.Sprintf("from about %v on, there were times when few requests succeeded%s", since.Round(time.Second), why) + remedy
	case refused != "":
		text = fmt.Sprintf("most requests to %s did not succeed%s", refused, why) + remedy
	case l.Unsent > l.Succeeded && (!run.HasDefaultRate || l.Succeeded < enoughWork):
		text = fmt.Sprintf("the service did not keep up, so %s requests were never sent; watch again at a lower --rate", result.Grouped(l.Unsent))
	default:
		return nil
	}
	return &doubt{result.DoubtLoad, text}
}

// refusedTarget returns a target that mostly fails, if those that do are more than the few that any recording has.
func refusedTarget(l *result.Load) (name string) {
	var requests, most int64
	for _, target := range l.ByTarget {
		if 2*target.Succeeded >= target.Requests {
			continue
		}
		if requests += target.Requests; target.Requests > most {
			name, most = target.Name, target.Requests
		}
	}
	if 8*requests <= l.Requests {
		return ""
	}
	return name
}

// failingSince returns the start of the first stretch in which most requests failed, or far fewer
// succeeded than in another, or 0 if there is none. The first quarter is left for warming up.
func failingSince(l *result.Load, watched time.Duration) time.Duration {
	const collapse = 5
	type stretch struct {
		from              time.Duration
		succeeded, failed float64 // a second
	}
	over := func(from, to time.Duration) stretch {
		s := stretch{from: from}
		for _, m := range l.Timeline {
			share := float64(max(0, min(to, m.At+m.Length)-max(from, m.At))) / float64(max(m.Length, 1)) / (to - from).Seconds()
			s.succeeded, s.failed = s.succeeded+share*float64(m.Requests-m.Failed), s.failed+share*float64(m.Failed)
		}
		return s
	}
	var quarters []stretch
	best := 0.0
	for q := range time.Duration(4) {
		quarters = append(quarters, over(q*watched/4, (q+1)*watched/4))
		best = max(best, quarters[q].succeeded)
	}
	isRamp := l.Plan.RateFrom != l.Plan.RateTo
	if i := slices.IndexFunc(quarters[1:], func(s stretch) bool {
		return s.succeeded == 0 || s.succeeded < s.failed || !isRamp && collapse*s.succeeded < best
	}); i >= 0 {
		return quarters[1+i].from
	}
	if end := over(watched*9/10, watched); end.succeeded < end.failed {
		return end.from
	}
	return 0
}
