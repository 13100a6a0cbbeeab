package vary

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/traffic"
)

// A state is what one request's values are made from.
type state struct {
	round  int64
	random *rand.Rand
}

// A text is literal parts, each followed by a value. It is nil if there is no placeholder.
type text []part

type part struct {
	literal string
	value   func(*state) string // nil at the end
	escape  func(string) string
}

func (t text) fill(s *state) (filled []byte) {
	for _, p := range t {
		if filled = append(filled, p.literal...); p.value != nil {
			filled = append(filled, p.escape(p.value(s))...)
		}
	}
	return filled
}

// A parser keeps its first error.
type parser struct {
	table *Table
	found int
	err   error
}

// A placeholder starts with a letter, so the braces of JSON are none.
var placeholder = regexp.MustCompile(`\{\{ *([A-Za-z][^{}"\n]*)\}\}`)

// split finds the placeholders that pattern matches. name decodes one, and escapeAfter says how to write a value that follows a literal part.
func (p *parser) split(written string, pattern *regexp.Regexp, name func(string) string, escapeAfter func(literal string) func(string) string) (t text) {
	end := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(written, -1) {
		value, err := p.valueOf(strings.TrimSpace(name(written[match[2]:match[3]])))
		literal := written[end:match[0]]
		t, end = append(t, part{literal, value, escapeAfter(literal)}), match[1]
		p.found, p.err = p.found+1, cmp.Or(p.err, err)
	}
	if t == nil {
		return nil
	}
	return append(t, part{literal: written[end:]})
}

func (p *parser) valueOf(written string) (func(*state) string, error) {
	const longestText = 1 << 20
	kind, argument, _ := strings.Cut(written, ":")
	argument = strings.TrimSpace(argument)
	misspelt := func(example string) error {
		return fmt.Errorf("cannot fill in {{%s}}\nwrite it as %s", traffic.Excerpt(written), example)
	}
	switch strings.ToLower(strings.TrimSpace(kind)) {
	case "counter":
		first, err := strconv.ParseInt(cmp.Or(argument, "1"), 10, 63)
		if err != nil {
			return nil, misspelt("{{counter}}, or as {{counter:1000}} to start there")
		}
		return func(s *state) string { return strconv.FormatInt(first+s.round, 10) }, nil
	case "random":
		from, to, _ := strings.Cut(argument, "..")
		least, leastErr := strconv.ParseInt(from, 10, 64)
		most, mostErr := strconv.ParseInt(to, 10, 64)
		count := uint64(most-least) + 1
		if leastErr != nil || mostErr != nil || most < least || count == 0 {
			return nil, misspelt("{{random:1..100}}, with two whole numbers")
		}
		return func(s *state) string { return strconv.FormatInt(least+int64(s.random.Uint64N(count)), 10) }, nil
	case "uuid":
		if argument != "" {
			return nil, misspelt("{{uuid}}")
		}
		return randomUUID, nil
	case "text":
		length, err := strconv.Atoi(argument)
		if err != nil || length < 1 || length > longestText {
			return nil, misspelt(fmt.Sprintf("{{text:8}}, with a length of up to %d", longestText))
		}
		return func(s *state) string { return randomText(s, length) }, nil
	case "literal":
		return func(*state) string { return "{{" + argument + "}}" }, nil
	case "csv":
		column, err := p.table.column(argument)
		return func(s *state) string { return p.table.cell(s.round, column) }, err
	}
	return nil, misspelt("{{counter}}, {{random:1..100}}, {{uuid}}, {{text:8}} or {{csv:COLUMN}}; {{literal:NAME}} sends {{NAME}}")
}

// randomUUID returns one of version 4.
func randomUUID(s *state) string {
	high, low := s.random.Uint64()&^0xf000|0x4000, s.random.Uint64()>>2|1<<63
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, high>>16&0xffff, high&0xffff, low>>48, low&(1<<48-1))
}

func randomText(s *state, length int) string {
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = 'a' + byte(s.random.IntN(26))
	}
	return string(letters)
}
