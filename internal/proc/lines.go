package proc

import (
	"bytes"
	"strings"
)

const (
	maxTail = 256 << 10
	maxLine = 64 << 10
)

// A lineWriter hands on output line by line and keeps its end, in bounded
// memory however much a child prints. Of a long line it hands on the end.
type lineWriter struct {
	onLine  func(string)
	partial []byte
	kept    []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.kept = appendBounded(w.kept, p, maxTail)
	for piece := range bytes.Lines(p) {
		w.partial = appendBounded(w.partial, piece, maxLine)
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.onLine(strings.TrimRight(string(w.partial), "\r\n"))
		w.partial = w.partial[:0]
	}
}

func (w *lineWriter) tail() string { return string(w.kept) }

// appendBounded appends p to buf, and keeps between limit and twice limit of
// the last bytes, so that copying costs a constant for each byte.
func appendBounded(buf, p []byte, limit int) []byte {
	buf = append(buf, p...)
	if len(buf) > 2*limit {
		buf = append(buf[:0], buf[len(buf)-limit:]...)
	}
	return buf
}
