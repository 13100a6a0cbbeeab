package tracing

import (
	"strconv"

	"github.com/google/pprof/profile"
	"golang.org/x/exp/trace"
)

const (
	// maxStacks bounds the distinct stacks that are kept. Later ones go uncounted.
	maxStacks = 10_000
	// A go statement is near the top of its stack, and a library's allocation may be far from the user's line.
	startDepth, triggerDepth = 6, 48
)

// A stackTable turns a trace's stacks into a profile's samples, one for each distinct stack.
type stackTable struct {
	profile   *profile.Profile
	functions map[[2]string]*profile.Function
	locations map[trace.StackFrame]*profile.Location
	samples   map[string]*profile.Sample
	// recent is emptied with each generation of the trace, as its keys hold on to that.
	recent map[trace.Stack]*profile.Sample
}

func newStackTable() *stackTable {
	return &stackTable{
		profile:   &profile.Profile{SampleType: []*profile.ValueType{{Type: "events", Unit: "count"}}},
		functions: map[[2]string]*profile.Function{}, locations: map[trace.StackFrame]*profile.Location{},
		samples: map[string]*profile.Sample{}, recent: map[trace.Stack]*profile.Sample{},
	}
}

// count adds one to the sample for the top of a stack, and returns it. It returns nil if there is no room.
func (t *stackTable) count(stack trace.Stack, depth int) *profile.Sample {
	sample, known := t.recent[stack]
	if !known {
		sample = t.find(stack, depth)
		t.recent[stack] = sample
	}
	if sample != nil {
		sample.Value[0]++
	}
	return sample
}

func (t *stackTable) find(stack trace.Stack, depth int) *profile.Sample {
	var locations []*profile.Location
	key := strconv.AppendInt(nil, int64(depth), 10)
	for frame := range stack.Frames() {
		if len(locations) == depth {
			break
		}
		location := t.location(frame)
		locations, key = append(locations, location), strconv.AppendUint(append(key, ' '), location.ID, 36)
	}
	sample := t.samples[string(key)]
	if sample == nil && len(locations) > 0 && len(t.samples) < maxStacks {
		sample = &profile.Sample{Location: locations, Value: []int64{0}}
		t.samples[string(key)], t.profile.Sample = sample, append(t.profile.Sample, sample)
	}
	return sample
}

func (t *stackTable) location(frame trace.StackFrame) *profile.Location {
	if frame.PC = 0; t.locations[frame] != nil {
		return t.locations[frame]
	}
	p, name := t.profile, [2]string{frame.Func, frame.File}
	if t.functions[name] == nil {
		t.functions[name] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: frame.Func, Filename: frame.File}
		p.Function = append(p.Function, t.functions[name])
	}
	location := &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: t.functions[name], Line: int64(frame.Line)}}}
	t.locations[frame], p.Location = location, append(p.Location, location)
	return location
}
