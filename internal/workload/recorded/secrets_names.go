package recorded

// This file finds the names that values stand under: in the program's own data, and within text.

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// isCredential is ordinary.IsCredential, also for the name of a list of credentials.
func isCredential(name, text string) bool {
	if lower := strings.ToLower(name); strings.HasSuffix(lower, "tokens") || strings.HasSuffix(lower, "apikeys") {
		name = name[:len(name)-1]
	}
	return text != "" && ordinary.IsCredential(name, text)
}

// parserTokens tells a parser's tokens from credentials, which go by the same names. It holds the tiny
// texts under each such name: operators, and words such as "if". Credentials are never like that.
type parserTokens map[string]map[string]bool

func (p parserTokens) note(name, text string) {
	const tiny = 3
	if text == "" || len(text) > tiny || !isCredential(name, text) || isCredential(strings.ReplaceAll(strings.ToLower(name), "token", ""), text) {
		return
	}
	if p[name] == nil {
		p[name] = map[string]bool{}
	}
	p[name][text] = true
}

// has reports whether a name is a parser's, and the text is short or a plain word.
func (p parserTokens) has(name, text string) bool {
	const leastTiny, longest = 3, 7
	return len(p[name]) >= leastTiny && (len(text) <= longest || plainWord.MatchString(text))
}

var plainWord = regexp.MustCompile(`^([A-Z]?[a-z]{1,11}|[A-Z]{1,12})$`)

// namesCredential reports whether all that lies within a value of this name is a secret.
func namesCredential(name string) bool {
	return isCredential(name, "a secret") && !strings.Contains(strings.ToLower(name), "tokeniz")
}

// isSecretNumber holds for a PIN, and not for a limit or a count of tokens.
func isSecretNumber(name string, v *value.Value) bool {
	const shortest = 100
	isInteger := v.Of >= reflect.Int && v.Of <= reflect.Uint64
	return isInteger && int64(v.Bits) >= shortest && secretNumber.MatchString(name)
}

var secretNumber = regexp.MustCompile(`(?i)(pin|otp|cv[vc]2?|ssn|passcode|password|secret|card_?n(o|um|umber))$`)

// eachNamed calls visit for each text, list of runes and number, perhaps more than once. The name is that of the nearest field, key or parameter,
// unless one further out is a credential's.
func (r *Recording) eachNamed(visit func(name string, isOwnName bool, v *value.Value)) {
	type naming struct {
		name  string
		depth int // how many names lie between a credential's and the value
	}
	type task struct {
		naming
		v *value.Value
	}
	var tasks []task
	seen := make(map[task]bool)
	below := func(outer naming, name string) naming {
		const deepest = 2 // or a field called "auth" would take in all that its object leads to
		if outer.depth < deepest && namesCredential(outer.name) && !namesCredential(name) {
			return naming{outer.name, outer.depth + 1}
		}
		return naming{name, 0}
	}
	var walk func(n naming, v *value.Value)
	walk = func(n naming, v *value.Value) {
		switch v.Kind {
		case value.Text, value.Number:
			visit(n.name, n.depth == 0, v)
			return
		case value.List:
			if namesCredential(n.name) && isRunes(v) {
				visit(n.name, n.depth == 0, v)
				return
			}
		case value.Ref:
			if t := (task{n, &r.Objects[v.Step]}); !seen[t] {
				seen[t], tasks = true, append(tasks, t)
			}
			return
		case value.Call:
			if !slices.Contains([]string{capture.MakeAtomic, capture.MakeContext, capture.MakeSyncMap, capture.MakeError}, v.Text) {
				return // its text is a name or has a syntax, and must stay as it is
			}
		}
		isPairs := v.Of == reflect.Map || v.Text == capture.MakeContext
		for i := range v.Items {
			item, inner := &v.Items[i], n
			if v.Kind == value.Struct {
				inner = below(n, item.Field)
			}
			// As in a map, in {Name: "Authorization", Value: x}, and in {"--password", x}.
			if i > 0 && (!isPairs || i%2 == 1) && (v.Kind != value.Struct || pairName.MatchString(v.Items[i-1].Field)) {
				if key := r.textOf(&v.Items[i-1]); key != "" && (isPairs || namesCredential(key) && (v.Kind == value.Struct || key[0] == '-' || len(v.Items) == 2)) {
					inner = below(n, key)
				}
			}
			// The name in such a pair is no secret.
			if v.Kind == value.Struct && pairName.MatchString(item.Field) && namesCredential(r.textOf(item)) {
				inner = naming{}
			}
			walk(inner, item)
		}
	}
	for _, call := range r.Calls {
		for i := range call.Args {
			walk(naming{name: r.Params[i]}, &call.Args[i])
		}
	}
	for i, v := range r.Variables {
		walk(naming{name: LastName(v.Field)}, &r.Variables[i])
	}
	for ; len(tasks) > 0; tasks = tasks[1:] {
		walk(tasks[0].naming, tasks[0].v)
	}
}

