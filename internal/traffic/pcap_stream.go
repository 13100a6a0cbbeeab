package traffic

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"time"
)

// A clientStream is the bytes that one client sends on one connection.
type clientStream struct {
	*capture
	pending []byte    // the start of a request
	began   time.Time // when that came
	// needed is how long pending must be before it is worth reading again, so that a large body is not read once for each packet.
	needed   int
	isLost   bool // it must wait for the start of a request
	isOther  bool // it has left HTTP/1
	wasClean bool // it has given a request
}

var (
	requestStart  = regexp.MustCompile(`(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) \S+ HTTP/1\.[01]\r\n`)
	methodStart   = regexp.MustCompile(`^[A-Z-]{1,20}( |$)`)
	contentLength = regexp.MustCompile(`(?i)\ncontent-length: *(\d+)`)
	headEnd       = regexp.MustCompile(`\n\r?\n`)
)

// receive takes the next bytes of the stream. A capture may begin in the middle of one.
func (s *clientStream) receive(data []byte, at time.Time) {
	length := len(data)
	if length == 0 || s.isOther {
		return
	}
	if len(s.pending) == 0 {
		s.began = at
	}
	s.pending = append(s.pending, data...)
	// A head, and a body in chunks, can only end where a blank line has just come.
	if s.needed > 0 && len(s.pending) >= s.needed || s.needed == 0 && (len(s.pending) == length || headEnd.Match(s.pending[max(0, len(s.pending)-length-3):])) {
		for s.take() {
			s.began = at
		}
	}
	if len(s.pending) > maxRecorded {
		s.lose()
	}
}

// lose gives up on the request that is pending. One loss may take several.
func (s *clientStream) lose() {
	if !s.isLost {
		s.Damaged++
	}
	s.pending, s.needed, s.isLost = nil, 0, true
}

// take reads the first pending request, and reports whether there may be another.
func (s *clientStream) take() bool {
	if s.pending, s.needed = bytes.TrimLeft(s.pending, "\r\n"), 0; len(s.pending) == 0 {
		s.pending = nil
		return false
	}
	if isTLS := s.pending[0] == 0x16; !s.wasClean && (isTLS || bytes.HasPrefix(s.pending, []byte("PRI * HTTP/2"))) {
		s.Hint = "its connections use TLS or HTTP/2, which cannot be read from a capture; capture behind what ends TLS, or use --listen with --record"
		s.Upgrades++
		s.isOther, s.pending = true, nil
		return false
	}
	if s.isLost || !methodStart.Match(s.pending) {
		start := requestStart.FindIndex(s.pending)
		if start == nil {
			// What comes before a connection's first request may be a response, or another protocol.
			s.isLost = s.isLost || !s.wasClean
			s.lose()
			return false
		}
		s.pending, s.isLost = s.pending[start[0]:], false
	}
	end := headEnd.FindIndex(s.pending)
	if end == nil {
		return false
	}
	r, size, isUpgrade, err := parseRequest(s.pending, s.began)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		if length := contentLength.FindSubmatch(s.pending[:end[1]]); length != nil {
			n, _ := strconv.Atoi(string(length[1]))
			s.needed = end[1] + min(n, maxRecorded)
		}
		return false
	case err != nil:
		rest := s.pending[end[1]:]
		s.lose()
		s.pending = rest
	case isUpgrade:
		s.Upgrades++
		s.isOther, s.pending = true, nil
	default:
		s.whole, s.pending, s.wasClean = append(s.whole, r), s.pending[size:], true
	}
	return len(s.pending) > 0
}
