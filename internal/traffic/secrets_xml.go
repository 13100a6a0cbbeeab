package traffic

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// xml masks text by the name of its element, and attributes by their own. It drops comments.
// It reports false for what is not well-formed, or declares entities, which could hold anything.
func (m masker) xml(text string) (string, bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // only what is also UTF-8 gets through
	var out strings.Builder
	names := []string{wholeBody} // by which the text of each open element is judged
	for {
		from := decoder.InputOffset()
		token, err := decoder.RawToken()
		if err != nil {
			return out.String(), err == io.EOF && len(names) == 1
		}
		raw, name := text[from:decoder.InputOffset()], names[len(names)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if !ordinary.Name(token.Name.Local) || !ordinary.Name(token.Name.Space) {
				return "", false
			}
			names = append(names, xmlName(name, token))
			raw = m.xmlTag(names[len(names)-1], token, raw)
		case xml.EndElement:
			if names = names[:len(names)-1]; len(names) == 0 || !ordinary.Name(token.Name.Local) {
				return "", false
			}
		case xml.CharData:
			if value := strings.Trim(string(token), " \t\r\n\ufeff"); value != "" {
				if masked := m.value(name, value); masked != value {
					raw = escapeXML(masked)
				}
			}
		case xml.ProcInst:
			if token.Target != "xml" || from > int64(len("\ufeff")) {
				raw = ""
			}
		case xml.Comment:
			raw = ""
		case xml.Directive:
			return "", false
		}
		out.WriteString(raw)
	}
}

// xmlName returns the name to judge an element's text by. That of a credential
// holds for all below it, and may be an attribute's value: <field name="password">.
func xmlName(outer string, e xml.StartElement) string {
	if ordinary.IsCredential(outer, "") {
		return outer
	}
	for _, a := range e.Attr {
		if isLabel(a) && ordinary.IsCredential(a.Value, "") {
			return a.Value
		}
	}
	return e.Name.Local
}

func isLabel(a xml.Attr) bool {
	return slices.Contains([]string{"name", "key"}, strings.ToLower(a.Name.Local)) && ordinary.Name(a.Value)
}

// xmlTag returns a start tag as it was written, unless an attribute is masked.
func (m masker) xmlTag(name string, e xml.StartElement, raw string) string {
	tag, isMasked := "<"+qualified(e.Name), false
	for _, a := range e.Attr {
		value := a.Value
		switch {
		case !ordinary.Name(qualified(a.Name)):
			isMasked = true
			continue
		case a.Name.Space == "xmlns" || a.Name.Local == "xmlns": // a server knows the elements by it
			if strings.ContainsAny(value, "?@") {
				value = m.urlText(value)
			}
		case isLabel(a) && value == name:
		case ordinary.IsCredential(name, "") && !strings.EqualFold(a.Name.Local, "type"):
			value = m.hide(name, value)
		case a.Name.Local == "value":
			value = m.value(name, value)
		default:
			value = m.value(a.Name.Local, value)
		}
		tag, isMasked = tag+" "+qualified(a.Name)+`="`+escapeXML(value)+`"`, isMasked || value != a.Value
	}
	if !isMasked {
		return raw
	} else if strings.HasSuffix(raw, "/>") {
		return tag + "/>"
	}
	return tag + ">"
}

func qualified(name xml.Name) string { return strings.TrimPrefix(name.Space+":"+name.Local, ":") }

func escapeXML(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a builder does not fail
	return out.String()
}
