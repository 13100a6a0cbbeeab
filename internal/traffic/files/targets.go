package files

import (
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

	"github.com/hotline/hotline/internal/traffic"
)

// parseTargets reads either of vegeta's formats. Body files are also looked for in dir.
func parseTargets(text []byte, format Format, dir string) ([]traffic.Request, error) {
	p := targetParser{dir: dir, bodies: map[string]bodyFile{}}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		// Files that were joined have a byte order mark in the middle.
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if format == FormatAny {
			if format = FormatHTTP; line[0] == '{' || line[0] == '[' {
				format = FormatJSON
			}
		}
		parse := p.httpLine
		if format == FormatJSON {
			parse = p.jsonLine
		}
		if err := parse(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return p.requests, nil
}

type targetParser struct {
	dir      string
	bodies   map[string]bodyFile // by the path as written, so that targets share one copy
	requests []traffic.Request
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
	case hasColon && len(p.requests) > 0 && !looksLikeURL(name, value), strings.HasPrefix(rest, ":"):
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
	if r.URL, err = traffic.ParseURL(target); err != nil {
		return err
	}
	p.requests = append(p.requests, r)
	return nil
}

func (p *targetParser) headerLine(line string) error {
	if len(p.requests) == 0 {
		return errors.New("a header comes before any target; put it below its METHOD URL line")
	}
	field, err := traffic.ParseField(line)
	last := &p.requests[len(p.requests)-1]
	last.Header = append(last.Header, field)
	return err
}

func (p *targetParser) bodyLine(path string) error {
	if len(p.requests) == 0 {
		return errors.New("a body comes before any target; put it below its METHOD URL line")
	}
	last := &p.requests[len(p.requests)-1]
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
	last := &p.requests[len(p.requests)-1]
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
	return nil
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
func JSONTargets(requests []traffic.Request) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	for _, r := range requests {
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
