package edit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// A Span is the lines from Start up to, but not including, End. Lines count
// from 1. An empty span is the place before the line Start.
type Span struct{ Start, End int }

// Contains reports whether line is in the span.
func (s Span) Contains(line int) bool { return s.Start <= line && line < s.End }

// Overlaps reports whether the spans share a line.
func (s Span) Overlaps(t Span) bool { return max(s.Start, t.Start) < min(s.End, t.End) }

// A Hunk replaces the lines Old with the lines New.
type Hunk struct{ Old, New Span }

// Hunks is the difference between two texts, in order and without context.
type Hunks []Hunk

// Compare returns the lines that differ between two texts.
func Compare(before, after []byte) Hunks {
	var hunks Hunks
	text := string(before)
	offset, line, shift := 0, 1, 0
	for _, e := range udiff.Lines(text, string(after)) {
		line += countLines(text[offset:e.Start])
		removed, added := countLines(text[e.Start:e.End]), countLines(e.New)
		next := Hunk{Span{line, line + removed}, Span{line + shift, line + shift + added}}
		if last := len(hunks) - 1; last >= 0 && hunks[last].Old.End == line {
			hunks[last].Old.End, hunks[last].New.End = next.Old.End, next.New.End
		} else {
			hunks = append(hunks, next)
		}
		offset, line, shift = e.End, line+removed, shift+added-removed
	}
	return hunks
}

func countLines(s string) int {
	n := strings.Count(s, "\n")
	if s != "" && !strings.HasSuffix(s, "\n") {
		n++
	}
	return n
}

// Follow returns where a line of the old text stands in the new one. For a
// line that was changed, it returns the nearest line and false.
func (hunks Hunks) Follow(line int) (int, bool) {
	shift := 0
	for _, h := range hunks {
		if line < h.Old.Start {
			break
		}
		if h.Old.Contains(line) {
			return max(h.New.Start, min(h.New.Start+line-h.Old.Start, h.New.End-1)), false
		}
		shift = h.New.End - h.Old.End
	}
	return line + shift, true
}

var (
	byteOrderMark = []byte("\uFEFF")
	crlf          = []byte("\r\n")
	lf            = []byte("\n")
)

// Normalize returns text without a byte order mark and with LF line endings.
func Normalize(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, byteOrderMark), crlf, lf)
}

// Restore gives edited, a changed copy of Normalize(original), the byte order
// mark and line endings of original. Untouched lines keep their own ending.
func Restore(original, edited []byte) []byte {
	var restored []byte
	if bytes.HasPrefix(original, byteOrderMark) {
		restored = append(restored, byteOrderMark...)
	}
	oldLines := slices.Collect(bytes.Lines(original))
	mostlyCRLF := 2*bytes.Count(original, crlf) > bytes.Count(original, lf)
	back := Compare(edited, Normalize(original))
	number := 0
	for line := range bytes.Lines(edited) {
		number++
		wantCRLF := mostlyCRLF
		if old, untouched := back.Follow(number); untouched {
			wantCRLF = bytes.HasSuffix(oldLines[old-1], crlf)
		}
		if body, ended := bytes.CutSuffix(line, lf); ended && wantCRLF {
			restored = append(append(restored, body...), crlf...)
		} else {
			restored = append(restored, line...)
		}
	}
	return restored
}
