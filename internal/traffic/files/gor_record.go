package files

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/hotline/hotline/internal/traffic"
)

// A gorRecord is what was read of one record: "TYPE ID UNIX_NS [LATENCY]", and raw HTTP. Types other than 1 are responses.
type gorRecord struct {
	request   traffic.Request // with no URL if it gave none
	isUpgrade bool
	damaged   int // bytes that could not be read
}

// gorFiller is what may stand between two records.
const gorFiller = "\ufeff \t\r\n" + gorMark

// gorRecords yields the records of a stretch that has no mark on a line of its own. That is one, unless a file that lacked
// its last mark, or was cut short, has been joined to another. isWhole says that a mark follows.
func gorRecords(stretch []byte, isWhole bool) iter.Seq[gorRecord] {
	return func(yield func(gorRecord) bool) {
		for rest := bytes.TrimLeft(stretch, gorFiller); len(rest) > 0; rest = bytes.TrimLeft(rest, gorFiller) {
			var record gorRecord
			if record, rest = cutGorRecord(rest, isWhole); !yield(record) {
				return
			}
		}
	}
}

// cutGorRecord reads the first record of text. A body may hold what looks like another, so its length is believed if it ends where a record may.
func cutGorRecord(text []byte, isWhole bool) (record gorRecord, rest []byte) {
	first, raw, _ := bytes.Cut(text, []byte("\n"))
	next := nextGorRequest(text)
	damaged := gorRecord{damaged: next}
	fields := bytes.Fields(first)
	switch {
	case next < len(first):
		return damaged, text[next:]
	case len(fields) >= 3 && (string(fields[0]) == "2" || string(fields[0]) == "3"):
		if next < len(text) && isOneResponse(raw) {
			return gorRecord{}, nil
		}
		return gorRecord{}, text[next:]
	case len(fields) < 3 || string(fields[0]) != "1":
		return damaged, text[next:]
	}
	if isWhole {
		raw = bytes.TrimSuffix(raw, []byte("\n")) // which is the mark's
	}
	switch head := headEnd.FindIndex(raw); {
	case next < len(text) && (head == nil || len(first)+1+head[0] > next):
		return damaged, text[next:]
	case head == nil && isWhole:
		raw = append(bytes.Clone(bytes.TrimRight(raw, "\r\n")), "\r\n\r\n"...) // an editor has taken the blank line
	}
	nanoseconds, _ := strconv.ParseInt(string(fields[2]), 10, 64)
	request, size, isUpgrade, err := parseRequest(raw, time.Unix(0, nanoseconds))
	end := len(first) + 1 + size
	endsInNextLine := next < end && end <= len(text) && !bytes.Contains(text[next:end], []byte("\n"))
	if err != nil || size > maxRecorded || endsInNextLine {
		return damaged, text[next:]
	}
	rest = bytes.TrimLeft(raw[size:], gorFiller)
	// If something else follows, a body is not what its length says.
	if len(rest) > 0 && !gorStart.Match(rest) && (request.Body != nil || request.MayWrite()) {
		return damaged, text[next:]
	}
	return gorRecord{request: request, isUpgrade: isUpgrade}, rest
}

// gorRequestEnd matches a line that ends as the first one of a request's record does.
var gorRequestEnd = regexp.MustCompile(`1 \w+ \d+( -?\d+)?\r?\n$`)

// nextGorRequest returns where the record of a request starts in text, other than at its beginning, or else the length of text.
func nextGorRequest(text []byte) int {
	before, at := []byte(nil), 0
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte(" HTTP/1.")) {
			if start := gorRequestEnd.FindIndex(before); start != nil && at-len(before)+start[0] > 0 {
				return at - len(before) + start[0]
			}
		}
		before, at = line, at+len(line)
	}
	return len(text)
}

// isOneResponse reports whether raw is a response that gives its length, and no more.
func isOneResponse(raw []byte) bool {
	reader := bufio.NewReader(bytes.NewReader(raw))
	response, err := http.ReadResponse(reader, nil)
	if err != nil || response.ContentLength < 0 && response.TransferEncoding == nil {
		return false
	}
	_, err = io.Copy(io.Discard, response.Body)
	rest, _ := io.ReadAll(reader)
	return err == nil && len(bytes.TrimLeft(rest, gorFiller)) == 0
}
