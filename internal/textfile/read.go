// Package textfile reads the files that users name, as people really save them, and replaces files atomically.
package textfile

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns text as UTF-8 with LF line endings. A byte order mark tells UTF-16, in which PowerShell redirects output.
func Decode(text []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // it replaces what it cannot decode
	return bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n"))
}

// ReadText reads and decodes a file, as Read does.
func ReadText(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	return Decode(text), err
}

// Read reads a file, or standard input for "-". It refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	in, err := Open(path, limit)
	if err != nil {
		return nil, err
	}
	if path != "-" {
		defer in.Close()
	}
	var content bytes.Buffer
	if info, err := in.Stat(); err == nil {
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = content.ReadFrom(Limit(in, path, limit))
	return content.Bytes(), err
}
