package files

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/traffic"
)

// A targetParser reads either of vegeta's formats.
type targetParser struct {
	format Format
	dir    string // in which body files are also looked for
	yield  func(traffic.Request) bool
	count  int
	isLazy bool // an empty line ends a target, as the next may be long in coming

	// last may still get a header or a body. It has no URL if there is none.
	last traffic.Request
	// bodies are by the path as written, so that targets share one copy.
	bodies                   map[string]bodyFile
	bodiesSize, bodiesToKeep int
}

var errStopped = errors.New("no more targets are wanted")

// A lineError is the fault of one line.
type lineError struct {
	number int
	err    error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.number, e.err) }
func (e lineError) Unwrap() error { return e.err }

func (p *targetParser) parse(text io.Reader) error {
	lines := textfile.Lines(text, MaxFile)
	for number := 1; lines.Scan(); number++ {
		// Files that were joined have a byte order mark in the middle.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 && p.isLazy {
			if err := p.flush(); err != nil {
				return err
			}
		}
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if p.format == FormatAny {
			if p.format = FormatHTTP; line[0] == '{' || line[0] == '[' {
				p.format = FormatJSON
			}
		}
		parse := p.httpLine
		if p.format == FormatJSON {
			parse = p.jsonLine
		}
		if err := parse(line); err != nil {
			return cmp.Or(lines.Err(), error(lineError{number, err})) // a failed read leaves half a line
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than the limit of %d MB", MaxFile>>20)
	} else if lines.Err() != nil {
		return lines.Err()
	}
	return p.flush()
}

// flush hands on the last target.
func (p *targetParser) flush() error {
	if p.last.URL == nil {
		return nil
	}
	whole := p.last
	if p.last, p.count = (traffic.Request{}), p.count+1; !p.yield(whole) {
		return errStopped
	}
	return nil
}

type bodyFile struct {
	path    string
	content []byte
}

func (p *targetParser) httpLine(content []byte) error {
	line := string(content)
	if target, _, ok := strings.Cut(line, " #"); ok && targetLine.MatchString(target) {
		line = strings.TrimSpace(target)
	}
	word, rest := line, ""
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		word, rest = line[:i], strings.TrimSpace(line[i:])
	}
	name, value, hasColon := strings.Cut(word, ":")
	switch {
	case line[0] == '{':
		return errors.New("this is JSON; put a body in a file and name it as @FILE, or write every target in the json format")
	case (hasColon || strings.Contains(rest, " ")) && joinedLine.MatchString(line):
		return errors.New("a target starts in the middle of the line, as when files are joined; put a line break before it")
	case line[0] == '@':
		return p.bodyLine(strings.TrimSpace(line[1:]))
	case strings.HasPrefix(value, "//") && traffic.IsToken(name):
		return p.add("", line)
	case hasColon && slices.Contains(methods, strings.ToUpper(name)):
		return fmt.Errorf("%s is followed by a colon; write METHOD URL, as in GET http://localhost:8080/", name)
	case hasColon && p.last.URL != nil && !looksLikeURL(name, value), strings.HasPrefix(rest, ":"):
		return p.headerLine(line)
	case hasColon && rest != "":
		return errors.New("a header comes before any target; put it below its METHOD URL line")
	case rest == "" && traffic.IsToken(word) && !strings.Contains(word, "."):
		return fmt.Errorf("%q has no URL; write METHOD URL, as in GET http://localhost:8080/", traffic.Excerpt(word))
	case rest == "":
		return p.add("", line)
	}
	for _, version := range []string{" HTTP/1.1", " HTTP/1.0"} {
		rest = strings.TrimSuffix(rest, version)
	}
	if !strings.Contains(rest, "://") && !strings.HasPrefix(rest, "/") && !slices.Contains(methods, strings.ToUpper(word)) {
		// It may be a header that lacks its colon, so the value is not repeated.
		return fmt.Errorf("%q is followed by neither a URL nor a colon; write METHOD http://HOST/PATH, or Name: value", traffic.Excerpt(word))
	}
	return p.add(word, rest)
}

var (
	methods    = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	targetLine = regexp.MustCompile(`^(\w+\s+)?\w+://\S+\s*$`)
	joinedLine = regexp.MustCompile(`:.*\S(` + strings.Join(methods, "|") + `) https?://\S+$`)
)

// looksLikeURL tells "localhost:8080" and "http:/host", which are URLs gone wrong, from headers.
func looksLikeURL(name, value string) bool {
	port, _, hasPath := strings.Cut(value, "/")
	isHost := hasPath || strings.Contains(name, ".") || strings.EqualFold(name, "localhost")
	return isHost && port != "" && strings.Trim(port, "0123456789") == "" || strings.EqualFold(name, "http") || strings.EqualFold(name, "https")
}

