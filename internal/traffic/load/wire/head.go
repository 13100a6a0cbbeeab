package wire

import (
	"bytes"
	"math"
	"net/http"
)

const protocol = "HTTP/"

// A field is a header that the parser acts on.
type field uint8

const (
	otherField field = iota
	contentLength
	transferEncoding
	connection
	server
)

// head is what the headers so far say about the reply's framing.
type head struct {
	legacy           bool  // before HTTP/1.1
	length           int64 // -1 if none was given
	encoded, chunked bool
	close, keepAlive bool

	// A value is acted on at the next header, since more lines may continue it.
	field field
	value []byte
}

func (p *Parser) statusLine(line []byte) error {
	if len(line) == 0 {
		return nil // left over from the reply before
	}
	const version = len("HTTP/1.1")
	if len(line) <= version || string(line[:version-1]) != protocol+"1." || line[version-1]-'0' > 9 || line[version] != ' ' {
		return ErrStatusLine
	}
	code, _, _ := bytes.Cut(trim(line[version:]), []byte(" "))
	status, ok := number(code, 10)
	if !ok || len(code) != 3 || status < 100 {
		return ErrStatusLine
	}
	p.Status, p.state = int(status), inHeader
	p.head = head{legacy: line[version-1] == '0', length: -1, value: p.value}
	return nil
}

func (p *Parser) headerLine(line []byte) error {
	if len(line) > 0 && isSpace(line[0]) {
		if p.field != otherField {
			p.value = append(append(p.value, ' '), trim(line)...)
		}
		return nil
	}
	if p.field != otherField {
		if err := p.endField(); err != nil {
			return err
		}
	}
	if len(line) == 0 {
		p.endHead()
		return nil
	}
	colon := bytes.IndexByte(line, ':')
	if colon <= 0 {
		return ErrHeader
	}
	if p.field = fieldNamed(line[:colon]); p.field != otherField {
		p.value = append(p.value[:0], trim(line[colon+1:])...)
	}
	return nil
}

func fieldNamed(name []byte) field {
	switch {
	case equalFold(name, "content-length"):
		return contentLength
	case equalFold(name, "transfer-encoding"):
		return transferEncoding
	case equalFold(name, "connection"):
		return connection
	case equalFold(name, "server"):
		return server
	}
	return otherField
}

func (p *Parser) endField() error {
	switch value := trim(p.value); p.field {
	case contentLength:
		length, ok := number(value, 10)
		if !ok || p.length >= 0 && p.length != length {
			return ErrLength
		}
		p.length = length
	case transferEncoding:
		last := value[bytes.LastIndexByte(value, ',')+1:]
		p.encoded, p.chunked = !p.legacy, !p.legacy && equalFold(trim(last), "chunked")
	case connection:
		if equalFold(value, "keep-alive") {
			p.keepAlive = true
		} else {
			p.close, p.keepAlive = p.close || hasToken(value, "close"), p.keepAlive || hasToken(value, "keep-alive")
		}
	case server:
		p.Server, p.value = value, p.Server
	}
	p.field = otherField
	return nil
}

// endHead decides how the body is framed, as RFC 9112 does in section 6.3.
func (p *Parser) endHead() {
	p.KeepAlive = !p.close && (!p.legacy || p.keepAlive)
	switch {
	case p.Status == http.StatusSwitchingProtocols:
		p.state, p.KeepAlive = atEnd, false
	case p.Status < http.StatusOK:
		p.state = inStatusLine
	case p.headOnly || p.Status == http.StatusNoContent || p.Status == http.StatusNotModified:
		p.state = atEnd
	case p.chunked:
		p.state = inChunkSize
	case p.encoded || p.length < 0:
		p.state, p.KeepAlive = inBodyUntilClose, false
	case p.length == 0:
		p.state = atEnd
	default:
		p.state, p.left = inBody, p.length
	}
}

// equalFold compares with lower-case ASCII. bytes.EqualFold would take the Kelvin sign for a k.
func equalFold(text []byte, lower string) bool {
	if len(text) != len(lower) {
		return false
	}
	for i, c := range text {
		if c != lower[i] && (c-'A' > 'Z'-'A' || c|0x20 != lower[i]) {
			return false
		}
	}
	return true
}

func hasToken(list []byte, token string) bool {
	for item := range bytes.SplitSeq(list, []byte(",")) {
		if equalFold(trim(item), token) {
			return true
		}
	}
	return false
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func trim(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// number reads digits alone: no sign, prefix or underscore.
func number(digits []byte, base int64) (n int64, ok bool) {
	for _, c := range digits {
		digit := base
		if c-'0' <= 9 {
			digit = int64(c - '0')
		} else if c |= 0x20; c-'a' <= 5 {
			digit = int64(c-'a') + 10
		}
		if digit >= base || n > math.MaxInt64>>5 && n > (math.MaxInt64-digit)/base {
			return 0, false
		}
		n = n*base + digit
	}
	return n, len(digits) > 0
}
