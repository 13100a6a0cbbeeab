// Package tracing sums up an execution trace as it streams by, in memory that
// depends on how many goroutines live at once and not on the trace's length.
// Read returns the Summary.
package tracing

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/exp/trace"

	"github.com/hotline/hotline/internal/result"
)

// A Summary is a trace's figures, and the stacks that tell whose lines are behind them.
type Summary struct {
	result.Trace
	Running time.Duration // of all goroutines together
	// Stacks holds those of Starts and Triggers, so that they can be matched with source as a profile is.
	Stacks *profile.Profile
	Starts []*Start
	// Triggers are the allocations that set off a collection, each with a count.
	// They are a fair sample of the bytes that are allocated.
	Triggers []*profile.Sample
	// Damage says why the trace was not read to its end, if so.
	Damage error
}

// A Start is a stack from which goroutines are started.
type Start struct {
	Stack          *profile.Sample
	Started, Ended int64
	// Waited counts those that ended and had slept or done I/O, for which a goroutine is needed however little it runs.
	Waited int64
	Ran    Times
}

var header = regexp.MustCompile(`^go 1\.\d+ trace`)

// IsTrace reports whether a file begins as a trace does.
func IsTrace(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false // a pipe could not be read again
	}
	start, _ := bufio.NewReader(file).Peek(16)
	return header.Match(start)
}

// Read sums up the trace in a file.
func Read(ctx context.Context, path string) (*Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The reader holds two seconds of events, which is much of a busy trace. Their garbage must not double that.
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	t := newTally()
	damage := t.readAll(ctx, file)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case t.last > t.first:
		s := t.summary()
		s.Damage = damage
		return s, nil
	case damage == nil || errors.Is(damage, io.ErrUnexpectedEOF):
		damage = errors.New("it has no whole second of events")
	}
	return nil, fmt.Errorf("cannot read the trace %s: %w\nrecord it again, and call trace.Stop before the program exits", path, damage)
}

func (t *tally) readAll(ctx context.Context, file io.Reader) (err error) {
	defer func() {
		if fault := recover(); fault != nil { // the reader trusts some of what it reads
			err = fmt.Errorf("it is damaged (%v)", fault)
		}
	}()
	reader, err := trace.NewReader(bufio.NewReaderSize(file, 1<<20))
	for n := 0; err == nil && (n%4096 > 0 || ctx.Err() == nil); n++ {
		var e trace.Event
		if e, err = reader.ReadEvent(); err == nil {
			t.add(&e)
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}
