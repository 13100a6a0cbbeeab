package text

import (
	"errors"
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
