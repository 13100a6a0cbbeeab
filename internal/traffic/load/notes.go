package load

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

const (
	// saturated is the share of its threads' time above which the generator sets the pace.
	saturated = 0.9
	// shortestJudged is the least run whose use of the CPU says anything.
	shortestJudged = 200 * time.Millisecond
)

// limits lists what the generator ran short of.
func (r *run) limits(out *result.Load, stopped time.Duration) []result.Limit {
	limits := slices.Sorted(slices.Values(r.ledger.shortages))
	isBehind := func(late int64) bool { return late > 0 && 100*late >= out.Requests }
	switch stream := r.ledger.stream; {
	case stopped < shortestJudged:
	case r.Lazy != nil && r.schedule.starved > stopped/10:
		return append(limits, result.LimitInput)
	case stream != nil && stream.waited() > stopped/5:
		return append(limits, result.LimitOutput)
	case out.Generator.Busy >= saturated && 2*out.StatusCodes["0"] < out.Requests && (!r.schedule.paced || isBehind(out.Late)):
		return append(limits, result.LimitCPU)
	}
	if len(limits) == 0 && isBehind(r.ledger.ownLate) {
		return append(limits, result.LimitScheduling)
	}
	return limits
}

// isToBlame reports whether it is mostly the generator's doing that requests went late or never.
func isToBlame(out *result.Load) bool {
	limits := out.Generator.Limits
	switch {
	case out.Service == nil || len(limits) == 0:
		return false
	case slices.Contains(limits, result.LimitCPU) || slices.Contains(limits, result.LimitOutput) || slices.Contains(limits, result.LimitInput):
		return true
	case slices.Contains(limits, result.LimitScheduling):
		return 2*out.Generator.Late > out.Late+out.Unsent
	}
	// Too few connections make a backlog, but so does one stall of the server's.
	return out.Service.Max < out.Latencies.Max/2
}

// notes says what the figures alone would leave to be misread.
func (r *run) notes(out *result.Load) (notes []string) {
	for _, limit := range out.Generator.Limits {
		notes = append(notes, r.limitNote(limit, out))
	}
	if behind := out.Late + out.Unsent; !isToBlame(out) && (out.Unsent > 0 || behind > 0 && 100*(behind-out.Generator.Late) >= out.Requests) {
		notes = append(notes, fmt.Sprintf("Requests had to wait while all connections (-c %d) waited for the server. The wait is part of their latency.", r.Connections))
	}
	if l := r.ledger; l.overdue > 0 {
		notes = append(notes, fmt.Sprintf("Stopped with %s in flight, the oldest for %s. The %d that had waited longer than any reply took are in the percentiles.",
			result.Count(len(l.abandoned), "request"), result.Latency(slices.Max(l.abandoned)), l.overdue))
	}
	if n := r.ledger.lostOnReuse; n > 0 && out.Connections >= out.Succeeded*9/10 {
		notes = append(notes, "The server seems to close each connection after one reply, without saying so, and requests that were already on their way were lost. --keepalive=false avoids that.")
	}
	if out.Unsent > 0 && r.Stream != nil {
		notes = append(notes, "The requests that were never sent are not in --output, so a report from it shows too high a rate and success.")
	}
	if n := r.ledger.fellBack; n > 0 {
		notes = append(notes, fmt.Sprintf("HTTP/1.1 was used for %s: the server did not offer HTTP/2 over TLS. For HTTP/2 without TLS, use --h2c.", result.Count(int(n), "request")))
	}
	if slices.ContainsFunc(out.Errors, func(text string) bool { return strings.Contains(text, "x509: ") }) {
		notes = append(notes, "The server's certificate was not accepted. Name its certificate authority with --root-certs, or skip the check with --insecure.")
	}
	return notes
}

func (r *run) limitNote(limit result.Limit, out *result.Load) string {
	const lead = "The limit was hotline, not the server: "
	switch limit {
	case result.LimitCPU:
		return fmt.Sprintf(lead+"it was on the CPU, or waiting for one, %.0f%% of the time on %s. The server may be able to do more, and sooner. Give hotline more cores, and --threads to match.",
			100*out.Generator.Busy, result.Count(out.Generator.Threads, "thread"))
	case result.LimitScheduling:
		return fmt.Sprintf("hotline itself was late for %s, as this machine's CPU was busy. That is not the server's fault, and the service time leaves it out.", result.Count(int(out.Generator.Late), "request"))
	case result.LimitInput:
		return fmt.Sprintf("The limit was the input, not the server: hotline waited %s for targets to arrive. Produce them faster, or save them in a file first.", result.Latency(r.schedule.starved))
	case result.LimitOutput:
		return fmt.Sprintf(lead+"it waited %s for the reader of --output. Write the results to a file.", result.Latency(r.ledger.stream.waited()))
	}
	return fmt.Sprintf("hotline ran out of %s, so it had fewer connections than -c allows. That is not the server's fault, and no request is counted as failed for it. To fix it, %s.",
		nameOf(limit), shortageRemedies[limit])
}
