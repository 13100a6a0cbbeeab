package holders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/hotline/hotline/internal/result"
)

// These constants of the runtime have been the same since before Go 1.20.
const (
	pageSize                = 8192
	spanInUse, spanOfStacks = 1, 2
	classHasNoPointers      = 1
)

// A memory reads a process a page at a time. What cannot be read is zero.
type memory struct {
	file  io.ReaderAt
	pages map[uint64][]byte
}

// word reads an aligned word.
func (m memory) word(address uint64) uint64 {
	const size = 4096
	page := m.pages[address/size]
	if page == nil {
		page = make([]byte, size)
		m.file.ReadAt(page, int64(address/size*size))
		m.pages[address/size] = page
	}
	return byteOrder.Uint64(page[address%size&^(wordSize-1):])
}

// in reads a field of the struct at an address.
func (f field) in(word func(uint64) uint64, address uint64) uint64 {
	address += f.offset
	value := word(address&^(wordSize-1)) >> (8 * (address % wordSize))
	if f.size < wordSize {
		value &= 1<<(8*f.size) - 1
	}
	return value
}

// elements reads the slice of pointers at an address.
func elements(word func(uint64) uint64, address uint64) []uint64 {
	const most = 1 << 26 // a length that is being written may be anything
	first, all := word(address), make([]uint64, min(word(address+wordSize), most))
	for i := range all {
		all[i] = word(first + uint64(i)*wordSize)
	}
	return all
}

// A span is a stretch of memory: objects of one size, stacks, or global variables.
type span struct {
	start, end uint64
	objectSize uint64 // 0 outside the heap
	data       []byte // nil if it has no pointers
	from       []slot // for each object, where the search first saw it
}

// A thread is where one has stopped.
type thread struct{ sp, pc uint64 }

// An image is a copy of the part of a process's memory that may hold pointers.
type image struct {
	*binary
	layout runtimeLayout
	live   memory // once the process runs again, only good for what never changes

	threads   []thread
	statics   []*span
	firstPage uint64
	arenas    []*[arenaPages]*span
	sampled   map[uint64][]uint64 // the objects of each bucket of the heap profile
	typesAt   uint64
}

const arenaPages = 8192

