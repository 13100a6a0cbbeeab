package traffic

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// ofOneHop are the headers that belong to a connection, and not to the request that it carries.
var ofOneHop = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Content-Length", "Expect", "Upgrade", "Http2-Settings"}

// NamedByConnection returns the further headers of one hop, which the Connection header lists. A proxy does not pass those on.
func NamedByConnection(header http.Header) (names []string) {
	for _, value := range header["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			names = append(names, http.CanonicalHeaderKey(strings.TrimSpace(name)))
		}
	}
	return names
}

// FromStandard returns a request that a server has got, as it can be sent again.
func FromStandard(r *http.Request, body []byte) Request {
	u := &url.URL{Scheme: "http", Host: cmp.Or(r.Host, "localhost"), Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
	KeepEscapes(u)
	request := Request{Method: r.Method, URL: u, Header: make(Header, 0, len(r.Header))}
	if len(body) > 0 {
		request.Body = body
	}
	hops := slices.Concat(ofOneHop, NamedByConnection(r.Header))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			if !slices.Contains(hops, name) {
				request.Header = append(request.Header, Field{name, value})
			}
		}
	}
	return request
}

// IsUpgrade reports whether a request asks to leave HTTP, as for a WebSocket. An offer of h2c is as a rule declined.
func IsUpgrade(r *http.Request) bool {
	protocol := r.Header.Get("Upgrade")
	return r.Method == http.MethodConnect || protocol != "" && !strings.EqualFold(protocol, "h2c")
}

// MayWrite reports whether a request's method allows it to change something.
func (r Request) MayWrite() bool {
	return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}, r.Method)
}

// Size is about the memory that r takes.
func (r Request) Size() int {
	size := 300 + len(r.URL.Path) + len(r.URL.RawQuery) + len(r.Body)
	for _, f := range r.Header {
		size += 32 + len(f.Name) + len(f.Value)
	}
	return size
}

// To returns r for another server, below its path. The Host header stays what it was.
func (r Request) To(server *url.URL) Request {
	u := *r.URL
	u.Scheme, u.Host, u.User = server.Scheme, server.Host, cmp.Or(server.User, r.URL.User)
	KeepEscapes(&u)
	prefixPath(&u, server)
	r.Header, r.URL = r.Header.WithDefaults(Header{{"Host", r.URL.Host}}), &u
	return r
}

// With returns r with those fields in place of its own.
func (r Request) With(fields Header) Request {
	if len(fields) > 0 {
		r.Header = fields.WithDefaults(r.Header)
	}
	return r
}

// NeverResend hides the headers by which net/http takes a write to be safe to send again when a connection fails. They still go out, in small letters.
func NeverResend(header http.Header) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}

// Standard returns r as net/http has it.
func (r Request) Standard(ctx context.Context) *http.Request {
	request := &http.Request{Method: r.Method, URL: r.URL, Header: r.Header.Without("Host", "Content-Length", "Transfer-Encoding").Standard()}
	request.Host, _ = r.Header.Get("Host")
	NeverResend(request.Header)
	if len(r.Body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.Body)), nil }
		request.Body, _ = request.GetBody()
		if request.ContentLength = int64(len(r.Body)); r.IsChunked() {
			request.ContentLength = -1
		}
	}
	return request.WithContext(ctx)
}

// Spell returns a copy of a request that is about to go, with the names of its headers in the letter case that r has them in.
// It must come last, since net/http finds a header only by its canonical name.
func (r Request) Spell(request *http.Request) *http.Request {
	spelt := request
	for _, f := range r.Header {
		canonical := http.CanonicalHeaderKey(f.Name)
		if f.Name == canonical || len(spelt.Header[canonical]) == 0 || spelt.Header[f.Name] != nil {
			continue
		}
		if spelt == request {
			spelt = request.Clone(request.Context())
		}
		spelt.Header[f.Name] = spelt.Header[canonical]
		if delete(spelt.Header, canonical); canonical == "User-Agent" {
			spelt.Header[canonical] = nil // or net/http adds its own
		}
	}
	return spelt
}
