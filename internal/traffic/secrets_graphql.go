package traffic

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

var (
	graphQLStart = regexp.MustCompile(`^(\s|#.*\n)*(\{|(query|mutation|subscription|fragment)\b[^{]*\{)`)
	// graphQLToken is a block string, a string, a comment, a number, a name, a variable, space or punctuation.
	graphQLToken = regexp.MustCompile(`^(?:"""(?s:\\"""|.)*?"""|"(?:\\.|[^"\\\n])*"|#.*|-?\d[\w.+-]*|\$?[A-Za-z_]\w*|[\s,]+|\.\.\.|[!&():=@\[\]{|}])`)
)

// graphQL masks the literals of a document by the names of their arguments, and drops comments.
// It reports false for text that has anything but GraphQL's tokens.
func (m masker) graphQL(text string) (string, bool) {
	type level struct {
		name        string // of the argument or the variable whose value is being read
		isArguments bool   // within parentheses, where values are
		credential  string // the name of one further out
	}
	var out strings.Builder
	levels, previous := []level{{}}, ""
	for text != "" {
		token := graphQLToken.FindString(text)
		if token == "" {
			return "", false
		}
		text = text[len(token):]
		at, kept := &levels[len(levels)-1], token
		name := strings.TrimPrefix(at.name, "$")
		if at.credential != "" {
			name = at.credential
		}
		switch first := token[0]; {
		case first == '#':
			continue
		case strings.Trim(token, " \t\r\n\f,") == "":
			out.WriteString(token)
			continue
		case first == ':':
			at.name = previous
		case first == '(' || first == '[' || first == '{':
			inner := level{name: at.name, isArguments: at.isArguments || first == '('}
			if at.isArguments && ordinary.IsCredential(name, "") {
				inner.credential = name
			}
			levels = append(levels, inner)
		case first == ')' || first == ']' || first == '}':
			if levels = levels[:len(levels)-1]; len(levels) == 0 {
				return "", false
			}
		case first == '"':
			kept = m.graphQLString(name, token)
		case first == '-' || '0' <= first && first <= '9':
			if m.value(name, token) != token {
				kept = "0"
			}
		case len(token) > 1 && token != "...": // a name
			isEnum := at.isArguments && previous == ":" && first != '$' && !strings.HasPrefix(at.name, "$") && token != "null" && token != "true" && token != "false"
			if !ordinary.Name(token) || isEnum && ordinary.IsCredential(name, token) {
				kept = token[:strings.IndexByte(token, '$')+1] + m.hide("the names in GraphQL", token)
			}
		}
		out.WriteString(kept)
		previous = kept
	}
	return out.String(), len(levels) == 1
}

func (m masker) graphQLString(name, token string) string {
	value := strings.Trim(token, `"`)
	_ = json.Unmarshal([]byte(token), &value) // a block string, or one with GraphQL's own escapes, is judged as it stands
	masked := m.value(name, value)
	if masked == value {
		return token
	}
	quoted, _ := json.Marshal(masked) // a string always can be
	return string(quoted)
}
