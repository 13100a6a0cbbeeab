package recorded

// This file replaces the credentials in recorded values.

import (
	"encoding/base64"
	"index/suffixarray"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// A Scrubber gives each secret a stand-in of the same length and shape. That is the same wherever the secret appears,
// so a token still matches its copy in a table.
type Scrubber struct {
	scrambler
	names  map[string]string // of the secrets so far
	spans  map[string][]span // of each text that it has looked through
	tokens parserTokens
}

// NewScrubber returns one whose stand-ins no one can trace back.
func NewScrubber() *Scrubber {
	return &Scrubber{newScrambler(), map[string]string{}, map[string][]span{}, parserTokens{}}
}

// Learn notes a value from outside the calls, such as that of an environment variable, if its name is a credential's.
func (s *Scrubber) Learn(name, text string) {
	if ordinary.IsCredential(name, text) && !strings.HasPrefix(text, "/") { // PWD and SSH_AUTH_SOCK hold paths
		s.add(name, text)
	}
	s.addSpans(text)
}

// LearnRequests notes the secrets in the URLs and headers of a load.
func (s *Scrubber) LearnRequests(requests iter.Seq[traffic.Request]) {
	for request := range requests {
		s.addFromURL(request.URL.String())
		for _, field := range request.Header {
			traffic.FindInField(field, s.addUnusual)
		}
	}
}

// Find notes the secrets in a recording. What one function is given under a telling name, another may get under none.
func (s *Scrubber) Find(r *Recording) {
	r.eachNamed(func(name string, _ bool, v *value.Value) {
		if v.Kind == value.Text {
			s.tokens.note(name, v.Text)
		}
	})
	r.eachNamed(func(name string, _ bool, v *value.Value) {
		switch {
		case v.Kind != value.Text:
			return
		case s.isSecret(name, v.Text):
			s.add(name, v.Text)
		case name == "RawQuery":
			s.addFromURL("/?" + v.Text)
		case headerName.MatchString(name):
			traffic.FindInField(traffic.Field{Name: name, Value: v.Text}, s.addUnusual)
		}
		s.addSpans(v.Text)
	})
}

func (s *Scrubber) isSecret(name, text string) bool {
	return isCredential(name, text) && !s.tokens.has(name, text)
}

var headerName = regexp.MustCompile(`^[A-Z][a-z]*(-[A-Z][a-z]*)+$`)

func (s *Scrubber) addSpans(text string) {
	if _, isKnown := s.spans[text]; isKnown {
		return
	}
	s.spans[text] = spansIn(text)
	for _, at := range s.spans[text] {
		s.add(at.name, text[at.start:at.end])
	}
	for _, link := range linksIn(text) {
		s.addFromURL(link)
	}
}

func (s *Scrubber) addFromURL(link string) { traffic.FindInURL(link, s.addUnusual) }

// addUnusual takes a part of a request that is not known to be ordinary. Short ones and words make a workload what it is, so they stay.
func (s *Scrubber) addUnusual(name, text string) {
	const shortest = 12
	if ordinary.IsCredential(name, text) || len(text) >= shortest && !strings.Contains(text, " ") && !ordinary.Replay.Value("name", text) {
		s.add(name, text)
	}
}

var scheme = regexp.MustCompile(`^(?i:bearer|basic|token|digest) +`)

// add notes a secret and its other spellings, unless it is so short or so plain that any text might have it.
func (s *Scrubber) add(name, text string) {
	const shortest, longestWord, longest = 6, 9, 16 << 10
	rest := text[len(scheme.FindString(text)):]
	isWord := len(rest) <= longestWord && !strings.ContainsFunc(rest, func(r rune) bool { return r < 'a' || r > 'z' })
	if len(rest) < shortest || len(rest) > longest || isWord || s.names[rest] != "" {
		return
	}
	s.names[rest] = name
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		s.names[encoding.EncodeToString([]byte(rest))] = name
	}
	if plain, err := url.QueryUnescape(rest); err == nil {
		s.add(name, plain)
	}
	if escaped := url.QueryEscape(rest); !strings.Contains(rest, "%") {
		s.add(name, escaped)
	}
	if plain, ok := basicCredentials(rest); ok {
		s.add(name, plain[strings.Index(plain, ":")+1:])
	}
	if strings.Contains(strings.ToLower(name), "cookie") {
		for _, pair := range cookiePair.FindAllStringSubmatch(rest, -1) {
			s.add(name, pair[1])
		}
	}
}

