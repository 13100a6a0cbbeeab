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
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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

	file   *os.File
	reader *bufio.Reader
	// A file of targets has these, unless it is read lazily.
	targets traffic.List
	// A pattern's File has parts in place of all else.
	parts []*File
}

var (
	gorStart     = regexp.MustCompile(`^(\x{feff})?\s*[123] \S+ \d+`)
	targetsStart = regexp.MustCompile(`^[A-Za-z{#]`)
	pcapMagics   = []string{"\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1", pcapngMagic}
)

// Open opens a file, or standard input if path is "-". It may be gzipped.
// A path that names no file may be a pattern for several recordings.
func Open(path string, format Format) (*File, error) {
	if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?[") {
		return openMatching(path, format)
	}
	f, err := OpenLazily(path, format)
	if err != nil || f.IsRecording() {
		return f, err
	}
	if err := f.readTargets(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// OpenLazily is Open for a file whose targets are to come from Targets.
func OpenLazily(path string, format Format) (f *File, err error) {
	f = &File{Name: "standard input", Format: format, file: os.Stdin}
	if path != "-" {
		if f.file, err = os.Open(path); err != nil {
			return nil, err
		}
		f.Name = path
	}
	if err := f.detectFormat(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) detectFormat() error {
	const bufferSize = 256 << 10
	f.reader = bufio.NewReaderSize(f.file, bufferSize)
	// A program may be slow to write its targets, so only what looks like a recording is waited for.
	start, err := f.reader.Peek(4)
	if len(start) == 4 && !targetsStart.Match(start) {
		start, err = f.reader.Peek(128)
	}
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
	return nil
}

func (f *File) readTargets() error {
	if info, err := f.file.Stat(); err == nil && info.Size() > MaxFile {
		return fmt.Errorf("%w for targets\nhotline load --lazy reads a file of any size", &textfile.TooLargeError{Name: f.Name, Limit: MaxFile})
	}
	var list traffic.ListBuilder
	for r, err := range f.parse(textfile.Limit(f.reader, f.Name, MaxFile), math.MaxInt, false) {
		if err != nil {
			return err
		}
		list.Add(r)
	}
	f.targets = list.List()
	return nil
}

// Targets yields the targets of a file from OpenLazily as they come, and ends with an error if one is wrong.
func (f *File) Targets() iter.Seq2[traffic.Request, error] {
	const bodiesToKeep = 64 << 20
	return f.parse(f.reader, bodiesToKeep, true)
}

func (f *File) parse(text io.Reader, bodiesToKeep int, isLazy bool) iter.Seq2[traffic.Request, error] {
	return func(yield func(traffic.Request, error) bool) {
		p := targetParser{format: f.Format, dir: filepath.Dir(f.Name), bodiesToKeep: bodiesToKeep, isLazy: isLazy, yield: func(r traffic.Request) bool { return yield(r, nil) }}
		switch err := p.parse(text); {
		case errors.Is(err, errStopped):
		case errors.As(err, new(*textfile.TooLargeError)) && !errors.As(err, new(lineError)):
			yield(traffic.Request{}, fmt.Errorf("%w for targets", err))
		case err != nil:
			yield(traffic.Request{}, fmt.Errorf("%s, %w", f.Name, err))
		case p.count == 0:
			yield(traffic.Request{}, fmt.Errorf("%s has no targets\nwrite one a line, such as: GET http://localhost:8080/", f.Name))
		}
	}
}

// IsRecording reports whether the file holds real traffic, with its times, and not targets that someone wrote.
func (f *File) IsRecording() bool { return f.Format == FormatGor || f.Format == FormatPcap }

// Close closes the file.
func (f *File) Close() {
	f.file.Close()
	for _, part := range f.parts {
		part.Close()
	}
}

// Requests yields the requests that are whole, once. A target whose method is not written has none.
func (f *File) Requests() iter.Seq[traffic.Request] {
	switch {
	case f.parts != nil:
		return f.readParts
	case f.Format == FormatGor:
		return f.readGor
	case f.Format == FormatPcap:
		return f.readCapture
	}
	return f.targets.All()
}

// ReadAll returns the requests, or as many from the start as fit in MaxFile. It reports whether that is all.
func (f *File) ReadAll() (_ traffic.List, isAll bool, err error) {
	if !f.IsRecording() {
		return f.targets, true, nil
	}
	var list traffic.ListBuilder
	for r := range f.Requests() {
		if list.Size()+r.Size() > MaxFile {
			return list.List(), false, nil
		}
		list.Add(r)
	}
	if list.List().Len() == 0 {
		return traffic.List{}, true, f.Empty()
	}
	return list.List().SortedByTime(), true, nil // a capture gives a request only when it has ended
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
