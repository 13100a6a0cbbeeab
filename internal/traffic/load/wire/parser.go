package wire

import "bytes"

// MaxHead bounds a reply's headers, with its interim replies and trailers, and
// each line that starts a chunk.
const MaxHead = 1 << 20

// A SyntaxError says how a reply is not HTTP/1.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

const (
	ErrStatusLine  = SyntaxError("it does not begin with an HTTP/1 status line")
	ErrHeader      = SyntaxError("a header line has no name and colon")
	ErrLength      = SyntaxError("its Content-Length is not one number")
	ErrChunk       = SyntaxError("a chunk's size or end is wrong")
	ErrHeadTooLong = SyntaxError("its headers are over the limit of 1 MB")
)

// A Reply is what a Parser has learnt so far.
type Reply struct {
	Status    int
	Body      int64 // bytes, less any chunk framing
	Received  int64 // bytes in all
	KeepAlive bool  // the server will take another request
}

type state uint8

const (
	inStatusLine state = iota
	inHeader
	inBody
	inBodyUntilClose
	inChunkSize
	inChunk
	inChunkEnd
	inTrailer
	atEnd
)

// A Parser reads one reply after another, in pieces of any size. It keeps no body.
type Parser struct {
	Reply
	// Server is the last Server header that was read.
	Server []byte

	state    state
	headOnly bool
	room     int    // what is left of MaxHead
	left     int64  // of the body or the chunk
	partial  []byte // a line that has not ended yet
	head
}

// Begin readies p for the reply to m.
func (p *Parser) Begin(m *Message) {
	p.Reply, p.state, p.headOnly, p.room, p.partial = Reply{}, inStatusLine, m.HeadOnly, MaxHead, p.partial[:0]
}

// Done reports whether the reply is whole.
func (p *Parser) Done() bool { return p.state == atEnd }

// EndsAtClose reports whether the reply is whole if the server now closes the connection.
func (p *Parser) EndsAtClose() bool { return p.state == inBodyUntilClose }

// Feed reads the next bytes of the reply. Bytes beyond its end rule out another request.
func (p *Parser) Feed(data []byte) error {
	p.Received += int64(len(data))
	for len(data) > 0 {
		switch p.state {
		case atEnd:
			p.Received -= int64(len(data))
			p.KeepAlive = false
			return nil
		case inBodyUntilClose:
			p.Body += int64(len(data))
			return nil
		case inBody, inChunk:
			n := min(p.left, int64(len(data)))
			p.Body, p.left, data = p.Body+n, p.left-n, data[n:]
			if p.left == 0 && p.state == inBody {
				p.state = atEnd
			} else if p.left == 0 {
				p.state = inChunkEnd
			}
		default:
			end := bytes.IndexByte(data, '\n')
			if end < 0 {
				return p.keep(data)
			}
			line := data[:end]
			if data = data[end+1:]; len(p.partial) > 0 {
				line = append(p.partial, line...)
				p.partial = line[:0]
			}
			if err := p.line(line); err != nil {
				return err
			}
		}
	}
	return nil
}

// keep holds the start of a line until its end comes.
func (p *Parser) keep(data []byte) error {
	p.partial = append(p.partial, data...)
	if n := min(len(p.partial), len(protocol)); p.state == inStatusLine && string(p.partial[:n]) != protocol[:n] && p.partial[0] != '\r' {
		return ErrStatusLine // another protocol may never end its line
	}
	if len(p.partial) > p.room {
		return ErrHeadTooLong
	}
	return nil
}

func (p *Parser) line(line []byte) error {
	if len(line) > p.room {
		return ErrHeadTooLong
	}
	if p.state != inChunkSize && p.state != inChunkEnd {
		p.room -= len(line) + 1
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	switch p.state {
	case inStatusLine:
		return p.statusLine(line)
	case inHeader:
		return p.headerLine(line)
	case inChunkSize:
		return p.chunkSize(line)
	case inChunkEnd:
		if p.state = inChunkSize; len(line) > 0 {
			return ErrChunk
		}
	case inTrailer:
		if len(line) == 0 {
			p.state = atEnd
		}
	}
	return nil
}

func (p *Parser) chunkSize(line []byte) error {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, ok := number(trim(digits), 16)
	if !ok {
		return ErrChunk
	}
	if p.left, p.state = size, inChunk; size == 0 {
		p.state = inTrailer
	}
	return nil
}
