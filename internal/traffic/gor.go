package traffic

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"
)

// gorMark, on a line of its own, ends each record of a GoReplay file.
const gorMark = "\U0001F435\U0001F648\U0001F649"

// GorFormat is the version of the recordings that hotline writes. It is in the first digits of each record's id.
const GorFormat = 1

func (f *File) readGor(yield func(Request) bool) {
	var record []byte
	for atLineStart := true; ; {
		line, err := f.reader.ReadSlice('\n')
		isEnd, isMark := err != nil && err != bufio.ErrBufferFull, atLineStart && string(bytes.TrimSpace(line)) == gorMark
		if atLineStart = err == nil; !isMark && len(record) <= maxRecorded {
			record = append(record, line...)
		}
		if !isMark && !isEnd {
			continue
		}
		if r, ok := f.gorRequest(record, isMark); ok && !yield(r) {
			return
		}
		if isEnd {
			if err != io.EOF && err != io.ErrUnexpectedEOF { // the latter is a compressed file after a crash
				f.Damaged++
			}
			return
		}
		record = record[:0]
	}
}

// gorRequest reads a record: "TYPE ID UNIX_NS [LATENCY]", and raw HTTP. Types other than 1 are responses.
func (f *File) gorRequest(record []byte, isWhole bool) (Request, bool) {
	first, raw, _ := bytes.Cut(bytes.TrimLeft(record, "\ufeff \r\n"), []byte("\n"))
	fields := bytes.Fields(first)
	if len(fields) == 0 || len(fields) >= 3 && (string(fields[0]) == "2" || string(fields[0]) == "3") {
		return Request{}, false
	}
	if len(fields) < 3 || string(fields[0]) != "1" || len(record) > maxRecorded {
		f.Damaged++
		return Request{}, false
	}
	nanoseconds, _ := strconv.ParseInt(string(fields[2]), 10, 64)
	if isWhole {
		raw = bytes.TrimSuffix(raw, []byte("\n")) // which is the mark's
		if !bytes.Contains(raw, []byte("\n\r\n")) && !bytes.Contains(raw, []byte("\n\n")) {
			raw = append(bytes.TrimRight(raw, "\r\n"), "\r\n\r\n"...) // an editor has taken the blank line
		}
	}
	r, _, isUpgrade, err := parseRequest(raw, time.Unix(0, nanoseconds))
	if err != nil {
		f.Damaged++
	} else if isUpgrade {
		f.Upgrades++
	}
	return r, err == nil && !isUpgrade
}

// AppendGor appends the record of a request, which is the nth of its file.
func AppendGor(out []byte, r Request, n int64) []byte {
	out = fmt.Appendf(out, "1 401e%02x%018x %d 0\n%s %s HTTP/1.1\r\nHost: %s\r\n", GorFormat, n, r.At.UnixNano(), r.Method, r.URL.RequestURI(), r.URL.Host)
	for _, f := range r.Header {
		out = fmt.Appendf(out, "%s: %s\r\n", f.Name, f.Value)
	}
	switch mark := []byte(gorMark); {
	case bytes.Contains(r.Body, mark): // in chunks that cut it, or it would end the record
		out = append(out, "Transfer-Encoding: chunked\r\n\r\n"...)
		for rest := r.Body; len(rest) > 0; {
			size := len(rest)
			if i := bytes.Index(rest, mark); i >= 0 {
				size = i + 1
			}
			out, rest = fmt.Appendf(out, "%x\r\n%s\r\n", size, rest[:size]), rest[size:]
		}
		out = append(out, "0\r\n\r\n"...)
	case len(r.Body) > 0 || r.MayWrite():
		out = fmt.Appendf(out, "Content-Length: %d\r\n\r\n%s", len(r.Body), r.Body)
	default:
		out = append(out, "\r\n"...)
	}
	return append(out, "\n"+gorMark+"\n"...)
}
