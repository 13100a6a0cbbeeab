package files

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/reassembly"
)

// A clientStream is the bytes that one client sends on one connection.
type clientStream struct {
	*capture
	pending []byte    // the start of a request
	began   time.Time // when that came
	// needed is how long pending must be before it is worth reading again, so that a large body is not read once for each packet.
	needed int
	// owed is how many bytes are yet to come, once the client has closed the stream.
	owed     int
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

// Accept implements reassembly.Stream. A capture may begin in the middle of a connection.
func (s *clientStream) Accept(tcp *layers.TCP, _ gopacket.CaptureInfo, _ reassembly.TCPFlowDirection, next reassembly.Sequence, start *bool, _ reassembly.AssemblerContext) bool {
	if tcp.FIN && next >= 0 { // the assembler does not report a gap that only a FIN follows
		s.owed = next.Difference(reassembly.Sequence(tcp.Seq))
	}
	*start = true
	return true
}

// ReassembledSG implements reassembly.Stream.
func (s *clientStream) ReassembledSG(sg reassembly.ScatterGather, _ reassembly.AssemblerContext) {
	length, _ := sg.Lengths()
	_, _, _, skipped := sg.Info()
	s.owed -= length + max(skipped, 0)
	if skipped > 0 && !s.isOther {
		s.lose()
	}
	if length == 0 || s.isOther {
		return
	}
	data, at := sg.Fetch(length), sg.CaptureInfo(0).Timestamp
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
		s.Hint = "its connections use TLS or HTTP/2, which cannot be read from a capture; capture behind the proxy that terminates TLS, or use --listen with --record"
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

// ReassemblyComplete implements reassembly.Stream.
func (s *clientStream) ReassemblyComplete(reassembly.AssemblerContext) bool {
	if len(s.pending) > 0 || s.owed > 0 && !s.isOther {
		s.lose()
	}
	return true
}
