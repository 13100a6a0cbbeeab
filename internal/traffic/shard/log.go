package shard

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic/load"
)

// Format is the version of the records in a pod's log.
const Format = 1

// A record is gzipped JSON in base64, cut into lines that no log driver splits:
//
//	hotline-shard FORMAT CHECKSUM PIECE/PIECES DATA
type record struct {
	Plan  Plan      `json:"plan"`
	Load  string    `json:"load"` // its fingerprint
	Index int       `json:"index"`
	Part  load.Part `json:"part"`
}

const (
	pieceSize = 4000
	// These bound a record as JSON, and all the pieces that wait for the rest of theirs.
	largestRecord, mostWaiting = 64 << 20, 256 << 20
	// mostOpen bounds the records that lack pieces. A pod that is restarted logs another.
	mostOpen = 10 * MaxPods
)

// Whatever kubectl or a collector puts around a line is passed over.
var piecePattern = regexp.MustCompile(`hotline-shard (\d+) ([0-9a-f]{8}) (\d{1,5})/(\d{1,5}) ([\w-]+)`)

var complaintPattern = regexp.MustCompile(`hotline: ([^\r\n]{1,300})`)

func write(w io.Writer, r record) error {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipped).Encode(r), zipped.Close()); err != nil {
		return err
	}
	text := base64.RawURLEncoding.AppendEncode(nil, packed.Bytes())
	pieces := slices.Collect(slices.Chunk(text, pieceSize))
	for i, piece := range pieces {
		if _, err := fmt.Fprintf(w, "hotline-shard %d %08x %d/%d %s\n", Format, crc32.ChecksumIEEE(text), i+1, len(pieces), piece); err != nil {
			return err
		}
	}
	return nil
}

// A logReader puts records together, from the logs of pods in any order.
type logReader struct {
	waiting    map[string]map[int][]byte // by checksum, and then by number
	size       int
	damaged    int
	complaints []string // the errors that pods ended with
	found      func(record) error
}

func (l *logReader) read(log io.Reader) error {
	lines := bufio.NewReaderSize(transform.NewReader(log, unicode.BOMOverride(transform.Nop)), 16*pieceSize)
	for {
		line, err := lines.ReadSlice('\n')
		for _, m := range piecePattern.FindAllSubmatch(line, -1) {
			if err := l.add(m); err != nil {
				return err
			}
		}
		const mostComplaints = 5
		if m := complaintPattern.FindSubmatch(line); m != nil && len(l.complaints) < mostComplaints && !slices.Contains(l.complaints, string(m[1])) {
			l.complaints = append(l.complaints, string(m[1]))
		}
		if err == io.EOF {
			return nil
		} else if err != nil && err != bufio.ErrBufferFull {
			return err
		}
	}
}

func (l *logReader) add(m [][]byte) error {
	number := func(i int) int { n, _ := strconv.Atoi(string(m[i])); return n }
	sum := string(m[2])
	if number(1) > Format {
		return fmt.Errorf("its records have format %d, which needs a newer hotline", number(1))
	} else if l.size += len(m[5]); l.size > mostWaiting {
		return fmt.Errorf("over %d MB of its records are not whole", mostWaiting>>20)
	}
	if l.waiting[sum] == nil && len(l.waiting) == mostOpen {
		return fmt.Errorf("over %s of its records are not whole, which is the limit", result.Grouped(mostOpen))
	} else if l.waiting[sum] == nil {
		l.waiting[sum] = make(map[int][]byte)
	}
	pieces := l.waiting[sum]
	if number(3) != number(4) && len(m[5]) < pieceSize { // it was cut, so the record waits for a whole copy
		l.size -= len(m[5])
		return nil
	}
	l.size -= len(pieces[number(3)])
	if pieces[number(3)] = bytes.Clone(m[5]); len(pieces) < number(4) {
		return nil
	}
	var text []byte
	for i := range len(pieces) {
		text = append(text, pieces[i+1]...)
	}
	delete(l.waiting, sum)
	l.size -= len(text)
	r, err := decode(text)
	if errors.As(err, new(*textfile.TooLargeError)) {
		return err
	} else if err != nil {
		l.damaged++
		return nil
	}
	return l.found(r)
}

func decode(text []byte) (r record, err error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, bytes.NewReader(text)))
	if err != nil {
		return r, err
	}
	content, err := io.ReadAll(textfile.Limit(unzipped, "a record", largestRecord))
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if err != nil {
		return r, err
	}
	if r.Plan.Pods > MaxPods || r.Index < 0 || r.Index >= r.Plan.Pods || r.Part.Load == nil || r.Part.All == nil || r.Part.Service == nil {
		return r, errors.New("it is not whole")
	}
	return r, nil
}
