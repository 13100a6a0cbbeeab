package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/traffic"
)

const nginxReply = "HTTP/1.1 200 OK\r\nServer: nginx/1.22.1\r\nDate: Fri, 25 Dec 2026 17:04:31 GMT\r\nContent-Type: text/plain\r\n" +
	"Content-Length: 3\r\nConnection: keep-alive\r\n\r\nok\n"

var replies = []struct {
	name, text string
	head       bool
	want       Reply // Received is not compared
	err        error
}{
	{name: "length", text: nginxReply, want: Reply{Status: 200, Body: 3, KeepAlive: true}},
	{name: "letter case", text: "HTTP/1.1 200 OK\r\ncontent-LENGTH:2\r\nCONNECTION: x, Close\r\n\r\nok", want: Reply{Status: 200, Body: 2}},
	{name: "bare newlines", text: "HTTP/1.1 404\nContent-Length: 1\n\nx", want: Reply{Status: 404, Body: 1, KeepAlive: true}},
	{name: "folded", text: "HTTP/1.1 200 OK\r\nContent-Length:\r\n 2\r\n\r\nok", want: Reply{Status: 200, Body: 2, KeepAlive: true}},
	{name: "chunks", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\nContent-Length: 1\r\n\r\n2;a=b\r\nok\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n", want: Reply{Status: 200, Body: 12, KeepAlive: true}},
	{name: "until close", text: "HTTP/1.1 200 OK\r\n\r\nall of it", want: Reply{Status: 200, Body: 9}},
	{name: "1.0", text: "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", want: Reply{Status: 200}},
	{name: "1.0 kept alive", text: "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", want: Reply{Status: 200, KeepAlive: true}},
	{name: "HEAD", text: "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n", head: true, want: Reply{Status: 200, KeepAlive: true}},
	{name: "204", text: "HTTP/1.1 204 No Content\r\n\r\n", want: Reply{Status: 204, KeepAlive: true}},
	{name: "304", text: "HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n", want: Reply{Status: 304, KeepAlive: true}},
	{name: "interim", text: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nContent-Length: 9\r\n\r\n" + nginxReply, want: Reply{Status: 200, Body: 3, KeepAlive: true}},
	{name: "101", text: "HTTP/1.1 101 Switching Protocols\r\n\r\n", want: Reply{Status: 101}},
	{name: "too much", text: nginxReply + "more", want: Reply{Status: 200, Body: 3}},
	{name: "cut body", text: nginxReply[:len(nginxReply)-1], err: io.ErrUnexpectedEOF},
	{name: "cut chunks", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", err: io.ErrUnexpectedEOF},
	{name: "TLS", text: "\x15\x03\x01\x00\x02", err: ErrStatusLine},
	{name: "two lengths", text: "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok", err: ErrLength},
	{name: "signed length", text: "HTTP/1.1 200 OK\r\nContent-Length: +2\r\n\r\nok", err: ErrLength},
	{name: "huge length", text: "HTTP/1.1 200 OK\r\nContent-Length: 9223372036854775808\r\n\r\n", err: ErrLength},
	{name: "long chunk", text: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nok\r\n0\r\n\r\n", err: ErrChunk},
	{name: "no colon", text: "HTTP/1.1 200 OK\r\noops\r\n\r\n", err: ErrHeader},
}

// parse feeds text in pieces, and then closes the connection.
func parse(text []byte, head bool, piece int) (Reply, error) {
	var p Parser
	p.Begin(&Message{HeadOnly: head})
	for data := range slices.Chunk(text, piece) {
		if err := p.Feed(data); err != nil {
			return Reply{}, err
		}
	}
	if !p.Done() && !p.EndsAtClose() {
		return Reply{}, io.ErrUnexpectedEOF
	}
	return p.Reply, nil
}

func TestRepliesInPiecesOfEverySize(t *testing.T) {
	for _, c := range replies {
		for piece := 1; piece <= len(c.text); piece++ {
			got, err := parse([]byte(c.text), c.head, piece)
			if got.Received = 0; got != c.want || err != c.err {
				t.Fatalf("%s, in pieces of %d: got %+v, %v; want %+v, %v", c.name, piece, got, err, c.want, c.err)
			}
		}
	}
}

func TestEndlessHeadsMeetTheLimit(t *testing.T) {
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	for start, repeated := range map[string]string{
		"HTTP/1.1 200 OK\r\n": "A: b\r\n", "HTTP/1.1 200 OK\r\nA:": "b", "HTTP/1.1 200 OK\r\nServer:\r\n": " b\r\n",
		"": "HTTP/1.1 102 Processing\r\n\r\n", "\r\n": "\r\n", chunked: "0", chunked + "0\r\n": "A: b\r\n",
	} {
		text := start + strings.Repeat(repeated, 2*MaxHead/len(repeated))
		if _, err := parse([]byte(text), false, 4096); err != ErrHeadTooLong {
			t.Errorf("%q, then %q for ever: %v", start, repeated, err)
		}
	}
	manyChunks := chunked + strings.Repeat("1\r\nx\r\n", MaxHead) + "0\r\n\r\n"
	if got, err := parse([]byte(manyChunks), false, 4096); err != nil || got.Body != MaxHead {
		t.Errorf("a body of many chunks: %+v, %v", got, err)
	}
}

// standardParse reads a reply as net/http's client does.
func standardParse(text []byte, head bool) (Reply, error) {
	request := &http.Request{Method: http.MethodGet}
	if head {
		request.Method = http.MethodHead
	}
	source := bytes.NewReader(text)
	reader := bufio.NewReader(source)
	for {
		response, err := http.ReadResponse(reader, request)
		if err != nil {
			return Reply{}, err
		}
		if response.ProtoMajor != 1 || response.StatusCode < 100 {
			return Reply{}, errors.New("not HTTP/1, though net/http lets it pass")
		}
		if response.StatusCode < 200 && response.StatusCode != 101 {
			continue
		}
		n, err := io.Copy(io.Discard, response.Body)
		unread := source.Len() + reader.Buffered()
		return Reply{Status: response.StatusCode, Body: n, Received: int64(len(text) - unread), KeepAlive: !response.Close && unread == 0 && response.StatusCode != 101}, err
	}
}

// FuzzAgainstNetHTTP holds that a reply that net/http accepts is framed alike,
// that a cut reply is never whole, and that the size of the pieces is of no matter.
// The parser accepts more than net/http, which also checks headers that frame nothing.
func FuzzAgainstNetHTTP(f *testing.F) {
	for _, c := range replies {
		f.Add([]byte(c.text), c.head, uint8(len(c.name)))
	}
	f.Fuzz(func(t *testing.T, text []byte, head bool, piece uint8) {
		got, err := parse(text, head, len(text)+1)
		if split, splitErr := parse(text, head, int(piece)+1); split != got || (splitErr == nil) != (err == nil) {
			t.Fatalf("whole: %+v, %v; in pieces: %+v, %v", got, err, split, splitErr)
		}
		want, wantErr := standardParse(text, head)
		if wantErr == nil && (err != nil || got != want) {
			t.Fatalf("got %+v, %v; net/http has %+v", got, err, want)
		}
		if errors.Is(wantErr, io.ErrUnexpectedEOF) && err == nil {
			t.Fatalf("got %+v, which net/http finds cut short", got)
		}
	})
}

func TestNetHTTPReadsWhatIsEncoded(t *testing.T) {
	u, err := traffic.ParseURL("http://[::1]:80/a b?q=c d#fragment")
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{0, 5, MaxJoined + 1} {
		for _, framing := range []traffic.Field{{Name: "content-length", Value: "1"}, {Name: "Transfer-Encoding", Value: "chunked"}} {
			body := bytes.Repeat([]byte("x"), size)
			m := Encode(traffic.Request{Method: "POST", URL: u, Body: body, Header: traffic.Header{framing, {Name: "host", Value: "shop"}}}, false)
			var sent []byte
			for len(sent) < m.Size {
				next := m.From(len(sent))
				sent = append(sent, next[:min(len(next), 1000)]...)
			}
			reader := bufio.NewReader(bytes.NewReader(sent))
			r, err := http.ReadRequest(reader)
			if err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(r.Body)
			if err != nil || !bytes.Equal(got, body) || r.Host != "shop" || r.RequestURI != "/a%20b?q=c%20d" || reader.Buffered() > 0 {
				t.Errorf("%d bytes with %s: read %d bytes for %s%s: %v", size, framing.Name, len(got), r.Host, r.RequestURI, err)
			}
		}
	}
}

func BenchmarkParser(b *testing.B) {
	var p Parser
	text, m := []byte(nginxReply), new(Message)
	for b.Loop() {
		p.Begin(m)
		if err := p.Feed(text); err != nil || !p.Done() {
			b.Fatal(err)
		}
	}
}