func isRunes(v *value.Value) bool {
	return len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item value.Value) bool {
		return item.Kind != value.Number || item.Of != reflect.Int32 || item.Bits < ' ' || item.Bits > unicode.MaxRune
	})
}

var pairName = regexp.MustCompile(`^(?i:k|key|name|header|field)$`)

// textOf returns what could be a name.
func (r *Recording) textOf(v *value.Value) string {
	if v.Kind == value.Ref {
		v = &r.Objects[v.Step]
	}
	if v.Kind != value.Text || !nameShape.MatchString(v.Text) {
		return ""
	}
	return v.Text
}

var nameShape = regexp.MustCompile(`^[A-Za-z_-][A-Za-z_.-]{0,40}$`)

// A span is where some text has a secret.
type span struct {
	name       string
	start, end int
}

var (
	// nameEnd follows a name in a query, a header, JSON, YAML, XML, a form in parts, or a command line.
	nameEnd = regexp.MustCompile(`^(?:\\?["'])?(?:[ \t]*[:=][ \t]*\[?\s*|>|\r?\n\r?\n)`)
	quoted  = regexp.MustCompile(`^(?:\\"(.*?)\\"|"((?:[^"\\]|\\.)*)"|'([^'\n]*)')`)
	bare    = regexp.MustCompile(`^((?i:bearer|basic|token) +)?[^\s"'&,;<>(){}\[\]\\]+`)
	// shapes give a secret away without a name. The first group of each is the part to replace.
	shapes = []struct {
		name, mark string
		*regexp.Regexp
	}{
		{"Bearer", "earer ", regexp.MustCompile(`[Bb]earer +([\w.~+/-]*\d[\w.~+/-]{5,}=*)`)},
		{"a URL's password", "@", regexp.MustCompile(`\w(?:://[^\s/:@]*|\b):([^\s/:@"']+)@(?:tcp\(|[\w.-]+[:/]|[\w-]+\.\w)`)},
		{"a JWT", "eyJ", regexp.MustCompile(`\beyJ[\w-]{8,}\.([\w-]{8,}\.[\w-]*)`)},
		{"a private key", "PRIVATE KEY", regexp.MustCompile(`PRIVATE KEY-----([^-]+)`)},
		{"an API key", "", regexp.MustCompile(`^(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k[_-](?:live_|test_)?|AKIA|AIza)([\w-]{16,})`)},
	}
)

