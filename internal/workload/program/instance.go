package program

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
)

// An Instance is a program or a service that has been started.
type Instance struct {
	*live.Child
	main    *Main
	binary  string
	cleanUp func()
	// Started is when it was let run.
	Started time.Time
	// Served is how many requests of a load it has been sent.
	Served int64
}

// Close ends the process, and returns how it ended. It may be called again.
func (i *Instance) Close() proc.Outcome {
	defer i.cleanUp()
	return i.Stop()
}

// Run lets the program start.
func (i *Instance) Run(ctx context.Context) error {
	i.Started = time.Now()
	return i.Release(ctx)
}

// IsOver reports whether the process has exited, or is about to.
func (i *Instance) IsOver() bool {
	select {
	case <-i.Exiting():
	case <-i.Ended():
	default:
		return false
	}
	return true
}

func (i *Instance) wasExiting() bool {
	select {
	case <-i.Exiting():
		return true
	default:
		return false
	}
}

// Explain turns the error of a process that has died, or of a service that has
// exited, into a *Failure with the end of its output.
func (i *Instance) Explain(err error) error {
	if errors.As(err, new(*workload.Failure)) || !errors.Is(err, live.ErrGone) && !(i.main.MustStay && i.IsOver()) {
		return err
	}
	if !i.IsOver() {
		select { // its connection closes a moment before it is seen to have ended
		case <-i.Ended():
		case <-time.After(5 * time.Second):
		}
	}
	outcome := i.Close()
	f := i.Failure(workload.Crashed, "ended with "+outcome.Status)
	if crash := workload.CrashLine.FindStringIndex(outcome.Output); crash != nil {
		f.Detail = "crashed"
		if at := workload.OwnFrame(i.main.Project, outcome.Output[crash[0]:]); at != "" {
			f.Detail += " at " + at
		}
		// The stacks of other goroutines would push the cause out of sight.
		before, stacks := outcome.Output[:crash[0]], strings.SplitAfter(outcome.Output[crash[0]:], "\n")
		f.Output = i.scrub(workload.LastLines(before + strings.Join(stacks[:min(len(stacks), 9)], "")))
	} else if outcome.ExitCode == 0 && !i.main.MustStay && !i.wasExiting() {
		f.Detail = "ended in a way that hotline could not catch, such as syscall.Exit, so its profiles are lost"
	}
	return f
}

// Failure ends the process, and returns an error with the end of its output.
func (i *Instance) Failure(kind workload.FailureKind, detail string) *workload.Failure {
	b := i.main.Benchmark
	return &workload.Failure{Package: b.Package.ImportPath, Benchmark: b.Label, IsProgram: true, Kind: kind, Detail: detail, Output: i.scrub(workload.LastLines(i.Close().Output))}
}

// Hang is Failure for a process that makes no progress. It adds the lines that the user's goroutines are at.
func (i *Instance) Hang(ctx context.Context, detail string) *workload.Failure {
	const mostPlaces = 3
	var places []string
	stacks, _ := i.Stacks(ctx) // the failure stands without them
	for stack := range strings.SplitSeq(string(stacks), "\n\n") {
		at := workload.OwnFrame(i.main.Project, stack)
		if at != "" && len(places) < mostPlaces && !slices.Contains(places, at) && !strings.Contains(stack, "/hotline_agent") && !strings.Contains(stack, ").Accept(") {
			places = append(places, at)
		}
	}
	if len(places) > 0 {
		detail += "; its goroutines were at " + strings.Join(places, ", ")
	}
	return i.Failure(workload.Hung, detail)
}

// Output ends the process, and returns the end of what it printed.
func (i *Instance) Output() string { return i.scrub(i.Close().Output) }

// scrub removes the credentials that it may have logged, and the runtime's remark on the agent's profiling rate.
func (i *Instance) scrub(output string) string {
	output = strings.ReplaceAll(traffic.RedactURLs(output), "runtime: cannot set cpu profile rate until previous profile has finished.\n", "")
	output = traffic.ScrubArguments(output, i.main.Args)
	if i.main.Requests != nil {
		return traffic.Scrub(output, i.main.Requests)
	}
	return output
}

// AwaitExit waits until a program has done its work.
func (i *Instance) AwaitExit(ctx context.Context, patience time.Duration) error {
	select {
	case <-i.Exiting():
	case <-i.Ended():
		if !live.HooksOf(i.main.Project.Env.GOROOT).Exit {
			return fmt.Errorf("%w: with this toolchain, only a return from main is caught", live.ErrGone)
		}
		return live.ErrGone
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		failure := i.Hang(ctx, fmt.Sprintf("did not finish in %v", patience.Round(time.Second)))
		failure.NextStep = moreTime
		return failure
	}
	return nil
}
