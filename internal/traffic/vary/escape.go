package vary

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/traffic"
)

func asItIs(text string) string { return text }

func always(escape func(string) string) func(string) func(string) string {
	return func(string) func(string) string { return escape }
}

// In a path, the braces have been escaped by now.
var placeholderInURL = regexp.MustCompile(`(?:\{\{|%7B%7B)((?:%20)*[A-Za-z].*?)(?:\}\}|%7D%7D)`)

func (p *parser) inURL(written string, escape func(string) string) text {
	name := func(escaped string) string {
		plain, _ := url.PathUnescape(escaped)
		return cmp.Or(plain, escaped)
	}
	return p.split(written, placeholderInURL, name, always(escape))
}

// escapePath keeps a value within its segment.
func escapePath(value string) string {
	if value == "." || value == ".." {
		return strings.Repeat("%2E", len(value))
	}
	return url.PathEscape(value)
}

// inHeader refuses a table with a value that cannot stand there, as a header has no escapes. A cookie has them by custom.
func (p *parser) inHeader(f traffic.Field) text {
	if strings.EqualFold(f.Name, "Cookie") {
		return p.split(f.Value, placeholder, asItIs, always(func(value string) string { return notInCookie.ReplaceAllStringFunc(value, url.PathEscape) }))
	}
	if encoded, isBasic := strings.CutPrefix(f.Value, "Basic "); isBasic {
		plain, _ := base64.StdEncoding.DecodeString(encoded) // or it has the placeholders itself
		if login := p.split(string(plain), placeholder, asItIs, always(asItIs)); login != nil {
			return text{{value: func(s *state) string { return string(login.fill(s)) }, escape: traffic.Basic}}
		}
	}
	t := p.split(f.Value, placeholder, asItIs, always(asItIs))
	for _, match := range placeholder.FindAllStringSubmatch(f.Value, -1) {
		kind, name, _ := strings.Cut(match[1], ":")
		column, err := p.table.column(strings.TrimSpace(name))
		if err != nil || !strings.EqualFold(strings.TrimSpace(kind), "csv") {
			continue
		}
		for row := int64(0); row < p.table.rows() && p.err == nil; row++ {
			if _, err := traffic.NewField(f.Name, p.table.cell(row, column)); err != nil {
				p.err = fmt.Errorf("%s, row %d after the names: %w", p.table.path, row+1, err)
			}
		}
	}
	return t
}

var notInCookie = regexp.MustCompile(`[^!#-+\--:<-\[\]-~]+`)

var startOfJSON = regexp.MustCompile(`^(\{\s*["\d]|\[\s*["{\[\d])`)

// inBody goes by the content type or, if that is no help, by how the body starts.
func (p *parser) inBody(r traffic.Request) text {
	contentType, _ := r.Header.Get("Content-Type")
	contentType, start := strings.ToLower(contentType), bytes.TrimLeft(placeholder.ReplaceAll(r.Body, []byte("0")), " \t\r\n\ufeff")
	isUnsaid := contentType == "" || strings.HasPrefix(contentType, "text/plain")
	escapeAfter := always(asItIs)
	switch {
	case r.IsGRPC() || strings.Contains(contentType, "json") || isUnsaid && startOfJSON.Match(start):
		escapeAfter = inJSON()
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		escapeAfter = always(url.QueryEscape)
	case strings.Contains(contentType, "xml") || strings.Contains(contentType, "html"):
		escapeAfter = always(escapeXML)
	}
	return p.split(string(r.Body), placeholder, asItIs, escapeAfter)
}

// inJSON follows the quotes of the literal parts, which it must be given in order.
func inJSON() func(literal string) func(string) string {
	isInString, isEscaped := false, false
	return func(literal string) func(string) string {
		for _, c := range []byte(literal) {
			isInString, isEscaped = isInString != (c == '"' && !isEscaped), c == '\\' && !isEscaped
		}
		if isInString {
			return func(value string) string {
				quoted := quoteJSON(value)
				return quoted[1 : len(quoted)-1]
			}
		}
		return jsonValue
	}
}

func quoteJSON(value string) string {
	quoted, _ := json.Marshal(value) // a string always can be
	return string(quoted)
}

// jsonValue writes a number or a truth value as such, an empty cell as null, and anything else as a string.
func jsonValue(value string) string {
	switch lower := strings.ToLower(value); {
	case value == "":
		return "null"
	case lower == "true" || lower == "false": // spreadsheets write them in capitals
		return lower
	case strings.IndexAny(value, "-0123456789") == 0 && json.Valid([]byte(value)):
		return value
	}
	return quoteJSON(value)
}

func escapeXML(value string) string {
	var escaped strings.Builder
	xml.EscapeText(&escaped, []byte(value))
	return escaped.String()
}
