package recorded

// This file tells the user what a recording holds, and what it lacks.

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/rt/value"
)

var textKinds = []struct {
	name, mark string
	*regexp.Regexp
}{
	{"e-mail addresses", "@", regexp.MustCompile(`\w@[\w-]+\.[a-z]{2}`)},
	{"IP addresses", ".", regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)},
	{"URLs", "://", regexp.MustCompile(`\w://\w`)},
	{"file paths", "/", regexp.MustCompile(`(^|[\s"=])(/(home|Users|root|tmp|var|etc|opt|srv)/|[A-Z]:[\\/])`)},
	{"ids or hashes", "", regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{24}`)},
}

// Kinds names the kinds of data in the recording, for someone who has to decide whether it may be shared.
func (r *Recording) Kinds() (kinds []string) {
	has := make(map[string]bool)
	r.eachNamed(func(_ string, _ bool, v *value.Value) {
		switch {
		case v.Kind == value.Number:
			has["numbers"] = true
		case !utf8.ValidString(v.Text):
			has[binaryData] = true
		case strings.Trim(v.Text, "\x00") != "":
			has["text"] = true
		}
		for _, kind := range textKinds {
			has[kind.name] = has[kind.name] || strings.Contains(v.Text, kind.mark) && kind.MatchString(v.Text)
		}
	})
	kinds = []string{"text", "numbers"}
	for _, kind := range textKinds {
		kinds = append(kinds, kind.name)
	}
	return slices.DeleteFunc(append(kinds, binaryData), func(kind string) bool { return !has[kind] })
}

const binaryData = "binary data, in which a secret may not be recognised"

// Gaps says what could not be captured, as in "s.db is a database". The nearest to an argument come first.
func (r *Recording) Gaps() (gaps []string) {
	seen := make(map[string]bool)
	r.Walk(func(path Path, v *value.Value) {
		if key := path[len(path)-1] + v.Text; v.Kind == value.Unknown && !seen[key] {
			seen[key], gaps = true, append(gaps, path.String()+" is "+v.Text)
		}
	})
	return gaps
}

// DropVariables removes those that a test cannot set, or would spoil by setting. It returns the names of the first.
func (r *Recording) DropVariables(canSet, hasInitialValue func(name string) bool) (unnameable []string) {
	r.Variables = slices.DeleteFunc(r.Variables, func(v value.Value) bool {
		if !canSet(v.Field) {
			unnameable = append(unnameable, v.Field)
			return true
		}
		return hasInitialValue(v.Field) && len((&Recording{Variables: []value.Value{v}, Objects: r.Objects}).Gaps()) > 0
	})
	return unnameable
}
