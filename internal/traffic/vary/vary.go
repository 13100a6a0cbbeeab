// Package vary fills in the placeholders of requests: counters, random values and the columns of a table.
// The nth request depends only on n and the seed, so two versions of a service can be sent the same ones.
package vary

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic"
)

// Requests is an endless series that goes through some templates in rounds. The
// requests of one round have the same counter and the same row, so that one can create what the next reads.
type Requests struct {
	templates []template
	table     *Table
	seed      uint64
}

type template struct {
	traffic.Request
	path, query, body text
	header            []text
}

const mostTemplates = 10_000

// New finds the placeholders in some requests. table may be nil.
func New(requests traffic.List, table *Table, seed uint64) (*Requests, error) {
	if requests.Len() > mostTemplates {
		return nil, fmt.Errorf("there are %d targets, and at most %d can vary", requests.Len(), mostTemplates)
	}
	r, p := &Requests{table: table, seed: seed}, parser{table: table}
	for request := range requests.All() {
		t := template{Request: request}
		t.path, t.query = p.inURL(request.URL.EscapedPath(), escapePath), p.inURL(request.URL.RawQuery, url.QueryEscape)
		t.body = p.inBody(request)
		for _, f := range request.Header {
			t.header = append(t.header, p.inHeader(f))
		}
		r.templates = append(r.templates, t)
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case p.found == 0:
		return nil, errors.New("the requests have nothing to fill in\nwrite a placeholder such as {{counter}} or {{csv:COLUMN}} in a URL, a header or a body")
	}
	return r, nil
}

// FromTable returns after how many requests each row of the table has been used, or 0 if there is none.
func (r *Requests) FromTable() int64 {
	if r.table == nil {
		return 0
	}
	return r.table.rows() * int64(len(r.templates))
}

// Template returns the nth request as it was written.
func (r *Requests) Template(n int64) traffic.Request {
	return r.templates[n%int64(len(r.templates))].Request
}

// At returns the nth request, counting from 0.
func (r *Requests) At(n int64) traffic.Request {
	t := &r.templates[n%int64(len(r.templates))]
	s := &state{round: n / int64(len(r.templates)), random: rand.New(rand.NewPCG(r.seed, mix(uint64(n))))}
	request := t.Request
	if t.path != nil || t.query != nil {
		request.URL = new(*t.URL)
	}
	if t.path != nil {
		request.URL.RawPath = string(t.path.fill(s))
		request.URL.Path, _ = url.PathUnescape(request.URL.RawPath) // all of it has been escaped
	}
	if t.query != nil {
		request.URL.RawQuery = string(t.query.fill(s))
	}
	request.Header = slices.Clone(t.Header)
	for i, value := range t.header {
		if value != nil {
			request.Header[i].Value = string(value.fill(s))
		}
	}
	if t.body != nil {
		request.Body, request.BodyFile, request.Header = t.body.fill(s), "", request.Header.Without("Content-Length")
	}
	return request
}

// mix spreads consecutive numbers, which would give a PCG related streams.
func mix(n uint64) uint64 {
	n = (n + 1) * 0x9e3779b97f4a7c15
	return n ^ n>>32
}

var braces = strings.NewReplacer("%7B%7B", "{{", "%7D%7D", "}}")

// Unescape shows the placeholders in a URL as they were written.
func Unescape(url string) string { return braces.Replace(url) }
