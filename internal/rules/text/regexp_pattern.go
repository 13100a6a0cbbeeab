package text

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A pattern is a regular expression that may be a plain sequence.
type pattern struct {
	text           string
	parsed         *syntax.Regexp
	atStart, atEnd bool
	literals       []string // if it matches just these few strings
	items          []item   // otherwise
}

// An item is a literal, or a class that is repeated from min to max times.
type item struct {
	literal  string
	ranges   []rune // pairs of bounds
	min, max int    // max is -1 for no limit
}

var errNotPlain = errors.New("the pattern is more than a sequence of literals and classes")

// parsePattern returns an error, with the pattern, if that is not plain.
func parsePattern(text string) (*pattern, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, errors.New("the pattern is not valid")
	}
	p := &pattern{text: text, parsed: parsed}
	parts := sequenceOf(parsed)
	if p.atStart = parts[0].Op == syntax.OpBeginText; p.atStart {
		parts = parts[1:]
	}
	if p.atEnd = len(parts) > 0 && parts[len(parts)-1].Op == syntax.OpEndText; p.atEnd {
		parts = parts[:len(parts)-1]
	}
	if p.literals = expand(parts); len(p.literals) > 0 && !slices.Contains(p.literals, "") {
		return p, nil
	}
	p.literals = nil
	for _, part := range parts {
		next, ok := itemOf(part)
		if !ok {
			return p, errNotPlain
		}
		p.items = append(p.items, next)
	}
	if len(p.items) == 0 {
		return p, errNotPlain
	}
	return p, nil
}

func sequenceOf(re *syntax.Regexp) []*syntax.Regexp {
	if re.Op != syntax.OpCapture && re.Op != syntax.OpConcat {
		return []*syntax.Regexp{re}
	}
	var parts []*syntax.Regexp
	for _, sub := range re.Sub {
		parts = append(parts, sequenceOf(sub)...)
	}
	return parts
}

// isExactLiteral leaves out U+FFFD, which also matches invalid bytes.
func isExactLiteral(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0 &&
		!slices.ContainsFunc(re.Rune, func(r rune) bool { return r == utf8.RuneError || !utf8.ValidRune(r) })
}

// expand returns all strings that a sequence matches, or nil if they are many.
func expand(parts []*syntax.Regexp) []string {
	const few = 6
	all := []string{""}
	for _, part := range parts {
		var choices, longer []string
		switch {
		case isExactLiteral(part):
			choices = []string{string(part.Rune)}
		case part.Op == syntax.OpEmptyMatch:
			choices = []string{""}
		case part.Op == syntax.OpQuest || part.Op == syntax.OpAlternate:
			if part.Op == syntax.OpQuest {
				choices = []string{""}
			}
			for _, sub := range part.Sub {
				inner := expand(sequenceOf(sub))
				if inner == nil {
					return nil
				}
				choices = append(choices, inner...)
			}
		}
		for _, prefix := range all {
			for _, choice := range choices {
				longer = append(longer, prefix+choice)
			}
		}
		if all = longer; len(all) == 0 || len(all) > few {
			return nil
		}
	}
	return all
}

func itemOf(re *syntax.Regexp) (item, bool) {
	it := item{min: 1, max: 1}
	if isExactLiteral(re) {
		it.literal = string(re.Rune)
		return it, true
	}
	if counts, repeats := map[syntax.Op][2]int{syntax.OpStar: {0, -1}, syntax.OpPlus: {1, -1}, syntax.OpQuest: {0, 1}, syntax.OpRepeat: {re.Min, re.Max}}[re.Op]; repeats {
		inner := sequenceOf(re.Sub[0])
		if len(inner) != 1 || re.Flags&syntax.NonGreedy != 0 {
			return it, false
		}
		it.min, it.max, re = counts[0], counts[1], inner[0]
	}
	switch {
	case re.Op == syntax.OpCharClass:
		it.ranges = re.Rune
	case re.Op == syntax.OpAnyCharNotNL:
		it.ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case isExactLiteral(re) && len(re.Rune) == 1:
		it.ranges = []rune{re.Rune[0], re.Rune[0]}
	}
	const mostBounds = 16
	named, _ := it.named()
	return it, it.max != 0 && len(it.ranges) > 0 && len(named) > 0 && len(named) <= mostBounds && slices.Max(named) < utf8.RuneSelf
}

