package text

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file writes the body of a function that matches a pattern.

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
