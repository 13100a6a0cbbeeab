package traffic

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// json masks the JSON that stands under a name. It returns the rest of text, from where that is not JSON, apart.
func (m masker) json(name string, text []byte) (masked, rest []byte) {
	hiddenNames := 0
	return rewriteJSON(text, func(v jsonValue) string {
		if v.isTop {
			v.name = name
		}
		switch {
		case v.isName && ordinary.Name(v.text):
			return v.text
		case v.isName:
			hiddenNames++ // or two members would become one
			return m.hide("the names in JSON", v.text) + strconv.Itoa(hiddenNames)
		case v.inCredential:
			return m.hide("credential", v.text)
		case !ordinary.Name(v.name):
			v.name = Mask
		}
		return m.value(v.name, v.text)
	})
}

// A jsonValue is a string, a number or the name of a member.
type jsonValue struct {
	text         string
	name         string // of the nearest member that holds it
	isName       bool
	isTop        bool // no member holds it
	inCredential bool // a member further out is named as one
}

// rewriteJSON replaces values in a series of JSON texts, and leaves all other bytes as they are.
// A number that changes becomes 0, so that it still is one. From a fault on, text is returned as rest.
func rewriteJSON(text []byte, rewrite func(jsonValue) string) (rewritten, rest []byte) {
	type level struct {
		jsonValue
		isObject bool
	}
	decoder, levels, copied := json.NewDecoder(bytes.NewReader(text)), []level{{jsonValue: jsonValue{isTop: true}}}, 0
	for decoder.UseNumber(); ; {
		from := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err == io.EOF && len(bytes.Trim(text[from:], " \t\r\n")) == 0 {
			return append(rewritten, text[copied:]...), nil
		} else if err != nil {
			return append(rewritten, text[copied:from]...), text[from:]
		}
		at := &levels[len(levels)-1]
		v := at.jsonValue
		at.isName = at.isObject && !at.isName // names and values take turns
		replacement := []byte("0")
		switch token := token.(type) {
		case json.Delim:
			if token == '}' || token == ']' {
				levels = levels[:len(levels)-1]
			} else {
				v.isName, v.inCredential = token == '{', v.inCredential || ordinary.IsCredential(v.name, "")
				levels = append(levels, level{v, token == '{'})
			}
			continue
		case json.Number:
			v.text = string(token)
		case string:
			if v.text, replacement = token, nil; v.isName {
				at.name, at.isTop = token, false
			}
		default:
			continue
		}
		if changed := rewrite(v); changed != v.text {
			if replacement == nil {
				replacement, _ = json.Marshal(changed) // a string always can be
			}
			to := int(decoder.InputOffset())
			start := to - len(bytes.TrimLeft(text[from:to], " \t\r\n:,"))
			rewritten, copied = append(append(rewritten, text[copied:start]...), replacement...), to
		}
	}
}
