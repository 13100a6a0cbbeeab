package hotspot

// This file finds the user's line for a stack that was too deep for the profiler, which keeps only the inner frames.

import (
	"iter"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// DeepestStack is the number of frames that Go keeps in a CPU profile. Its other profiles keep more.
const DeepestStack = 64

// profilersFrames count towards that limit, and are then removed.
const profilersFrames = 2

// DeepStacks are shares of the CPU whose stacks were cut off below the user's code.
type DeepStacks struct {
	Placed float64 // at the one line that other stacks show to lead there
	Lost   float64
}

// entrances knows from which lines of the user's the other samples reach each function and each package.
type entrances struct {
	code    Code
	samples iter.Seq[*profile.Sample]
	found   map[string]Stack // by function; nil if no one line leads to it
}

func entrancesIn(code Code, samples iter.Seq[*profile.Sample]) *entrances {
	return &entrances{code, samples, make(map[string]Stack)}
}

func samplesOf(profiles ...*profile.Profile) iter.Seq[*profile.Sample] {
	return func(yield func(*profile.Sample) bool) {
		for _, p := range profiles {
			if p != nil && slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool { return !yield(s) }) {
				return
			}
		}
	}
}

// complete reports whether a stack was cut off below the user's code. If so, it puts back the outer frames where it can.
func (e *entrances) complete(stack Stack) (_ Stack, isDeep bool) {
	const mostSearches = 20 // as each reads all samples
	if len(stack) < DeepestStack-profilersFrames || innermostOwn(stack) >= 0 {
		return stack, false
	}
	outermost := stack[0].Function
	outer, isKnown := e.found[outermost]
	if !isKnown && len(e.found) < mostSearches {
		outer = e.search(outermost)
		e.found[outermost] = outer
	}
	return slices.Concat(outer, stack), true
}

// search returns the frames down to the call that leads to a function, or else to its package, if only one line makes such a call.
func (e *entrances) search(function string) Stack {
	var toFunction, toPackage []Stack
	add := func(ways []Stack, way Stack) []Stack {
		line := way[len(way)-2]
		if slices.ContainsFunc(ways, func(other Stack) bool { return other[len(other)-2] == line }) {
			return ways
		}
		return append(ways, way)
	}
	for s := range e.samples {
		stack := StackOf(s, e.code)
		own := innermostOwn(stack)
		if who, _ := classify(stack, e.code); own < 0 || who == nobody {
			continue
		}
		below := stack[own+1:]
		if slices.ContainsFunc(below, func(f Frame) bool { return f.Function == function }) {
			toFunction = add(toFunction, stack[:own+2])
		} else if slices.ContainsFunc(below, func(f Frame) bool { return packageOf(f.Function) == packageOf(function) }) {
			toPackage = add(toPackage, stack[:own+2])
		}
	}
	if len(toFunction) == 0 {
		toFunction = toPackage
	}
	if len(toFunction) != 1 {
		return nil
	}
	return toFunction[0]
}

func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	slash := strings.LastIndex(function, "/") + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	return function[:slash] + name
}
