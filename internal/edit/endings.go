package edit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"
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

// Decode returns text as UTF-8 with LF line endings and no byte order mark.
// PowerShell redirects output as UTF-16.
func Decode(text []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(text, []byte{0xFF, 0xFE}), len(text) > 3 && text[0] != 0 && text[1] == 0 && text[3] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(text, []byte{0xFE, 0xFF}), len(text) > 3 && text[0] == 0 && text[1] != 0 && text[2] == 0:
		order = binary.BigEndian
	default:
		return Normalize(text)
	}
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = order.Uint16(text[2*i:])
	}
	return Normalize([]byte(string(utf16.Decode(units))))
}

// ReadText reads and decodes a file, as Read does.
func ReadText(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	return Decode(text), err
}

// Read reads a file, or standard input for "-". It refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	in := os.Stdin
	if path != "-" {
		var err error
		if in, err = os.Open(path); err != nil {
			return nil, err
		}
		defer in.Close()
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MB", path, limit>>20)
	if info, err := in.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(in, limit+1))
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	return text, err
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
