package files

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/hotline/hotline/internal/traffic"
)

// gorMark, on a line of its own, ends each record of a GoReplay file.
const gorMark = "\U0001F435\U0001F648\U0001F649"

// GorFormat is the version of the recordings that hotline writes. It is in the first digits of each record's id.
const GorFormat = 1

func (f *File) readGor(yield func(traffic.Request) bool) {
	var stretch []byte // up to the next mark
	var size, lost int64
	for atLineStart := true; ; {
		line, err := f.reader.ReadSlice('\n')
		isEnd, isMark := err != nil && err != bufio.ErrBufferFull, atLineStart && string(bytes.TrimSpace(line)) == gorMark
		size, atLineStart = size+int64(len(line)), err == nil
		if len(stretch) > maxRecorded && !isMark {
			lost += int64(len(line))
		} else if !isMark {
			stretch = append(stretch, line...)
		}
		if !isMark && !isEnd {
			continue
		}
		damagedBefore := f.Damaged
		for record := range gorRecords(stretch, isMark) {
			if record.damaged > 0 {
				f.Damaged, lost = f.Damaged+1, lost+int64(record.damaged)
			}
			if record.isUpgrade {
				f.Upgrades++
			} else if record.request.URL != nil && !yield(record.request) {
				return
			}
		}
		if isEnd {
			if err != io.EOF {
				f.Damaged = max(f.Damaged, damagedBefore+1)
			}
			// A compressed file that ends too soon, as after a crash, has nothing beyond.
			f.IsMuchLost = err != io.EOF && err != io.ErrUnexpectedEOF || 2*lost > size
			return
		}
		stretch = stretch[:0]
	}
}

// AppendGor appends the record of a request, which is the nth of its file.
func AppendGor(out []byte, r traffic.Request, n int64) []byte {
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
