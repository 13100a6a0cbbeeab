//go:build go1.22

// Package web is the part of package world that needs net/http.
package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"sort"
	"strconv"
	"strings"
	"sync"
)

// A Pair is a name with a value.
type Pair struct{ Name, Value string }

// A Request is one that a client sends. Files make its body multipart, and a Form alone makes it URL-encoded.
type Request struct {
	Method, Path                        string
	Query, Header, Cookies, Form, Files []Pair
	Body                                string
	User                                uint8     // the last byte of the client's address
	After                               *Response // whose cookies it sends back
	Context                             context.Context
}

// Build returns the request as a server hands it to a handler.
func (r Request) Build() *http.Request {
	body, kind := r.body()
	target := &url.URL{Path: "/" + strings.TrimPrefix(r.Path, "/")}
	if parsed, err := url.ParseRequestURI(target.Path); err == nil {
		target = parsed
	}
	if len(r.Query) > 0 {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+encode(r.Query), "&")
	}
	request := &http.Request{
		Method: "GET", URL: target, RequestURI: target.RequestURI(), Host: "example.com", Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
		RemoteAddr: "192.0.2." + strconv.Itoa(int(r.User)) + ":1234",
	}
	if r.Method != "" {
		request.Method = r.Method
	}
	for _, field := range r.Header {
		if strings.EqualFold(field.Name, "Host") {
			request.Host = field.Value
		} else if field.Name != "" && !strings.ContainsAny(field.Value, "\r\n\x00") {
			request.Header.Add(field.Name, strings.Trim(field.Value, " \t"))
		}
	}
	if kind != "" {
		request.Header.Set("Content-Type", kind)
	}
	for _, cookie := range r.Cookies {
		request.Header.Add("Cookie", url.QueryEscape(cookie.Name)+"="+url.QueryEscape(cookie.Value))
	}
	if r.After != nil {
		for _, cookie := range (&http.Response{Header: r.After.Header()}).Cookies() {
			request.AddCookie(cookie)
		}
	}
	if r.Context != nil {
		return request.WithContext(r.Context)
	}
	return request
}

func (r Request) body() (body, kind string) {
	if len(r.Files) == 0 && len(r.Form) > 0 {
		return encode(r.Form), "application/x-www-form-urlencoded"
	} else if len(r.Files) == 0 {
		return r.Body, ""
	}
	var parts bytes.Buffer // on which no write fails
	w := multipart.NewWriter(&parts)
	_ = w.SetBoundary("boundary-of-the-parts")
	for _, field := range r.Form {
		_ = w.WriteField(field.Name, field.Value)
	}
	for _, file := range r.Files {
		part, _ := w.CreateFormFile(file.Name, file.Name+".txt")
		_, _ = io.WriteString(part, file.Value)
	}
	w.Close()
	return parts.String(), w.FormDataContentType()
}

func encode(pairs []Pair) string {
	var parts []string
	for _, pair := range pairs {
		parts = append(parts, url.QueryEscape(pair.Name)+"="+url.QueryEscape(pair.Value))
	}
	return strings.Join(parts, "&")
}

// A Response is an http.ResponseWriter that keeps what a client would get.
type Response struct {
	room int // if over 0, the client leaves after one byte fewer

	mu           sync.Mutex
	header, sent http.Header
	status       int
	body         []byte
	flushes      []int
}

// NewResponse returns a Response whose client takes fewer than room bytes or, if that is 0, any number.
func NewResponse(room int) *Response { return &Response{room: room, header: http.Header{}} }

// BegunResponse returns a Response on which an outer handler has set some headers.
func BegunResponse() *Response {
	w := NewResponse(0)
	for _, field := range []Pair{{"Vary", "Cookie"}, {"Set-Cookie", "outer=1"}, {"Cache-Control", "no-store"}, {"Content-Type", "text/csv"}, {"Etag", `"outer"`}} {
		w.header.Add(field.Name, field.Value)
	}
	return w
}

// Header implements http.ResponseWriter.
func (w *Response) Header() http.Header { return w.header }

// WriteHeader implements http.ResponseWriter.
func (w *Response) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.status == 0 {
		w.status, w.sent = status, w.header.Clone()
	}
}

// Write implements http.ResponseWriter.
func (w *Response) Write(data []byte) (n int, err error) {
	w.WriteHeader(http.StatusOK)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room > 0 && len(w.body)+len(data) >= w.room {
		data, err = data[:w.room-1-len(w.body)], errors.New("the client has left")
	}
	w.body = append(w.body, data...)
	return len(data), err
}

// Flush implements http.Flusher.
func (w *Response) Flush() {
	w.WriteHeader(http.StatusOK)
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.flushes); n == 0 || w.flushes[n-1] != len(w.body) {
		w.flushes = append(w.flushes, len(w.body))
	}
}

// Transcript returns the response, with the headers that net/http would add or drop by itself.
func (w *Response) Transcript() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	status, header := w.status, w.sent.Clone()
	if status == 0 {
		status, header = http.StatusOK, w.header.Clone()
	}
	if _, isSet := header["Content-Type"]; !isSet && len(w.body) > 0 {
		header.Set("Content-Type", http.DetectContentType(w.body))
	}
	if header.Get("Content-Length") == strconv.Itoa(len(w.body)) || w.room > 0 {
		header.Del("Content-Length")
	}
	text := fmt.Sprintf("%d %v %q", status, header, w.body)
	if len(w.flushes) > 0 {
		text += fmt.Sprint(" flushed at ", w.flushes)
	}
	return text
}

// AddToHeaders adds a value to each header that a response has, as an inner handler does to Vary.
func AddToHeaders(w http.ResponseWriter) {
	names := make([]string, 0, len(w.Header()))
	for name := range w.Header() {
		names = append(names, name)
	}
	sort.Strings(names)
	for _, name := range names {
		w.Header()[name] = append(w.Header()[name], "added to "+name)
	}
}

// Respond answers a request as a caller's own handler would. A status of 0 is not set.
func Respond(w http.ResponseWriter, status int, header []Pair, chunks []string, flush bool) {
	for _, field := range header {
		w.Header().Add(field.Name, field.Value)
	}
	if status >= 200 && status < 600 {
		w.WriteHeader(status)
	}
	for _, chunk := range chunks {
		_, _ = w.Write([]byte(chunk)) // the Response shows what got through
		if flusher, ok := w.(http.Flusher); ok && flush {
			flusher.Flush()
		}
	}
}
