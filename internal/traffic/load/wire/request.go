// Package wire writes HTTP/1.1 requests and reads their replies, without
// allocating for either once a connection is warm.
package wire

import (
	"fmt"
	"net/http"

	"github.com/hotline/hotline/internal/traffic"
)

// A Message is a request as it goes over a connection.
type Message struct {
	// Parts are written one after the other. A large body is a part of its
	// own, so that the requests that share it need no copies.
	Parts [][]byte
	Size  int
	// HeadOnly says that the reply has no body, and Last that the connection ends with it.
	HeadOnly, Last bool
}

// MaxJoined is the largest body that is copied behind its head, to go in one write.
const MaxJoined = 16 << 10

// Encode returns r's bytes, with the framing that its body needs. A proxy is
// sent the whole URL.
func Encode(r traffic.Request, viaProxy bool) Message {
	target := r.URL.RequestURI()
	if viaProxy {
		target = r.URL.Scheme + "://" + r.URL.Host + target
	}
	host, ok := r.Header.Get("Host")
	if !ok {
		host = r.URL.Host
	}
	head := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\n", r.Method, target, host)
	for _, f := range r.Header.Without("Host", "Content-Length", "Transfer-Encoding") {
		head = fmt.Appendf(head, "%s: %s\r\n", f.Name, f.Value)
	}
	var tail []byte
	switch chunked := r.IsChunked(); {
	case chunked && len(r.Body) > 0:
		head, tail = fmt.Appendf(head, "Transfer-Encoding: chunked\r\n\r\n%x\r\n", len(r.Body)), []byte("\r\n0\r\n\r\n")
	case len(r.Body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch:
		head = fmt.Appendf(head, "Content-Length: %d\r\n\r\n", len(r.Body))
	default:
		head = append(head, "\r\n"...)
	}
	connection, _ := r.Header.Get("Connection")
	m := Message{Size: len(head) + len(r.Body) + len(tail), HeadOnly: r.Method == http.MethodHead, Last: hasToken([]byte(connection), "close")}
	switch {
	case len(r.Body) <= MaxJoined:
		m.Parts = [][]byte{append(append(head, r.Body...), tail...)}
	case tail == nil:
		m.Parts = [][]byte{head, r.Body}
	default:
		m.Parts = [][]byte{head, r.Body, tail}
	}
	return m
}

// From returns what is next to write once sent bytes have gone.
func (m *Message) From(sent int) []byte {
	for _, part := range m.Parts {
		if sent < len(part) {
			return part[sent:]
		}
		sent -= len(part)
	}
	return nil
}