func (p *targetParser) add(method, target string) (err error) {
	var r traffic.Request
	if method != "" {
		if r.Method, err = traffic.ParseMethod(method); err != nil {
			return err
		}
	}
	if r.URL, err = traffic.ParseTarget(target); err != nil {
		return err
	}
	err = p.flush()
	p.last = r
	return err
}

func (p *targetParser) headerLine(line string) error {
	if p.last.URL == nil {
		return errors.New("a header comes before any target; put it below its METHOD URL line")
	}
	field, err := traffic.ParseField(line)
	last := &p.last
	last.Header = append(last.Header, field)
	return err
}

func (p *targetParser) bodyLine(path string) error {
	if p.last.URL == nil {
		return errors.New("a body comes before any target; put it below its METHOD URL line")
	}
	last := &p.last
	switch {
	case last.Body != nil:
		return errors.New("the target above has a body already; repeat its METHOD URL line for another")
	case path == "" || path == "-":
		return errors.New("@ needs the path of a file, as in @body.json")
	}
	body, known := p.bodies[path]
	if !known {
		var err error
		body.path = path
		if body.content, err = ReadBody(path); errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
			body.path = filepath.Join(p.dir, path)
			body.content, err = ReadBody(body.path)
		}
		if err != nil {
			return fmt.Errorf("cannot read the body: %w; name a file from the current directory or from that of the targets", err)
		}
		if p.bodiesSize += len(body.content); p.bodies == nil || p.bodiesSize > p.bodiesToKeep {
			p.bodies, p.bodiesSize = make(map[string]bodyFile), len(body.content)
		}
		p.bodies[path] = body
	}
	last.Body, last.BodyFile = body.content, body.path
	return nil
}

const jsonExample = `write one object a line, such as {"method": "GET", "url": "http://localhost:8080/"}`

func (p *targetParser) jsonLine(line []byte) error {
	var target struct {
		Method string
		URL    string
		Body   []byte
		Header map[string]headerValues
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&target); err != nil || decoder.InputOffset() < int64(len(line)) {
		if err = cmp.Or(err, io.ErrUnexpectedEOF); strings.Contains(err.Error(), "unknown field") {
			return fmt.Errorf(`%s would not be sent; the fields are "method", "url", "header" and "body"`, traffic.Excerpt(strings.TrimPrefix(err.Error(), "json: unknown field ")))
		}
		if errors.As(err, new(base64.CorruptInputError)) {
			return errors.New(`"body" is not base64; encode it, as jq's @base64 does`)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return fmt.Errorf(`%q cannot be a JSON %s; "method", "url" and "body" are strings, and "header" maps names to lists of strings`, strings.ToLower(mismatch.Field), mismatch.Value)
		}
		return errors.New("this is not a whole JSON object; " + jsonExample)
	}
	if target.URL == "" {
		return errors.New(`"url" is missing; ` + jsonExample)
	}
	if err := p.add(target.Method, target.URL); err != nil {
		return err
	}
	last := &p.last
	last.Body = target.Body
	for _, name := range slices.Sorted(maps.Keys(target.Header)) {
		for _, value := range target.Header[name] {
			field, err := traffic.NewField(name, value)
			if err != nil {
				return err
			}
			last.Header = append(last.Header, field)
		}
	}
	return p.flush()
}

// headerValues is a list of strings, or one string.
type headerValues []string

func (v *headerValues) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*v = headerValues{""}
		return json.Unmarshal(text, &(*v)[0])
	}
	return json.Unmarshal(text, (*[]string)(v))
}

// JSONTargets returns requests as a file of targets in JSON.
// It stops once it is past limit bytes.
func JSONTargets(requests traffic.List, limit int) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	for r := range requests.All() {
		if out.Len() > limit {
			break
		}
		header := make(map[string][]string)
		for _, f := range r.Header {
			if header[f.Name] = append(header[f.Name], f.Value); !utf8.ValidString(f.Value) {
				return nil, fmt.Errorf("the header %s is not UTF-8, which a file of targets cannot hold", f.Name)
			}
		}
		_ = encoder.Encode(struct { // which cannot fail
			Method string              `json:"method"`
			URL    string              `json:"url"`
			Header map[string][]string `json:"header,omitempty"`
			Body   []byte              `json:"body,omitempty"`
		}{r.Method, r.URL.String(), header, r.Body})
	}
	return out.Bytes(), nil
}
