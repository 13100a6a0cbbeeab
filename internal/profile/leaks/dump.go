package leaks

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
)

var (
	dumpState = regexp.MustCompile(`^goroutine (\d+) [^\[]*\[([^,\]]+)`)
	dumpFrame = regexp.MustCompile(`(?m)^(created by )?(\S+?)(?:\([^()]*\))?(?: in goroutine \d+)?\n\t(.+):(\d+)(?: \+0x.*)?$`)
)

// Creators reads the dump of goroutines, as the profile of them does not say where
// they were started. Each sample is of one stack, with its creator as the outermost frame.
func (r *Record) Creators() *profile.Profile {
	const maxStacks = 5000
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "creators", Unit: "count"}}}
	samples := make(map[string]*profile.Sample)
	for text := range strings.SplitSeq(string(r.Dump), "\n\n") {
		state, frames := dumpState.FindStringSubmatch(text), dumpFrame.FindAllStringSubmatch(text, -1)
		if state == nil || len(frames) < 2 || frames[len(frames)-1][1] == "" {
			continue
		}
		key := state[2]
		for _, frame := range frames {
			key += frame[3] + frame[4]
		}
		if samples[key] == nil && len(samples) < maxStacks {
			samples[key] = &profile.Sample{Value: []int64{0}, Label: map[string][]string{"state": {state[2]}}, NumLabel: map[string][]int64{}}
			p.Sample = append(p.Sample, samples[key])
			for _, frame := range frames {
				line, _ := strconv.ParseInt(frame[4], 10, 64)
				function := &profile.Function{Name: frame[2], Filename: frame[3]}
				location := &profile.Location{Line: []profile.Line{{Function: function, Line: line}}}
				samples[key].Location, p.Location, p.Function = append(samples[key].Location, location), append(p.Location, location), append(p.Function, function)
			}
		}
		if samples[key] != nil {
			id, _ := strconv.ParseInt(state[1], 10, 64)
			samples[key].NumLabel["id"] = append(samples[key].NumLabel["id"], id)
		}
	}
	return p
}

// rootOf returns the file of the function that a goroutine began in, passing over the compiler's wrappers.
func rootOf(s *profile.Sample) string {
	for _, location := range slices.Backward(s.Location) {
		for _, line := range slices.Backward(location.Line) {
			if line.Function != nil && !strings.Contains(line.Function.Name, ".gowrap") && line.Function.Name != "runtime.goexit" {
				return line.Function.Filename
			}
		}
	}
	return ""
}

// creatorOf returns the line that started most of a suspect's newest goroutines, and their state: a pool
// may wait at the same line. For a helper such as WaitGroup.Go, that is the user's outermost line in them.
func creatorOf(s *suspect, newest int, creators *profile.Profile, code hotspot.Code) (start hotspot.Frame, state string) {
	var ids []int64
	samples := slices.DeleteFunc(slices.Clone(creators.Sample), func(sample *profile.Sample) bool {
		running := &profile.Sample{Location: sample.Location[:len(sample.Location)-1]}
		at, _, _ := hotspot.OwnFrame(running, code)
		return at.File != s.at.File || at.Line != s.at.Line || rootOf(running) != s.root
	})
	for _, sample := range samples {
		ids = append(ids, sample.NumLabel["id"]...)
	}
	slices.Sort(ids)
	most := 0
	for _, sample := range samples {
		last, oldest := len(sample.Location)-1, ids[max(0, len(ids)-max(1, newest))]
		count := len(slices.DeleteFunc(slices.Clone(sample.NumLabel["id"]), func(id int64) bool { return id < oldest }))
		if count <= most {
			continue
		}
		most, state = count, sample.Label["state"][0]
		start, _, _ = hotspot.OwnFrame(&profile.Sample{Location: sample.Location[last:]}, code)
		for i := last; i >= 0 && s.isOwn; i-- {
			if frame, _, isOwn := hotspot.OwnFrame(&profile.Sample{Location: sample.Location[i : i+1]}, code); isOwn {
				start = frame
				break
			}
		}
	}
	return start, state
}
