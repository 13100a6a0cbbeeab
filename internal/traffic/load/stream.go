package load

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// A stream writes each outcome as a line of vegeta's JSON results.
type stream struct {
	run *run
	*outbox
	name []byte
	line []byte

	lastFault fault
	lastError []byte
}

func newStream(r *run) *stream {
	s := &stream{run: r, name: quote(r.Name)}
	s.outbox = newOutbox(r.Stream, func(err error) { r.abort(err) })
	r.schedule.isHeld = &s.isFull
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
	line = strconv.AppendInt(append(line, `,"code":`...), int64(o.httpStatus()), 10)
	line = s.run.start.Add(o.issued).AppendFormat(append(line, `,"timestamp":"`...), time.RFC3339Nano)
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
	if t.tail == nil {
		t.tail = fmt.Appendf(nil, `,"body":null,"method":%s,"url":%s,"headers":null}`+"\n", quote(t.Method), quote(t.shown))
	}
	s.line = append(line, t.tail...)
	s.add(s.line)
}
