// Package replies compares what two versions answer: HTTP responses, or a
// program's output. It learns from two answers of one version what varies anyway.
package replies

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/traffic"
)

// MaxBody is how much of a body or an output is compared part by part. A longer one is compared whole, by its hash.
const MaxBody = 16 << 20

// A Reply is an answer, as named parts.
type Reply struct {
	// Values are compared whole: "status", "header.Vary", "exit".
	Values map[string]string
	// Texts are compared as JSON if they are that, or else word by word: "body", "stdout".
	Texts map[string][]byte
	// Took is how long a program ran. A time that it prints may be its own only if it is no longer.
	Took time.Duration

	shapes map[string]shape // of the headers among Values
}

func (r Reply) value(name string) (string, shape) {
	if value, ok := r.Values[name]; ok {
		return value, cmp.Or(r.shapes[name], shapeText)
	}
	return absent, shapeAbsent
}

// A Text collects a body or an output in bounded memory.
type Text struct {
	kept []byte
	size int64
	hash hash.Hash
}

func (t *Text) Write(p []byte) (int, error) {
	if t.size += int64(len(p)); t.size <= MaxBody {
		t.kept = append(t.kept, p...)
		return len(p), nil
	}
	if t.hash == nil {
		t.hash = sha256.New()
		t.hash.Write(t.kept)
		t.kept = nil
	}
	return t.hash.Write(p)
}

// Bytes returns the text or, if that is too long, a few words that stand for it.
func (t *Text) Bytes() []byte {
	if t.hash != nil {
		return fmt.Appendf(nil, "\x00%d bytes with the hash %x", t.size, t.hash.Sum(nil)[:8])
	}
	return t.kept
}

// framing are the headers that say when or how a reply was carried, not what it is.
var framing = map[string]bool{"Date": true, "Content-Length": true, "Transfer-Encoding": true, "Connection": true, "Keep-Alive": true}

// Read reads a response to its end. The body is unpacked, as two compressors may pack it differently.
func Read(response *http.Response) Reply {
	r := Reply{Values: map[string]string{"status": strconv.Itoa(response.StatusCode)}, shapes: map[string]shape{}}
	var body Text
	if _, err := io.Copy(&body, response.Body); err != nil {
		r.Values["error"] = "the body was cut short"
	}
	for _, header := range []http.Header{response.Header, response.Trailer} {
		for name, values := range header {
			if !framing[name] {
				r.Values["header."+name], r.shapes["header."+name] = strings.Join(values, ", "), shapeOfHeader(name, values)
			}
		}
	}
	r.Texts = map[string][]byte{"body": unpack(body.Bytes(), response.Header.Get("Content-Encoding"))}
	return r
}

// Failed is the reply to a request that got none.
func Failed(why string) Reply { return Reply{Values: map[string]string{"status": "none: " + why}} }

// unpack returns a body as it is if it cannot be unpacked.
func unpack(body []byte, encoding string) []byte {
	reader, err := traffic.NewUnpacker(encoding, body)
	if err != nil {
		return body
	}
	defer reader.Close()
	var text Text
	if _, err := io.Copy(&text, io.LimitReader(reader, 16*MaxBody)); err != nil {
		return body
	}
	return text.Bytes()
}
