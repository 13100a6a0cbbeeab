package load

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/hotline/hotline/internal/traffic"
)

// A stream writes each outcome as a line of vegeta's JSON results.
type stream struct {
	run     *run
	out     *bufio.Writer
	blocked time.Duration // in writing
	name    []byte
	tails   [][]byte // for each target, how its lines end
	line    []byte

	lastFault fault
	lastError []byte
}

func newStream(r *run) *stream {
	s := &stream{run: r, name: quote(r.Name), tails: make([][]byte, len(r.targets))}
	s.out = bufio.NewWriterSize(timedWriter{r.Stream, &s.blocked}, 64<<10)
	for i, t := range r.targets {
		s.tails[i] = fmt.Appendf(nil, `,"body":null,"method":%s,"url":%s,"headers":null}`+"\n", quote(t.Method), quote(traffic.Redact(t.URL)))
	}
	return s
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}

func (s *stream) record(o *outcome, t *target) {
	bytesOut := 0
	if o.sent {
		bytesOut = len(t.Body)
	}
	line := append(append(s.line[:0], `{"attack":`...), s.name...)
	line = strconv.AppendInt(append(line, `,"seq":`...), o.seq, 10)
	line = strconv.AppendInt(append(line, `,"code":`...), int64(o.Status), 10)
	line = s.run.start.Add(o.due).AppendFormat(append(line, `,"timestamp":"`...), time.RFC3339Nano)
	line = strconv.AppendInt(append(line, `","latency":`...), int64(o.ended-o.due), 10)
	line = strconv.AppendInt(append(line, `,"service_time":`...), int64(o.ended-o.began), 10)
	line = strconv.AppendInt(append(line, `,"bytes_out":`...), int64(bytesOut), 10)
	line = strconv.AppendInt(append(line, `,"bytes_in":`...), o.Body, 10)
	if o.succeeded() {
		line = append(line, `,"error":""`...)
	} else {
		if f := o.fault(); f != s.lastFault {
			s.lastFault, s.lastError = f, quote(f.String())
		}
		line = append(append(line, `,"error":`...), s.lastError...)
	}
	s.line = append(line, s.tails[o.seq%int64(len(s.tails))]...)
	_, _ = s.out.Write(s.line) // flush returns the error again
}

func (s *stream) flush() error {
	if err := s.out.Flush(); err != nil {
		return fmt.Errorf("cannot write the results: %w", err)
	}
	return nil
}

type timedWriter struct {
	io.Writer
	spent *time.Duration
}

func (w timedWriter) Write(p []byte) (int, error) {
	start := time.Now()
	n, err := w.Writer.Write(p)
	*w.spent += time.Since(start)
	return n, err
}
