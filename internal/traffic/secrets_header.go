package traffic

import (
	"mime"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// standardField matches the headers whose meaning is fixed, and is no secret.
var standardField = regexp.MustCompile(`(?i)^(accept(-(charset|encoding|language))?|access-control-request-(headers|method)|cache-control|connection|` +
	`content-(encoding|language|length|range|transfer-encoding)|date|dnt|expect|forwarded|host|if-(match|modified-since|none-match|range|unmodified-since)|` +
	`pragma|prefer|priority|range|sec-(ch|fetch)-[a-z-]+|te|traceparent|transfer-encoding|upgrade-insecure-requests|user-agent|via|` +
	`x-(forwarded-(for|host|port|proto)|real-ip|requested-with))$`)

// RedactField returns the value of a header as a report may show it.
func RedactField(f Field) string { return forReports.field(f) }

func (m masker) header(h Header) Header {
	h = slices.Clone(h)
	for i, f := range h {
		h[i].Value = m.field(f)
	}
	return h
}

func (m masker) field(f Field) string {
	switch {
	case standardField.MatchString(f.Name):
		return m.longParameters(f.Value)
	case strings.EqualFold(f.Name, "Content-Type") || strings.EqualFold(f.Name, "Content-Disposition"):
		return m.mediaType(f)
	case strings.EqualFold(f.Name, "SOAPAction"): // a URI in quotes, which names the operation
		return quotedText.ReplaceAllStringFunc(f.Value, func(uri string) string { return m.value("action", uri) })
	}
	return m.value(f.Name, f.Value)
}

var longParameter = regexp.MustCompile(`[\w.-]+="?[\w+-]{12,}`)

// longParameters masks what looks like a key among the parameters of a standard header.
func (m masker) longParameters(text string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	return longParameter.ReplaceAllStringFunc(text, func(parameter string) string {
		name, value, _ := strings.Cut(parameter, "=")
		value = strings.TrimPrefix(value, `"`)
		if isRange := name == "bytes"; isRange || !ordinary.IsCredential(name, value) && m.use.Value("option", value) {
			return parameter
		}
		return strings.TrimSuffix(parameter, value) + m.hide(name, value)
	})
}

var quotedText = regexp.MustCompile(`[^"]+`)

// mediaType masks the parameters of a value such as `form-data; name="a"; filename="b"`.
func (m masker) mediaType(f Field) string {
	kind, parameters, err := mime.ParseMediaType(f.Value)
	if err != nil {
		return m.value(f.Name, f.Value)
	}
	isMasked := false
	for name, value := range parameters {
		if name != "boundary" && (name != "name" || !ordinary.Name(value)) {
			parameters[name] = m.value(name, value)
			isMasked = isMasked || parameters[name] != value
		}
	}
	if isMasked {
		return mime.FormatMediaType(kind, parameters)
	}
	return f.Value
}