// named returns the ranges that the class is written with: those that it holds
// or, if it is negated, those that it does not.
func (it item) named() (ranges []rune, negated bool) {
	if len(it.ranges) == 0 || it.ranges[len(it.ranges)-1] != unicode.MaxRune {
		return it.ranges, false
	}
	next := rune(0)
	for bounds := range slices.Chunk(it.ranges, 2) {
		if bounds[0] > next {
			ranges = append(ranges, next, bounds[0]-1)
		}
		next = bounds[1] + 1
	}
	return ranges, true
}

// test returns the condition that c is in the class, or that it is not.
func (it item) test(in bool) string {
	ranges, negated := it.named()
	var inside, outside []string
	for bounds := range slices.Chunk(ranges, 2) {
		if low, high := strconv.QuoteRune(bounds[0]), strconv.QuoteRune(bounds[1]); low == high {
			inside, outside = append(inside, "c == "+low), append(outside, "c != "+low)
		} else if bounds[1] == bounds[0]+1 {
			inside, outside = append(inside, "c == "+low, "c == "+high), append(outside, "c != "+low, "c != "+high)
		} else {
			inside, outside = append(inside, low+" <= c && c <= "+high), append(outside, "(c < "+low+" || c > "+high+")")
		}
	}
	if in != negated {
		return strings.Join(inside, " || ")
	}
	if len(outside) == 1 && outside[0][0] == '(' {
		return outside[0][1 : len(outside[0])-1]
	}
	return strings.Join(outside, " && ")
}

func (p *pattern) quoted() string {
	if strconv.CanBackquote(p.text) {
		return "`" + p.text + "`"
	}
	return strconv.Quote(p.text)
}

func (p *pattern) bareLiteral() (string, bool) {
	if p.atStart || p.atEnd || len(p.literals) != 1 {
		return "", false
	}
	return p.literals[0], true
}

// bareClass recognises [c] and [c]+.
func (p *pattern) bareClass() (item, bool) {
	if p.atStart || p.atEnd || len(p.items) != 1 {
		return item{}, false
	}
	it := p.items[0]
	return it, it.literal == "" && it.min == 1 && it.max <= 1
}

// requiredLiteral returns the longest text that every match holds.
func (p *pattern) requiredLiteral() string {
	longest := ""
	for _, part := range sequenceOf(p.parsed) {
		if isExactLiteral(part) && len(part.Rune) > len(longest) {
			longest = string(part.Rune)
		}
	}
	return longest
}

// The rest of this file writes the body of a function that matches a pattern.

const mostItems = 9

