package holders

import (
	"context"
	"slices"
)

// A slot is where a pointer is: an address in the heap, or else a root's index and an offset in it.
type slot uint64

const (
	inRoot slot = 1 << 63
	// fenced marks an object that is not to be entered yet.
	fenced slot = 1
)

// A root is a value outside the heap.
type root struct {
	view
	data []byte
}

func (r root) word(offset uint64) uint64 {
	if offset+wordSize > uint64(len(r.data)) {
		return 0
	}
	return byteOrder.Uint64(r.data[offset:])
}

// A search goes through the heap breadth first. It takes every word of an object with
// pointers for one, if it points into an object, as a number seldom does.
type search struct {
	*image
	roots    []root
	expanded map[uint64]bool // the addresses outside the heap that have become roots
	queue    []uint64
	missing  []*slot // of the samples that have not been reached
	named    map[slot]view
}

func newSearch(im *image) *search {
	return &search{image: im, expanded: map[uint64]bool{}, named: map[slot]view{}}
}

// mark returns the place that says where the object around an address was first seen, or nil if there is no object.
func (s *search) mark(address uint64) *slot {
	in := s.spanOf(address)
	if in == nil || in.objectSize == 0 {
		return nil
	}
	if in.from == nil {
		in.from = make([]slot, (in.end-in.start)/in.objectSize+1)
	}
	return &in.from[(address-in.start)/in.objectSize]
}

func (s *search) want(samples []sample) {
	for _, object := range samples {
		if mark := s.mark(object.address); mark != nil {
			s.missing = append(s.missing, mark)
		}
	}
}

// run tries the roots in groups, as most objects can be reached from several. The program's own
// come first, and a global before a local. Of goroutines, the oldest is likeliest to stay.
func (s *search) run(ctx context.Context) error {
	// Every channel and timer leads to these, and they lead to everything.
	var fences []*slot
	for _, address := range slices.Concat(elements(s.word, s.layout.goroutines), elements(s.word, s.layout.processors)) {
		if mark := s.mark(address); mark != nil {
			*mark, fences = fenced, append(fences, mark)
		}
	}
	stacks := s.stacks()
	steps := []func(){
		func() { s.fromGlobals(ctx, s.isOwn) },
		func() { s.fromVariables(ctx, stacks, s.isOwn) },
		func() { s.fromGlobals(ctx, isLibrary) },
		func() { s.fromVariables(ctx, stacks, isLibrary) },
		func() { s.fromTimers(ctx) },
		func() { s.fromFrames(ctx, stacks) },
		func() {
			for _, mark := range fences {
				*mark = 0
			}
			s.fromGlobals(ctx, isRuntime)
		},
	}
	for _, step := range steps {
		if s.missing = slices.DeleteFunc(s.missing, func(mark *slot) bool { return *mark != 0 }); len(s.missing) > 0 {
			step()
		}
	}
	return context.Cause(ctx)
}

// add makes a root of a value. What it points to in a stack or among the globals has no bounds but its type's, and becomes a root too.
func (s *search) add(r root) {
	const largest = 1 << 32
	for pending := []root{r}; len(pending) > 0; pending = pending[1:] {
		r, at, isUsed := pending[0], inRoot|slot(len(s.roots))*largest, false
		for offset := uint64(0); offset < min(uint64(len(r.data)), largest); offset += wordSize {
			pointer := r.word(offset)
			if in := s.spanOf(pointer); in != nil && in.objectSize > 0 {
				isUsed = s.visit(pointer, at+slot(offset)) || isUsed
			} else if data := s.copyOf(pointer); data != nil && !s.expanded[pointer] {
				if v := s.follow(r.view, offset, r.word); v.typ != nil {
					size := min(uint64(len(data)), uint64(v.typ.Size())*max(1, v.length))
					s.expanded[pointer], v.address = true, 0
					pending = append(pending, root{v, data[:size]})
				}
			}
		}
		if isUsed {
			s.roots = append(s.roots, r)
		}
	}
}

// visit reports whether a pointer is the first to its object.
func (s *search) visit(pointer uint64, from slot) bool {
	in := s.spanOf(pointer)
	if in == nil || in.data == nil && in.from == nil { // it leads nowhere, and is no sample
		return false
	}
	mark := s.mark(pointer)
	if mark == nil || *mark != 0 {
		return false
	}
	if *mark = from; in.data != nil {
		s.queue = append(s.queue, pointer)
	}
	return true
}

// spread visits all that the roots so far lead to.
func (s *search) spread(ctx context.Context) {
	var level []uint64
	for isOver := ctx.Done(); len(s.queue) > 0; {
		select {
		case <-isOver:
			return
		default:
		}
		level, s.queue = s.queue, level[:0]
		for _, pointer := range level {
			in := s.spanOf(pointer)
			start := (pointer - in.start) / in.objectSize * in.objectSize
			for offset, end := start, min(start+in.objectSize, uint64(len(in.data))); offset < end; offset += wordSize {
				s.visit(byteOrder.Uint64(in.data[offset:]), slot(in.start+offset))
			}
		}
	}
}

// chainTo names the path to an object, or returns nil if nothing leads there.
func (s *search) chainTo(address uint64) Chain {
	const keptEvery = 61 * wordSize // so that the samples in a long list do not each go through all of it
	mark := s.mark(address)
	if mark == nil || *mark <= fenced {
		return nil
	}
	var path []slot
	at := *mark
	v, isNamed := s.named[at]
	for ; !isNamed && at&inRoot == 0; v, isNamed = s.named[at] {
		path, at = append(path, at), *s.mark(uint64(at))
	}
	if !isNamed {
		r := s.roots[at&^inRoot>>32]
		v = s.follow(r.view, uint64(uint32(at)), r.word)
	}
	word := s.word
	for _, at := range slices.Backward(path) {
		if v = s.follow(v, uint64(at), word); at%keptEvery == 0 {
			s.named[at] = v
		}
	}
	return v.link.chain()
}
