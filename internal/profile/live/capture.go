package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/tracing"
)

// A Capture is what a process did in a window of time. A profile that could not be read is nil.
type Capture struct {
	CPU, Heap, Waits *profile.Profile
	Trace            string // a file
	Before, After    Vitals
	Notes            []string

	firstHeap, firstBlock, firstMutex *profile.Profile
}

// Profiles returns those that there are.
func (c *Capture) Profiles() []*profile.Profile {
	return slices.DeleteFunc([]*profile.Profile{c.CPU, c.Heap, c.Waits}, func(p *profile.Profile) bool { return p == nil })
}

// Allocated returns what the process allocated in the window. The exact counts include the
// profilers' own megabytes, so where those matter it goes by the heap profile, which is without them.
func (c *Capture) Allocated() (bytes, objects float64) {
	bytes, objects = float64(c.After.Allocated-c.Before.Allocated), float64(c.After.Objects-c.Before.Objects)
	if c.Heap == nil {
		return bytes, objects
	}
	var sampledBytes, sampledObjects float64
	for _, s := range c.Heap.Sample {
		sampledObjects, sampledBytes = sampledObjects+float64(s.Value[0]), sampledBytes+float64(s.Value[1])
	}
	if sampledBytes < 0.9*bytes {
		return sampledBytes, min(objects, sampledObjects)
	}
	return bytes, objects
}

// excuse notes a refusal, so that the rest can go on. It returns any other error.
func (c *Capture) excuse(what string, err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if note := refusal.Excuse(what); !slices.Contains(c.Notes, note) {
			c.Notes = append(c.Notes, note)
		}
		return nil
	}
	return err
}

// Begin notes the state that the window starts from.
func (c *Capture) Begin(ctx context.Context, p Process) (err error) {
	// A server that refuses the text form of the heap profile may still have the other.
	if c.Before, err = p.Vitals(ctx, true); err == nil || errors.As(err, new(*Refusal)) {
		c.firstHeap, err = p.Profile(ctx, "heap")
	}
	if err := c.excuse("heap profile", err); err != nil {
		return err
	}
	c.firstBlock, err = p.Profile(ctx, "block")
	if _, isRemote := p.(*Remote); isRemote && c.excuse("block profile", err) == nil {
		c.firstMutex, err = p.Profile(ctx, "mutex")
	}
	return c.excuse("mutex profile", err)
}

// Update brings the profiles of allocation and waiting up to now.
func (c *Capture) Update(ctx context.Context, p Process) error {
	after, err := p.Vitals(ctx, true)
	if err != nil && !errors.As(err, new(*Refusal)) {
		return err
	}
	since := func(name string, first *profile.Profile) (gained *profile.Profile, isOn bool, err error) {
		if first == nil {
			return nil, false, nil
		}
		now, err := p.Profile(ctx, name)
		if err != nil {
			return nil, false, c.excuse(name+" profile", err)
		}
		gained, err = Since(first, now)
		return gained, len(now.Sample) > 0, err
	}
	heap, _, err := since("heap", c.firstHeap)
	if err != nil {
		return err
	}
	c.After, c.Heap = after, heap
	// The block profile blames Lock, where the fix usually is, and the mutex profile Unlock.
	waits, isOn, err := since("block", c.firstBlock)
	if err == nil && !isOn {
		waits, isOn, err = since("mutex", c.firstMutex)
	}
	if c.Waits = nil; isOn && err == nil {
		// Other waiting is mostly that of idle goroutines.
		waits.Sample = slices.DeleteFunc(waits.Sample, func(s *profile.Sample) bool { return !hotspot.WaitsForLock(s) })
		c.Waits = waits
	}
	return err
}

// AddCPU adds a part to the CPU profile.
func (c *Capture) AddCPU(part *profile.Profile) (err error) {
	if c.CPU == nil {
		c.CPU = part
		return nil
	}
	c.CPU, err = profile.Merge([]*profile.Profile{c.CPU, part})
	return err
}

// Record profiles a process for a window, in parts of the given length so that
// a crash loses only the last. If it fails, c keeps what it has.
func (c *Capture) Record(ctx context.Context, p Process, window, part time.Duration) error {
	if err := c.Begin(ctx, p); err != nil {
		return err
	}
	for end := time.Now().Add(window); time.Until(end) > window/10; {
		length := min(part, time.Until(end))
		cpu, err := p.CPU(ctx, length)
		refusal, refused := errors.AsType[*Refusal](err)
		switch {
		case err == nil:
			err = c.AddCPU(cpu)
		case refused && refusal.isTooLong() && length >= 1500*time.Millisecond:
			if _, err := p.Vitals(ctx, false); err != nil && !errors.As(err, new(*Refusal)) {
				return err // it did not hang up: it died
			}
			c.Notes = append(c.Notes, fmt.Sprintf("The server's write timeout is too short for a CPU profile of %v, so it was asked for one second at a time.", length.Round(time.Second)))
			part, end = time.Second, time.Now().Add(window)
			continue
		case refused:
			err = errors.Join(c.excuse("CPU profile", err), sleep(ctx, time.Until(end)))
		}
		if err == nil {
			err = c.Update(ctx, p)
		}
		if err != nil {
			return err
		}
	}
	if _, isRemote := p.(*Remote); isRemote && c.Waits == nil && c.firstBlock != nil {
		c.Notes = append(c.Notes, "The block and mutex profiles are not enabled, so waiting for locks is not seen. runtime.SetBlockProfileRate turns that on, and so does hotline's package probe.")
	}
	return nil
}

// RecordTrace takes a trace, apart from the profiles since it slows the process.
func (c *Capture) RecordTrace(ctx context.Context, p Process, d time.Duration, path string) error {
	err := p.Trace(ctx, d, path)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.isTooLong() {
		err = p.Trace(ctx, d/4, path)
	}
	if err != nil {
		return c.excuse("execution trace", err)
	}
	if !tracing.IsTrace(path) {
		return c.excuse("execution trace", &Refusal{Status: http.StatusOK})
	}
	c.Trace = path
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
