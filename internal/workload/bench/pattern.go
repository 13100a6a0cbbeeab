package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workload"
)

// A Pattern selects benchmarks as go test's -bench does: alternatives are
// separated by "|", and in each a regexp for every level of the name by "/".
type Pattern struct {
	Text         string
	alternatives [][]*regexp.Regexp
}

// ParsePattern checks and splits a pattern. The empty one matches nothing.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern{Text: text}
	if text == "" {
		return p, nil
	}
	for _, alternative := range splitOutside(text, '|') {
		var levels []*regexp.Regexp
		for _, level := range splitOutside(alternative, '/') {
			// The testing package turns spaces in names into underscores.
			re, err := regexp.Compile(strings.ReplaceAll(level, " ", "_"))
			if err != nil {
				return Pattern{}, fmt.Errorf("%q is not a regular expression: %w", text, err)
			}
			levels = append(levels, re)
		}
		p.alternatives = append(p.alternatives, levels)
	}
	return p, nil
}

// splitOutside splits s at each sep that is not escaped, in brackets or in
// parentheses.
func splitOutside(s string, sep byte) []string {
	var parts []string
	start, brackets, parens := 0, 0, 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '[':
			brackets++
		case c == ']':
			brackets = max(0, brackets-1)
		case brackets > 0:
		case c == '(':
			parens++
		case c == ')':
			parens--
		case c == sep && parens == 0:
			parts, start = append(parts, s[start:i]), i+1
		}
	}
	return append(parts, s[start:])
}

// narrow returns the pattern that selects what p selects of one top-level
// benchmark, or "" if that is nothing.
func (p Pattern) narrow(function string) string {
	var alternatives []string
	for _, levels := range p.alternatives {
		if !levels[0].MatchString(function) {
			continue
		}
		text := workload.ExactPattern(function)
		for _, level := range levels[1:] {
			text += "/" + level.String()
		}
		alternatives = append(alternatives, text)
	}
	return strings.Join(alternatives, "|")
}

// coversWhole reports whether p selects a top-level benchmark with all its
// sub-benchmarks.
func (p Pattern) coversWhole(function string) bool {
	return slices.ContainsFunc(p.alternatives, func(levels []*regexp.Regexp) bool { return len(levels) == 1 && levels[0].MatchString(function) })
}
