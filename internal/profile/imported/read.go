// Package imported reads profiles that were made elsewhere, and matches them
// with the source at hand.
package imported

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
)

// MaxSize bounds a profile, after decompression. It is held in memory.
const MaxSize = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MB, after decompression\nrecord for a shorter time, or thin it with \"go tool pprof -proto -focus\"", MaxSize>>20)

// Read reads a profile in pprof's format, gzipped or not.
func Read(path string) (hotspot.Imported, error) {
	p, err := read(path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return p, fmt.Errorf("cannot read the profile %s: %w", path, err)
	}
	return p, nil
}

func read(path string) (p hotspot.Imported, err error) {
	f, err := os.Open(path)
	if err != nil {
		return p, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return p, errTooLarge
	}
	data, err := inflate(f)
	if err != nil {
		return p, err
	}
	switch p, err = parse(data); {
	case err != nil:
		return p, errors.New("it is cut short, or is not in pprof's format\nrecord or download it again")
	case hotspot.KindOf(p.Profile) == "":
		return p, fmt.Errorf("it measures %s\nhotline reads CPU, heap, block, mutex and goroutine profiles", p.SampleType[len(p.SampleType)-1].Type)
	case p.Stacks > 0 && len(p.Function) == 0:
		return p, errors.New("it has addresses, but no names of functions\nadd them with: go tool pprof -proto -output NEW BINARY PROFILE")
	}
	return p, nil
}

// inflate looks at the start of the data before it reads the rest.
func inflate(f io.Reader) ([]byte, error) {
	const enoughToTell = 512
	r := bufio.NewReader(f)
	if magic, _ := r.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, damaged(err)
		}
		r = bufio.NewReader(unzipped)
	}
	start, err := r.Peek(enoughToTell)
	if err != nil && err != io.EOF {
		return nil, damaged(err)
	}
	if err := recognise(start); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	return data, damaged(err)
}

func damaged(err error) error {
	if _, isPath := errors.AsType[*os.PathError](err); err == nil || isPath {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short\nrecord or download it again")
	}
	return fmt.Errorf("it is damaged (%w)\ncopy it again, as a binary file", err)
}

var (
	traceHeader = regexp.MustCompile(`^go 1\.\d+ trace`)
	textProfile = regexp.MustCompile(`^(\w+ profile: |--- (contention|mutex):|goroutine \d+ )`)
)

// recognise names what people save in place of a profile.
func recognise(start []byte) error {
	text := bytes.TrimSpace(bytes.TrimPrefix(start, []byte("\ufeff")))
	first, _, _ := strings.Cut(string(text), "\n")
	kind := http.DetectContentType(text)
	switch {
	case len(start) == 0:
		return errors.New("it is empty\na CPU profile is written only when it is stopped, which os.Exit skips")
	case traceHeader.Match(text):
		return errors.New("it is an execution trace, which hotline reads only from a plain file\nunpack it, or save it first")
	case textProfile.Match(text):
		return errors.New("it is the text form, which is for people\nfetch it again without ?debug=")
	case strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml"):
		return errors.New("it is an HTML page, perhaps an error or a login form\ncheck the URL that it came from")
	case strings.Contains(kind, "utf-16"):
		return errors.New("it has been turned into UTF-16 text, as PowerShell's > does\nsave it with curl -o")
	case strings.HasPrefix(kind, "text/") && !slices.ContainsFunc(start, func(b byte) bool { return b < '\t' }):
		return fmt.Errorf("it is text, not a profile; it starts with %.80q", strings.TrimSpace(first))
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}) || bytes.Contains(start, []byte("\x00ustar")) || kind == "application/zip":
		return errors.New("it is an archive, or is compressed twice\nunpack it first")
	case start[0] == 0 || bytes.HasPrefix(start, []byte("\x7fELF")):
		return errors.New("it is not in pprof's format\nhotline needs only the profile, not the program")
	}
	return nil
}