func isNameByte(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' }

// spansIn looks at each word of some text, as a pattern for all of it would take too long.
func spansIn(text string) (spans []span) {
	const shortestName, longestName, shortestKey = 2, 64, 20
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && isNameByte(text[end]); {
			end++
		}
		word := text[start:end]
		if len(word) >= shortestKey {
			if at := shapes[len(shapes)-1].FindStringSubmatchIndex(word); at != nil {
				spans = append(spans, span{shapes[len(shapes)-1].name, start + at[2], start + at[3]})
			}
		}
		if len(word) < shortestName || len(word) > longestName || end == len(text) || !strings.ContainsRune(`\"':=> `, rune(text[end])) || !mayBeCredential(word) {
			continue
		}
		if at, ok := valueAfter(word, text, end); ok && (start == 0 || text[start-1] != '/' || text[end] != '>') && isCredential(word, text[at.start:at.end]) {
			spans = append(spans, at)
		}
	}
	for _, shape := range shapes[:len(shapes)-1] {
		if strings.Contains(text, shape.mark) {
			for _, at := range shape.FindAllStringSubmatchIndex(text, -1) {
				spans = append(spans, span{shape.name, at[2], at[3]})
			}
		}
	}
	return spans
}

// mayBeCredential is quick for the many words that are none.
func mayBeCredential(word string) bool {
	word = strings.ToLower(word)
	return slices.ContainsFunc(credentialParts, func(part string) bool { return strings.Contains(word, part) })
}

var credentialParts = strings.Fields("auth token secret sig pass pw credential cookie jwt session key card pin otp cv ssn code")

// valueAfter returns the value of a name that ends at an offset.
func valueAfter(name, text string, offset int) (span, bool) {
	const longest = 8 << 10
	rest := text[offset:min(len(text), offset+longest)]
	gap := nameEnd.FindString(rest)
	if gap == "" && strings.HasPrefix(name, "-") && rest[0] == ' ' {
		gap = " "
	}
	offset, rest = offset+len(gap), rest[len(gap):]
	if at := quoted.FindStringSubmatchIndex(rest); at != nil {
		group := 2 + slices.IndexFunc(at[2:], func(i int) bool { return i >= 0 })
		return span{name, offset + at[group], offset + at[group+1]}, gap != ""
	}
	found := bare.FindString(rest)
	if strings.Contains(strings.ToLower(name), "cookie") && strings.HasPrefix(gap, ":") {
		found = rest[:strings.IndexAny(rest+"\n", "\r\n\"")]
	}
	isLiteral := slices.Contains([]string{"true", "false", "null", "nil", "="}, found)
	const longestLead = 80
	start := offset - len(gap) - len(name)
	before := text[max(0, start-longestLead):start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if !isLiteral && namesCredential(name) && startOfSetting.MatchString(before) && strings.ContainsAny(gap, ":=") {
		found = max(found, settingValue(rest, len(before))) // the longer, as both start the rest
	}
	return span{name, offset, offset + len(found)}, gap != "" && !isLiteral
}

var (
	startOfSetting = regexp.MustCompile(`^[ \t]*(export |- )?([\w-]+\.)*$`)
	nextSetting    = regexp.MustCompile(`[&;] ?[\w.-]+=| #`)
	blockStart     = regexp.MustCompile(`^[|>][+-]?\s*$`)
)

// settingValue returns the value of a name that starts a line, as in a file of settings: the rest of the line, or a block of YAML.
func settingValue(rest string, indent int) string {
	line, below, _ := strings.Cut(rest, "\n")
	if next := nextSetting.FindStringIndex(line); next != nil {
		return line[:next[0]]
	} else if !blockStart.MatchString(line) {
		return strings.TrimRight(line, " \r,")
	}
	end := len(line)
	for line := range strings.Lines(below) {
		if strings.TrimSpace(line) != "" && len(line)-len(strings.TrimLeft(line, " ")) <= indent {
			break
		}
		end += len(line)
	}
	return strings.TrimRight(rest[:min(end+1, len(rest))], " \r\n")
}

var link = regexp.MustCompile(`(?:https?://|(?:^|[\s"'])/)[^\s"'<>\\]{12,}`)

// linksIn returns the URLs in some text, and the paths that may be those of requests.
func linksIn(text string) (links []string) {
	if strings.Contains(text, "/") {
		for _, found := range link.FindAllString(text, -1) {
			links = append(links, strings.TrimLeft(found, " \t\r\n\f\"'"))
		}
	}
	return links
}