// copy fills in the image from the stopped process.
func (im *image) copy(ctx context.Context, threads []thread) error {
	l, word := im.layout, im.live.word
	im.threads, im.typesAt, im.sampled = threads, l.types.in(word, l.module), map[uint64][]uint64{}
	im.statics = []*span{
		{start: l.data.in(word, l.module), end: l.dataEnd.in(word, l.module)},
		{start: l.bss.in(word, l.module), end: l.bssEnd.in(word, l.module)},
	}
	var all []*span
	withPointers := slices.Clone(im.statics)
	for _, at := range elements(word, l.heap+l.allSpans.offset) {
		s := &span{start: l.spanStart.in(word, at)}
		s.end = s.start + pageSize*l.spanPages.in(word, at)
		switch l.spanState.in(word, at) {
		case spanInUse:
			s.objectSize = l.objectSize.in(word, at)
			im.noteSamples(s, l.specials.in(word, at))
			if l.spanClass.in(word, at)&classHasNoPointers == 0 {
				withPointers = append(withPointers, s)
			}
		case spanOfStacks:
			withPointers = append(withPointers, s)
		default:
			continue
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		return errors.New("the process's heap could not be read")
	}
	im.index(all)
	return im.read(ctx, withPointers)
}

// noteSamples goes through the records that the runtime keeps beside a span's objects.
func (im *image) noteSamples(s *span, special uint64) {
	l, word := im.layout, im.live.word
	for n := 0; special != 0 && n < pageSize; special, n = l.specialNext.in(word, special), n+1 {
		if l.specialKind.in(word, special) == l.profileKind {
			bucket := l.specialBucket.in(word, special)
			im.sampled[bucket] = append(im.sampled[bucket], s.start+l.specialOffset.in(word, special))
		}
	}
}

func (im *image) index(spans []*span) {
	im.firstPage = spans[0].start / pageSize
	for _, s := range spans {
		im.firstPage = min(im.firstPage, s.start/pageSize)
	}
	for _, s := range spans {
		for page := s.start/pageSize - im.firstPage; page < s.end/pageSize-im.firstPage; page++ {
			arena := int(page / arenaPages)
			if arena >= len(im.arenas) {
				im.arenas = slices.Grow(im.arenas, arena+1-len(im.arenas))[:arena+1]
			}
			if im.arenas[arena] == nil {
				im.arenas[arena] = new([arenaPages]*span)
			}
			im.arenas[arena][page%arenaPages] = s
		}
	}
}

func (im *image) read(ctx context.Context, spans []*span) error {
	var size uint64
	for _, s := range spans {
		size += s.end - s.start
	}
	// The search takes up to as much again, and the process must not be left short.
	if free, err := mem.VirtualMemoryWithContext(ctx); err == nil && size > free.Available/3 {
		return fmt.Errorf("the heap has %s of objects with pointers, and this machine has too little free memory for a copy", result.Quantity(float64(size), result.UnitBytes))
	}
	room := make([]byte, size)
	for _, s := range spans {
		s.data, room = room[:s.end-s.start], room[s.end-s.start:]
		if _, err := im.live.file.ReadAt(s.data, int64(s.start)); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}

// spanOf returns the span of objects or of stacks around an address, or nil.
func (im *image) spanOf(address uint64) *span {
	page := address/pageSize - im.firstPage
	if arena := page / arenaPages; arena < uint64(len(im.arenas)) && im.arenas[arena] != nil {
		return im.arenas[arena][page%arenaPages]
	}
	return nil
}

// copyOf returns what has been copied from an address on, to the end of its span.
func (im *image) copyOf(address uint64) []byte {
	for _, s := range [...]*span{im.spanOf(address), im.statics[0], im.statics[1]} {
		if s != nil && s.data != nil && s.start <= address && address < s.end {
			return s.data[address-s.start:]
		}
	}
	return nil
}

func (im *image) word(address uint64) uint64 {
	if data := im.copyOf(address); len(data) >= wordSize {
		return byteOrder.Uint64(data)
	}
	return im.live.word(address)
}

// A sample is an object of a leak, and the part of its growth that it stands for.
type sample struct {
	address uint64
	weight  float64
}

func (im *image) samplesOf(leak Leak) (samples []sample) {
	const mostPerStack, deepest = 500, 1024
	// One stack may be part of another, as in a recursion.
	leak = slices.SortedFunc(slices.Values(leak), func(a, b Stack) int { return cmp.Compare(len(b.Addresses), len(a.Addresses)) })
	objects := make([][]uint64, len(leak))
	for bucket, addresses := range im.sampled {
		returns := make([]uint64, min(im.layout.bucketDepth.in(im.word, bucket), deepest))
		for i := range returns {
			returns[i] = im.word(bucket + im.layout.bucketSize + uint64(i)*wordSize)
		}
		if i := slices.IndexFunc(leak, func(s Stack) bool { return s.isPartOf(returns) }); i >= 0 {
			objects[i] = append(objects[i], addresses...)
		}
	}
	for i, all := range objects {
		slices.Sort(all)
		count := min(len(all), mostPerStack)
		for n := range count {
			samples = append(samples, sample{all[n*len(all)/count], leak[i].Growth / float64(count)})
		}
	}
	return samples
}

// isPartOf reports whether s is the runtime's stack of return addresses. A profile names
// the byte before each of them, and leaves out the runtime's own and those of inlined calls.
func (s Stack) isPartOf(returns []uint64) bool {
	rest := s.Addresses
	for _, address := range returns {
		if len(rest) > 0 && rest[0] == address-1 {
			rest = rest[1:]
		}
	}
	return len(rest) == 0 && len(s.Addresses) > 0
}
