// Package files reads and writes files of HTTP requests: targets in vegeta's two
// formats, GoReplay's recordings and packet captures. Open returns a File of any Format.
package files

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic"
)

// MaxFile is the size limit of a file of targets, of a body, and of all requests that are held at once.
const MaxFile = 256 << 20

// A Format is a way to write requests.
type Format string

const (
	FormatAny  Format = ""
	FormatHTTP Format = "http" // vegeta's targets
	FormatJSON Format = "json"
	FormatGor  Format = "gor" // GoReplay's recordings
	FormatPcap Format = "pcap"
)

// Formats are those that can be named.
var Formats = []Format{FormatHTTP, FormatJSON, FormatGor, FormatPcap}

// A File is an open file of requests. A recording is streamed, so it may have any size.
type File struct {
	Name   string
	Format Format
	// Damaged counts the requests, or stretches of them, that could not be read so far, and Upgrades those that ask for, or use, another protocol.
	Damaged, Upgrades int64
	// IsMuchLost is set at the end of a file whose damage may hide any number of requests.
	IsMuchLost bool
	// Hint says why a capture may have given no request.
	Hint string

	file    *os.File
	reader  *bufio.Reader
	targets []traffic.Request
}

var (
	gorStart   = regexp.MustCompile(`^(\x{feff})?\s*[123] \S+ \d+`)
	pcapMagics = []string{"\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1", pcapngMagic}
)

// Open opens a file, or standard input if path is "-". It may be gzipped.
func Open(path string, format Format) (f *File, err error) {
	f = &File{Name: "standard input", Format: format, file: os.Stdin}
	if path != "-" {
		if f.file, err = os.Open(path); err != nil {
			return nil, err
		}
		f.Name = path
	}
	if err := f.start(filepath.Dir(path)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) start(dir string) error {
	const bufferSize = 256 << 10
	f.reader = bufio.NewReaderSize(f.file, bufferSize)
	start, err := f.reader.Peek(128)
	if bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(f.reader)
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", f.Name, err)
		}
		f.reader = bufio.NewReaderSize(unzipped, bufferSize)
		start, _ = f.reader.Peek(128)
	} else if err != nil && err != io.EOF {
		return err
	}
	switch {
	case f.Format != FormatAny:
	case slices.Contains(pcapMagics, string(start[:min(4, len(start))])):
		f.Format = FormatPcap
	case gorStart.Match(start):
		f.Format = FormatGor
	}
	if f.IsRecording() {
		return nil
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MB for targets", f.Name, MaxFile>>20)
	if info, err := f.file.Stat(); err == nil && info.Size() > MaxFile {
		return tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(f.reader, MaxFile+1))
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", f.Name, err)
	} else if len(text) > MaxFile {
		return tooLarge
	}
	if f.targets, err = parseTargets(textfile.Decode(text), f.Format, dir); err != nil {
		return fmt.Errorf("%s, %w", f.Name, err)
	} else if len(f.targets) == 0 {
		return fmt.Errorf("%s has no targets\nwrite one a line, such as: GET http://localhost:8080/", f.Name)
	}
	return nil
}

// IsRecording reports whether the file holds real traffic, with its times, and not targets that someone wrote.
func (f *File) IsRecording() bool { return f.Format == FormatGor || f.Format == FormatPcap }

// Close closes the file.
func (f *File) Close() { f.file.Close() }

// Requests yields the requests that are whole, once. A target whose method is not written has none.
func (f *File) Requests() iter.Seq[traffic.Request] {
	switch f.Format {
	case FormatGor:
		return f.readGor
	case FormatPcap:
		return f.readCapture
	}
	return slices.Values(f.targets)
}

// ReadAll returns the requests, or as many from the start as fit in MaxFile. It reports whether that is all.
func (f *File) ReadAll() (requests []traffic.Request, isAll bool, err error) {
	if !f.IsRecording() {
		return f.targets, true, nil
	}
	size := 0
	for r := range f.Requests() {
		if size += r.Size(); size > MaxFile && len(requests) > 0 {
			return requests, false, nil
		}
		requests = append(requests, r)
	}
	if len(requests) == 0 {
		return nil, true, f.Empty()
	}
	// A capture gives a request only when it has ended.
	slices.SortStableFunc(requests, func(a, b traffic.Request) int { return a.At.Compare(b.At) })
	return requests, true, nil
}

// DamageNote is for a file that is Damaged.
func (f *File) DamageNote() string {
	return fmt.Sprintf("%s is damaged or cut short in %s. The requests that are whole were used.", f.Name, result.Count(int(f.Damaged), "place"))
}

// LossNote is for a file of which IsMuchLost.
func (f *File) LossNote() string {
	return fmt.Sprintf("much of %s cannot be read; record it again", f.Name)
}

// PartNote is for a file of which ReadAll returned only so many requests.
func PartNote(requests int) string {
	return fmt.Sprintf("Only the first %s requests were used, as many as fit in %d MB.", result.Grouped(int64(requests)), MaxFile>>20)
}

// Empty returns the error for a recording that gave no request.
func (f *File) Empty() error {
	text := f.Name + " has no whole HTTP/1 request"
	if f.Damaged > 0 {
		text += fmt.Sprintf("; %d are damaged", f.Damaged)
	}
	if f.Hint != "" {
		text += "\n" + f.Hint
	}
	return errors.New(text)
}

// ReadBody reads a file of at most MaxFile bytes, or standard input if path is "-".
func ReadBody(path string) ([]byte, error) { return textfile.Read(path, MaxFile) }

// maxRecorded is the size limit of one request in a recording.
const maxRecorded = 64 << 20

// parseRequest reads one request as it went over a connection, and returns how many bytes that took.
// If they end too soon, the error is io.ErrUnexpectedEOF.
func parseRequest(raw []byte, at time.Time) (r traffic.Request, size int, isUpgrade bool, err error) {
	source := &exhaustible{Reader: bytes.NewReader(raw)}
	reader := bufio.NewReaderSize(source, 512)
	var body []byte
	parsed, err := http.ReadRequest(reader)
	if err == nil {
		body, err = io.ReadAll(parsed.Body)
	}
	if err != nil && source.ranOut { // for which net/http has many words
		return r, 0, false, io.ErrUnexpectedEOF
	} else if err != nil {
		return r, 0, false, err
	}
	r = traffic.FromStandard(parsed, body)
	r.At = at
	return r, len(raw) - source.Len() - reader.Buffered(), traffic.IsUpgrade(parsed), nil
}

type exhaustible struct {
	*bytes.Reader
	ranOut bool
}

func (e *exhaustible) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	e.ranOut = err == io.EOF
	return n, err
}
