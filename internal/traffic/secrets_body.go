package traffic

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// wholeBody is the name of a body that has no parts. It must not be a name of plain data.
const wholeBody = "a body that is not understood"

// packedBody masks a body inside its Content-Encoding. It reports whether the result still has that encoding.
func (m masker) packedBody(h Header, body []byte) (_ []byte, isPacked bool) {
	kind, _ := h.Get("Content-Type")
	encoding, _ := h.Get("Content-Encoding")
	if encoding = strings.ToLower(encoding); encoding == "" || encoding == "identity" {
		return m.body(wholeBody, kind, body), true
	}
	plain, pack, err := unpack(encoding, body)
	if err != nil {
		return []byte(m.hide(wholeBody, string(body))), false
	}
	// It is packed anew even if nothing is masked, as gzip has room for a comment.
	return pack(m.body(wholeBody, kind, plain)), true
}

var formShape = regexp.MustCompile(`^[^\s=<]+=[^\r\n]*\s*$`)

// isForm also holds for a form that is sent without its type, as ab does, if it has no spaces.
func isForm(kind string, body []byte) bool {
	isUntyped := (kind == "" || kind == "text/plain") && !bytes.Contains(body, []byte(" "))
	return (kind == "application/x-www-form-urlencoded" || isUntyped) && formShape.Match(body)
}

// body masks a body, or the part of one that has that name. What it cannot take apart is judged as one value.
func (m masker) body(name, contentType string, body []byte) []byte {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	inner, ok := m.inner()
	switch text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); {
	case !ok || ordinary.IsCredential(name, string(body)) || len(text) == 0:
	case strings.HasPrefix(kind, "multipart/"):
		if masked, err := inner.multipart(parameters["boundary"], body); err == nil {
			return masked
		}
	case text[0] == '{' || text[0] == '[':
		// Of JSON that is cut short or damaged, the start is kept.
		masked, rest := inner.json(name, text)
		if len(rest) == 0 {
			at := bytes.Index(body, text)
			return slices.Concat(body[:at], masked, body[at+len(text):])
		} else if bytes.Contains(masked, []byte(`"`)) {
			return append(masked, m.hide(wholeBody, string(rest))...)
		}
	case isForm(kind, body):
		form := bytes.TrimRight(body, " \t\r\n\f")
		return append([]byte(inner.query(string(form))), body[len(form):]...)
	}
	if kind == "application/graphql" {
		name = "query"
	}
	return []byte(m.value(name, string(body)))
}

var urlShape = regexp.MustCompile(`^(\w+://|/[^\s?#]*\?)\S*$`)

// document masks a value that is a URL, JSON, XML or GraphQL, and reports whether it is.
func (m masker) document(name, value string) (string, bool) {
	switch text := strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); {
	case text == "":
		return value, true
	case urlShape.MatchString(text):
		return strings.Replace(value, text, m.urlText(text), 1), true
	case text[0] == '<':
		return m.xml(value)
	case text[0] == '{' || text[0] == '[':
		if masked, rest := m.json(name, []byte(value)); len(rest) == 0 {
			return string(masked), true
		}
	}
	if (name == "query" || name == "mutation") && graphQLStart.MatchString(value) {
		return m.graphQL(value)
	}
	return "", false
}

func (m masker) multipart(boundary string, body []byte) ([]byte, error) {
	var out bytes.Buffer
	reader, writer := multipart.NewReader(bytes.NewReader(body), boundary), multipart.NewWriter(&out)
	if err := writer.SetBoundary(boundary); err != nil {
		return nil, err
	}
	for {
		part, err := reader.NextRawPart()
		if err == io.EOF {
			err = writer.Close()
			return out.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		name := part.FormName()
		if !ordinary.Name(name) || part.FileName() != "" && !ordinary.IsCredential(name, string(content)) {
			name = "" // that of an upload says nothing of what is in it
		}
		content = m.body(cmp.Or(name, wholeBody), part.Header.Get("Content-Type"), content)
		for _, field := range slices.Sorted(maps.Keys(part.Header)) {
			for i, value := range part.Header[field] {
				part.Header[field][i] = m.field(Field{field, value})
			}
		}
		to, _ := writer.CreatePart(part.Header) // a buffer does not fail
		_, _ = to.Write(content)
	}
}
