package edit

import (
	"bytes"
	"slices"
)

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