var cookiePair = regexp.MustCompile(`(?:^|; *)[\w.-]+=([^;]+)`)

// basicCredentials returns the "user:password" that some text encodes.
func basicCredentials(text string) (string, bool) {
	plain, err := base64.StdEncoding.Strict().DecodeString(text)
	isText := !slices.ContainsFunc(plain, func(b byte) bool { return b < ' ' || b > '~' })
	return string(plain), err == nil && isText && slices.Contains(plain, ':') && base64.StdEncoding.EncodedLen(len(plain)) == len(text)
}

// standIn keeps what a program needs to take a secret apart: its scheme, its encoding, and the names of cookies.
func (s *Scrubber) standIn(name, text string) string {
	start := scheme.FindString(text)
	rest := text[len(start):]
	if plain, ok := basicCredentials(rest); ok {
		user, password, _ := strings.Cut(plain, ":")
		if !ordinary.Replay.Value("user", user) || password == "" {
			user = s.scramble(user)
		}
		return start + base64.StdEncoding.EncodeToString([]byte(user+":"+s.scramble(password)))
	}
	out := []byte(start + s.scramble(rest))
	if strings.Contains(strings.ToLower(name), "cookie") {
		for _, at := range cookiePair.FindAllStringSubmatchIndex(text, -1) {
			if text[at[2]] != '=' { // or it is the padding of base64
				copy(out[at[0]:], text[at[0]:at[2]])
			}
		}
	}
	return string(out)
}

// Replace changes a recording that Find has seen. It returns how many distinct values it has replaced under each name.
func (s *Scrubber) Replace(r *Recording) (replaced map[string]int) {
	// All texts are laid end to end, so that each secret is looked for once.
	var all []byte
	starts, names := map[*value.Value]int{}, map[string]string{}
	var spans []span
	numbers, runes := map[*value.Value]uint64{}, map[*value.Value]string{}
	r.eachNamed(func(name string, isOwnName bool, v *value.Value) {
		if v.Kind == value.Number {
			if digits := strconv.FormatUint(v.Bits, 10); isOwnName && isSecretNumber(name, v) {
				numbers[v], _ = strconv.ParseUint(s.scrambleNumber(digits), 10, 64)
				names[digits] = name
			}
			return
		}
		if v.Kind == value.List {
			runes[v] = name
			return
		}
		if _, ok := starts[v]; !ok {
			starts[v] = len(all)
			for _, at := range s.spans[v.Text] {
				spans = append(spans, span{at.name, len(all) + at.start, len(all) + at.end})
			}
			all = append(all, v.Text...)
		}
		if s.isSecret(name, v.Text) {
			spans = append(spans, span{name, starts[v], starts[v] + len(v.Text)})
		}
	})
	if len(s.names) > 0 {
		index := suffixarray.New(all)
		for text, name := range s.names {
			for _, at := range index.Lookup([]byte(text), -1) {
				spans = append(spans, span{name, at, at + len(text)})
			}
		}
	}
	// A short one comes last, so that it gets its own stand-in within a longer one.
	slices.SortStableFunc(spans, func(a, b span) int { return (b.end - b.start) - (a.end - a.start) })
	out := slices.Clone(all)
	for _, at := range spans {
		text := string(all[at.start:at.end])
		standIn := s.standIn(at.name, text)
		for i := range len(text) {
			if standIn[i] != text[i] { // what this one keeps, another may have to hide
				out[at.start+i] = standIn[i]
			}
		}
		names[text[len(scheme.FindString(text)):]] = at.name
	}
	for v, start := range starts {
		v.Text = string(out[start : start+len(v.Text)])
	}
	for v, bits := range numbers {
		v.Bits = bits
	}
	for v, name := range runes {
		names[s.scrambleRunes(v.Items)] = name
	}
	replaced = make(map[string]int)
	for _, name := range names {
		replaced[name]++
	}
	return replaced
}

// Text returns some other text with the secrets replaced.
func (s *Scrubber) Text(text string) string {
	r := &Recording{Params: []string{"text"}, Calls: []Call{{Args: []value.Value{{Kind: value.Text, Text: text}}}}}
	s.Find(r)
	s.Replace(r)
	return r.Calls[0].Args[0].Text
}