// matcherBody returns the statements that report whether s, of that type, matches.
func (p *pattern) matcherBody(kind string) (string, error) {
	if class, ok := p.bareClass(); ok {
		return fmt.Sprintf("for i := 0; i < len(s); i++ {\nif c := s[i]; %s {\nreturn true\n}\n}\nreturn false", class.test(true)), nil
	}
	if !p.atStart || len(p.items) == 0 || len(p.items) > mostItems {
		return "", errors.New("the pattern may match at any place, or has too many parts or choices")
	}
	var lines []string
	fail := func(condition string) string { return "if " + condition + " {\nreturn false\n}" }
	at, longest := 0, 0
	for i, it := range p.items {
		if last := i == len(p.items)-1; last && !p.atEnd {
			it.max = it.min // what follows makes no difference
		} else if it.min != it.max && !last {
			return "", errors.New("a part of varying length is not the last")
		}
		end := strconv.Itoa(at + it.min)
		_, negated := it.named()
		switch {
		case it.literal != "":
			part := fmt.Sprintf("s[%d:%d]", at, at+len(it.literal))
			if kind != "string" {
				part = "string(" + part + ")"
			}
			if len(it.literal) == 1 {
				lines = append(lines, fail(fmt.Sprintf("s[%d] != %q", at, it.literal[0])))
			} else {
				lines = append(lines, fail(fmt.Sprintf("%s != %q", part, it.literal)))
			}
			it.min, it.max = len(it.literal), len(it.literal)
		case negated && (it.min > 1 || it.max > 0 && (p.atEnd || i < len(p.items)-1)):
			return "", errors.New("the pattern counts runes that may take several bytes")
		case it.max == 1 && it.min == 1:
			lines = append(lines, fail(fmt.Sprintf("c := s[%d]; %s", at, it.test(false))))
		case it.max != 0:
			if it.min != it.max {
				end = "len(s)"
			}
			lines = append(lines, fmt.Sprintf("for i := %d; i < %s; i++ {\n%s\n}", at, end, fail("c := s[i]; "+it.test(false))))
		}
		if longest = at + it.max; it.max < 0 || !p.atEnd {
			longest = -1
		}
		at += it.min
	}
	switch {
	case at == longest:
		lines = slices.Insert(lines, 0, fail(fmt.Sprintf("len(s) != %d", at)))
	case longest > 0 && at > 0:
		lines = slices.Insert(lines, 0, fail(fmt.Sprintf("len(s) < %d || len(s) > %d", at, longest)))
	case longest > 0:
		lines = slices.Insert(lines, 0, fail(fmt.Sprintf("len(s) > %d", longest)))
	case at == 1:
		lines = slices.Insert(lines, 0, fail("len(s) == 0"))
	case at > 0:
		lines = slices.Insert(lines, 0, fail(fmt.Sprintf("len(s) < %d", at)))
	}
	return strings.Join(append(lines, "return true"), "\n"), nil
}

// isGreedyEnough reports whether taking the longest run of each class in turn finds
// every match: no run can end with what the next item starts with.
func (p *pattern) isGreedyEnough() bool {
	const fewItems = 5
	for i, it := range p.items {
		if it.literal != "" {
			continue
		}
		if it.max != -1 || it.min > 1 {
			return false
		}
		if i == len(p.items)-1 {
			break
		}
		next := p.items[i+1]
		if first, _ := utf8.DecodeRuneInString(next.literal); next.literal != "" {
			next.ranges = []rune{first, first}
		}
		for a := range slices.Chunk(it.ranges, 2) {
			for b := range slices.Chunk(next.ranges, 2) {
				if next.min == 0 || a[0] <= b[1] && b[0] <= a[1] {
					return false
				}
			}
		}
	}
	return p.atStart && len(p.items) > 1 && len(p.items) <= fewItems
}

// trimmerBody matches by trimming each item off the front of s.
func (p *pattern) trimmerBody(qualify func(function string) string) string {
	var lines []string
	for i, it := range p.items {
		var trim string
		if it.literal != "" {
			trim = fmt.Sprintf("%s(s, %q)", qualify("TrimPrefix"), it.literal)
		} else if it.min > 0 || p.atEnd || i < len(p.items)-1 {
			trim = fmt.Sprintf("%s(s, func(c rune) bool { return %s })", qualify("TrimLeftFunc"), it.test(true))
		}
		switch {
		case trim == "":
		case it.min == 0:
			lines = append(lines, "s = "+trim)
		case i == len(p.items)-1 && !p.atEnd:
			return strings.Join(append(lines, "return len("+trim+") < len(s)"), "\n")
		default:
			declare := "="
			if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "rest") }) {
				declare = ":="
			}
			lines = append(lines, fmt.Sprintf("rest %s %s\nif len(rest) == len(s) {\nreturn false\n}\ns = rest", declare, trim))
		}
	}
	if p.atEnd {
		return strings.Join(append(lines, `return s == ""`), "\n")
	}
	return strings.TrimSuffix(strings.Join(lines, "\n"), "\ns = rest") + "\nreturn true"
}
