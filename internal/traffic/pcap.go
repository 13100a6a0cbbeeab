package traffic

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/netip"
	"slices"
	"time"
)

const (
	// A segment that has not come within reorderTime was lost.
	reorderTime, idleTime = 3 * time.Second, 5 * time.Minute
	mostHeld, mostWays    = 64 << 20, 1 << 20
	heldOverhead          = 200 // bytes for each segment
)

// A capture puts the TCP streams of a file together again.
type capture struct {
	*File
	ways    map[[2]netip.AddrPort]*way
	waiting map[*way]bool // those that hold segments
	held    int           // bytes, in all of those
	whole   []Request     // not yet yielded

	flushed, swept time.Time
}

// A way is one direction of one connection.
type way struct {
	clientStream
	isServer       bool
	firstSeq, next uint32
	held           []tcpSegment // those beyond a gap, in order
	seen           time.Time
}

func (f *File) readCapture(yield func(Request) bool) {
	f.Hint = "capture a port that serves plain HTTP/1, with whole packets: tcpdump -i lo -B 65536 -w FILE tcp port PORT"
	c := &capture{File: f, ways: map[[2]netip.AddrPort]*way{}, waiting: map[*way]bool{}}
	for next, isEnd := packets(f.reader), false; !isEnd; c.whole = c.whole[:0] {
		p, err := next()
		if isEnd = err != nil; isEnd {
			before := f.Damaged
			if c.closeWays(func(*way) bool { return true }); err != io.EOF {
				_, err := f.reader.Peek(1)
				f.Damaged, f.IsMuchLost = max(f.Damaged, before+1), err != io.EOF && err != io.ErrUnexpectedEOF
			}
		} else if s, ok := p.segment(); ok && (len(s.data) > 0 || s.has(flagSYN|flagFIN|flagRST)) {
			c.tidy(s.at)
			c.wayOf(s).add(s)
		}
		for _, r := range c.whole {
			if !yield(r) {
				return
			}
		}
	}
}

func (c *capture) wayOf(s tcpSegment) *way {
	w := c.ways[s.ends]
	if w == nil || s.has(flagSYN) && s.seq != w.firstSeq { // ports are used again
		if w != nil {
			w.close()
		}
		// Of a connection that was open already, the first words tell the side.
		isServer := s.has(flagSYN) && s.has(flagACK) || bytes.HasPrefix(s.data, []byte("HTTP/1."))
		w = &way{clientStream: clientStream{capture: c}, isServer: isServer, firstSeq: s.seq, next: s.seq}
		if c.ways[s.ends] = w; s.has(flagSYN) {
			w.next++
		}
	}
	w.seen = s.at
	return w
}

// tidy stops waiting for what was lost, and forgets idle connections.
func (c *capture) tidy(now time.Time) {
	if now.Sub(c.flushed).Abs() > reorderTime || c.held > mostHeld {
		c.flushed = now
		for _, w := range slices.SortedFunc(maps.Keys(c.waiting), bySeen) {
			for len(w.held) > 0 && (now.Sub(w.held[0].at).Abs() > reorderTime || c.held > mostHeld/2) {
				w.skipGap()
			}
		}
	}
	if isFull := len(c.ways) >= mostWays; isFull || now.Sub(c.swept).Abs() > idleTime {
		c.swept = now
		c.closeWays(func(w *way) bool { return isFull || now.Sub(w.seen).Abs() > idleTime })
	}
}

func bySeen(a, b *way) int {
	return cmp.Or(a.seen.Compare(b.seen), cmp.Compare(a.firstSeq, b.firstSeq))
}

func (c *capture) closeWays(isOver func(*way) bool) {
	var over []*way
	for ends, w := range c.ways {
		if isOver(w) {
			over = append(over, w)
			delete(c.ways, ends)
		}
	}
	slices.SortFunc(over, bySeen)
	for _, w := range over {
		w.close()
	}
}

// ahead returns how far a segment starts beyond what has come. Sequence numbers wrap.
func (w *way) ahead(s tcpSegment) int { return int(int32(s.seq - w.next)) }

func (w *way) add(s tcpSegment) {
	if s.has(flagSYN) {
		s.seq++
	}
	switch {
	case w.isServer:
	case w.ahead(s) <= 0:
		w.accept(s)
		w.drain()
	case len(s.data) > 0 || s.has(flagFIN): // which shows a loss at the very end
		s.data = bytes.Clone(s.data)
		i, _ := slices.BinarySearchFunc(w.held, s, func(a, b tcpSegment) int { return w.ahead(a) - w.ahead(b) })
		w.held, w.waiting[w] = slices.Insert(w.held, i, s), true
		w.capture.held += len(s.data) + heldOverhead
	}
}

// accept passes on the part of a segment that is new.
func (w *way) accept(s tcpSegment) {
	data := after(s.data, -w.ahead(s))
	w.next += uint32(len(data))
	w.receive(data, s.at)
}

func (w *way) drain() {
	for ; len(w.held) > 0 && w.ahead(w.held[0]) <= 0; w.held = w.held[1:] {
		w.accept(w.held[0])
		w.capture.held -= len(w.held[0].data) + heldOverhead
	}
	if len(w.held) == 0 {
		w.held = nil
		delete(w.waiting, w)
	}
}

func (w *way) skipGap() {
	if w.next = w.held[0].seq; !w.isOther {
		w.lose()
	}
	w.drain()
}

func (w *way) close() {
	for len(w.held) > 0 {
		w.skipGap()
	}
	if len(w.pending) > 0 {
		w.lose()
	}
}
