package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A TooLargeError says that a file is past its limit.
type TooLargeError struct {
	Name  string
	Limit int64
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%s is larger than the limit of %d MB", e.Name, e.Limit>>20)
}

// Open opens a file, or standard input for "-". It refuses one that is known to have more than limit bytes.
func Open(path string, limit int64) (in *os.File, err error) {
	if in = os.Stdin; path != "-" {
		if in, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	if info, err := in.Stat(); err == nil && info.Size() > limit {
		in.Close()
		return nil, &TooLargeError{path, limit}
	}
	return in, nil
}

// Lines returns a scanner whose tokens are the lines of a text, decoded as by Decode. Each keeps its "\n", which
// the last may lack. A line may have up to longest bytes.
func Lines(in io.Reader, longest int) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), longest)
	searched := 0 // of a long line, which comes in many reads
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + bytes.IndexByte(data[searched:], '\n')
		switch {
		case end >= searched && end > 0 && data[end-1] == '\r':
			searched, data[end-1] = 0, '\n'
			return end + 1, data[:end], nil
		case end >= searched:
			searched = 0
			return end + 1, data[:end+1], nil
		case atEOF && len(data) > 0:
			searched = 0
			return len(data), data, nil
		}
		searched = len(data)
		return 0, nil, nil
	})
	return lines
}

// Limit returns a reader that fails with a *TooLargeError after limit bytes.
func Limit(in io.Reader, name string, limit int64) io.Reader {
	return &limited{in, limit, TooLargeError{name, limit}}
}

type limited struct {
	io.Reader
	left int64
	err  TooLargeError
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, &l.err
	}
	return n, err
}
