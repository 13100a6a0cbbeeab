package files

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/traffic"
)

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
	respell(r.Header, raw)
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

// respell gives a header the letter case and the order that it has in a raw request. net/http keeps neither.
func respell(header traffic.Header, raw []byte) {
	const mostFields = 1000 // as each is searched for
	if len(header) > mostFields {
		return
	}
	_, raw, _ = bytes.Cut(raw, []byte("\n"))
	for line := range bytes.Lines(raw) {
		name, _, isField := bytes.Cut(line, []byte(":"))
		if len(bytes.TrimSpace(line)) == 0 || len(header) == 0 {
			return
		}
		i := slices.IndexFunc(header, func(f traffic.Field) bool {
			return isField && len(f.Name) == len(name) && strings.EqualFold(f.Name, string(name))
		})
		if i < 0 {
			continue
		}
		field := header[i]
		if field.Name != string(name) {
			field.Name = string(name)
		}
		copy(header[1:], header[:i])
		header[0], header = field, header[1:]
	}
}
