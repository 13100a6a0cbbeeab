// Package holders finds what keeps a leak reachable in a running process, and names it as the program does.
//
// The process is stopped only while its pointers are copied. The runtime marks each object that the heap profile has
// sampled with the stack that allocated it, which tells the objects of a leak. A search from the roots then notes
// where each object was first seen. It needs no types: only the paths to the samples are named, from DWARF.
package holders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// A Process is a Go process on this machine.
type Process struct {
	PID     int
	IsChild bool // of the calling process, which waits for it
}

// A Leak is the distinct stacks of the heap profile at which one line's memory grows.
type Leak []Stack

// A Stack allocates objects.
type Stack struct {
	Addresses []uint64 // of its locations in the profile, the innermost first
	Growth    float64
}

// A Chain leads from a root to an object, as in "main.sessions", ".byID", "[*]". It holds names, and never a value.
type Chain []string

// StartsIn reports whether c starts at a goroutine in a function.
func (c Chain) StartsIn(function string) bool { return len(c) > 0 && c[0] == goroutineIn(function) }

func goroutineIn(function string) string { return "goroutine in " + withoutPaths(function) }

// Find returns, for each leak, the chain that most of its growth hangs from. That is nil if none was found.
func Find(ctx context.Context, p Process, leaks []Leak) ([]Chain, error) {
	chains, err := find(ctx, p, leaks)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the system does not let hotline read the process's memory (%w); that takes the same rights as a debugger, such as CAP_SYS_PTRACE", err)
	}
	return chains, err
}

func find(ctx context.Context, p Process, leaks []Leak) ([]Chain, error) {
	if errUnsupported != nil {
		return nil, errUnsupported
	}
	file, err := os.Open(p.path("mem"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b, err := openBinary(p)
	if err != nil {
		return nil, err
	}
	layout, err := b.runtimeLayout()
	if err != nil {
		return nil, err
	}
	im := &image{binary: b, layout: layout, live: memory{file: file, pages: map[uint64][]byte{}}}
	if err := p.whileStopped(ctx, func(threads []thread) error { return im.copy(ctx, threads) }); err != nil {
		return nil, err
	}

	s := newSearch(im)
	samples := make([][]sample, len(leaks))
	for i, leak := range leaks {
		samples[i] = im.samplesOf(leak)
		s.want(samples[i])
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	chains := make([]Chain, len(leaks))
	for i := range leaks {
		var votes []vote
		for _, object := range samples[i] {
			if chain := s.chainTo(object.address); chain != nil {
				votes = append(votes, vote{chain, object.weight})
			}
		}
		chains[i] = commonChain(votes)
	}
	return chains, nil
}

func (p Process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

type vote struct {
	chain  Chain
	weight float64
}

// commonChain starts at the commonest root, and goes on for as long as most of the chains from there agree.
func commonChain(votes []vote) (common Chain) {
	for depth := 0; len(votes) > 0; depth++ {
		total, weights := 0.0, map[string]float64{}
		for _, v := range votes {
			if total += v.weight; depth < len(v.chain) {
				weights[v.chain[depth]] += v.weight
			}
		}
		if len(weights) == 0 {
			break
		}
		best := slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b string) int { return cmp.Compare(weights[a], weights[b]) })
		const most = 0.6 // so that the two branches of a tree do not count
		if depth > 0 && weights[best] < most*total {
			break
		}
		common = append(common, best)
		votes = slices.DeleteFunc(votes, func(v vote) bool { return depth >= len(v.chain) || v.chain[depth] != best })
	}
	return common
}
