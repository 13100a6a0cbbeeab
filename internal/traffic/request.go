// Package traffic holds the Request that load, mirror and the services' workloads
// share, and masks the secrets in one before it is shown or stored.
package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Request is an HTTP request to send, perhaps many times.
type Request struct {
	Method string
	URL    *url.URL // absolute, with the scheme http, https, grpc or grpcs
	Header Header
	Body   []byte
	// BodyFile is where a file of targets took the body from, if it did.
	BodyFile string
	At       time.Time // when it was recorded, if it was
}

// A Field is one line of a header.
type Field struct{ Name, Value string }

// A Header keeps its fields in the order and the letter case that they were given in.
type Header []Field

// Get returns the first value of a field, and whether there is one.
func (h Header) Get(name string) (string, bool) {
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			return f.Value, true
		}
	}
	return "", false
}

// Without returns h less the fields of those names.
func (h Header) Without(names ...string) Header {
	return slices.DeleteFunc(slices.Clone(h), func(f Field) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(f.Name, name) })
	})
}

// WithDefaults returns h and those of the defaults that h does not name.
func (h Header) WithDefaults(defaults Header) Header {
	if len(h) == 0 {
		return defaults
	}
	merged := slices.Clip(h)
	for _, f := range defaults {
		if _, ok := h.Get(f.Name); !ok {
			merged = append(merged, f)
		}
	}
	return merged
}

// Standard returns h as net/http has it.
func (h Header) Standard() http.Header {
	header := make(http.Header, len(h))
	for _, f := range h {
		header.Add(f.Name, f.Value)
	}
	return header
}

// ParseField reads "Name: value". Its errors never repeat the value, which may be a secret.
func ParseField(line string) (Field, error) {
	name, value, ok := strings.Cut(line, ":")
	if !ok {
		return Field{}, errors.New("a header needs a colon, as in Accept: text/html")
	}
	return NewField(strings.TrimSpace(name), strings.Trim(value, " \t"))
}

// NewField checks that a field can be sent as one line.
func NewField(name, value string) (Field, error) {
	if !IsToken(name) {
		return Field{}, errors.New("a header's name is one word of letters, digits and dashes, as in Accept: text/html")
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return Field{}, fmt.Errorf("the value of the header %s has a line break or a control character; remove it", name)
	}
	return Field{name, value}, nil
}

// ParseMethod returns a method in capitals.
func ParseMethod(text string) (string, error) {
	if !IsToken(text) {
		return "", fmt.Errorf("%q is not a method; write one such as GET or POST", Excerpt(text))
	}
	return strings.ToUpper(text), nil
}

// IsToken reports whether text can be a method or the name of a header.
func IsToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// ParseURL reads an absolute http or https URL.
func ParseURL(text string) (*url.URL, error) { return parseURL(text, "http", "https") }

// ParseTarget is ParseURL for what a load can be sent to, which may also be a gRPC method.
func ParseTarget(text string) (*url.URL, error) {
	return parseURL(text, "http", "https", "grpc", "grpcs")
}

// IsGRPC reports whether r is a call of the gRPC method that its path names. Its body is then JSON.
func (r Request) IsGRPC() bool { return IsGRPCScheme(r.URL.Scheme) }

// IsGRPCScheme reports whether a URL's scheme is that of gRPC, with or without TLS.
func IsGRPCScheme(scheme string) bool { return scheme == "grpc" || scheme == "grpcs" }

// IsSecure reports whether u is reached over TLS.
func IsSecure(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "grpcs" }

func parseURL(text string, schemes ...string) (*url.URL, error) {
	shown := lazyExcerpt(text)
	_, afterScheme, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		if strings.HasPrefix(text, "/") {
			return nil, fmt.Errorf("%q has no host; write it as http://HOST%s", shown, shown)
		}
		return nil, fmt.Errorf("%q is not a URL; begin it with http:// or https://", shown)
	}
	u, err := url.Parse(text)
	if invalid, ok := errors.AsType[*url.Error](err); ok {
		if authority, _, _ := strings.Cut(afterScheme, "/"); strings.Contains(authority, "{{") {
			return nil, fmt.Errorf("%q has a placeholder before its path; only the path, the query, headers and the body can vary", shown)
		}
		if strings.Contains(text, "@") { // the cause may quote a password
			return nil, fmt.Errorf("%q is not a URL; write special characters as %%XX", shown)
		}
		return nil, fmt.Errorf("%q is not a URL: %w; write special characters as %%XX, and an IPv6 address in brackets", shown, invalid.Err)
	}
	port, err := strconv.Atoi(u.Port())
	switch {
	case !slices.Contains(schemes, u.Scheme):
		return nil, fmt.Errorf("%q has the scheme %s; use %s", shown, Excerpt(u.Scheme), strings.Join(schemes, " or "))
	case u.Hostname() == "":
		return nil, fmt.Errorf("%q has no host; name one, such as localhost", shown)
	case u.Port() != "" && (err != nil || port < 1 || port > 65535):
		return nil, fmt.Errorf("%q has no such port; ports go from 1 to 65535", shown)
	}
	if IsGRPCScheme(u.Scheme) && (!isMethod(u.Scheme, u.Path) && u.Path != "" && u.Path != "/" || u.RawQuery != "") {
		return nil, fmt.Errorf("%q names no gRPC method; write it as %s://%s/PACKAGE.SERVICE/METHOD, and give the request as a body of JSON", shown, u.Scheme, u.Host)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	u.Fragment, u.RawFragment = "", ""
	KeepEscapes(u)
	return u, nil
}

// A lazyExcerpt prints as an excerpt of a URL with its secrets masked, which takes longer than parsing it.
type lazyExcerpt string

func (e lazyExcerpt) String() string { return Excerpt(RedactText(string(e))) }

// Address returns the host and port that u is served at.
func Address(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Host
	case IsSecure(u):
		return strings.TrimSuffix(u.Host, ":") + ":443"
	}
	return strings.TrimSuffix(u.Host, ":") + ":80"
}

// Excerpt shortens a text for an error message.
func Excerpt(text string) string {
	const limit = 80
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// Defaults are what a request is given where it says nothing itself.
type Defaults struct {
	Method string // empty for POST with a body, and GET without
	Header Header
	Body   []byte
}

// Apply completes a request.
func (d Defaults) Apply(r Request) Request {
	if r.Header = r.Header.WithDefaults(d.Header); r.Body == nil {
		r.Body = d.Body
	}
	if r.Body != nil || r.IsGRPC() {
		r.Method = cmp.Or(r.Method, d.Method, http.MethodPost)
	}
	r.Method = cmp.Or(r.Method, d.Method, http.MethodGet)
	return r
}

// IsChunked reports whether r's header asks for its body to go in chunks.
func (r Request) IsChunked() bool {
	encoding, _ := r.Header.Get("Transfer-Encoding")
	return strings.EqualFold(encoding, "chunked")
}
