// Package ordinary decides which names and values in a request are plain data.
//
// No list of the names of secrets is complete, so the question is put the other
// way round: what this package does not recognise may be a secret. A value is
// recognised by its shape, and the more is known of its name, the more shapes pass.
package ordinary

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A Use is what a value is kept for.
type Use int

const (
	// Report is for people, who pass it on. Little is lost by leaving a value out.
	Report Use = iota
	// Replay is for sending the request again, which takes its values.
	Replay
)

var (
	// measure is a fraction, a size, an amount with its unit, a version, a date, a time or a locale.
	measure = regexp.MustCompile(`^(` + strings.Join([]string{
		`[-+]?\d{0,9}\.\d{1,17}([eE][-+]?\d{1,3})?`,
		`\d{1,5}x\d{1,5}`,
		`(\d{1,5}(\.\d{1,3})?(?i:[num]?s|[mhdw%]|[kmg]i?b?|px|kg|[kcm]m)){1,2}`,
		`v?\d{1,3}(\.\d{1,3}){1,3}`,
		`\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+ ]\d\d:?\d\d)?)?)?`,
		`\d\d?:\d\d(:\d\d)?`,
		`[a-z]{2}[-_][A-Z]{2}`,
	}, "|") + `)$`)
	// identifier is a UUID, or an ObjectId of MongoDB.
	identifier = regexp.MustCompile(`^(?i)([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24})$`)
	localPort  = regexp.MustCompile(`^(localhost)?:\d{1,5}$`)
	// assignment is text with names and values of its own, as in "a=b", "Bearer x" or "the password is x".
	assignment = regexp.MustCompile(`(?i)\w=|\b(bearer|basic) \S{6}|(pass(w\w*|phrase|code)?|pwd|secret|token|key|\bpin)["']?(\s*[:=]| is )|:\S*@`)
	nameShape  = regexp.MustCompile(`^[\pL\pN_.$@:/\[\] #*-]*$`)
)

// Value reports whether a value is plain data, where it stands under that name.
func (u Use) Value(name, value string) bool {
	kind := kindOf(name)
	switch {
	case value == "":
		return true
	case kind == credential:
		return false
	case kind == opaque:
		return u == Replay || u.isSmall(value)
	case kind == doubtful:
		return !strings.ContainsAny(value, "0123456789") && u.isSmall(value) && !everydayWords.has(strings.ToLower(value)) || u == Replay && len(value) <= 3
	case u.isSmall(value) || measure.MatchString(value) || isAddress(value):
		return true
	case kind == id:
		return isEach(value, func(one string) bool { return identifier.MatchString(one) || isText(one, longestID) })
	case kind == data:
		return isText(value, longestNumber)
	}
	return u == Replay && isEach(value, func(one string) bool { return isSmallNumber(one) || measure.MatchString(one) })
}

// Segment reports whether a segment of a path is plain data. The one before it serves as its name.
func (u Use) Segment(before, segment string) bool {
	switch kind := kindOf(before); {
	case kind == doubtful || kind == credential && !strings.Contains(strings.ToLower(before), "auth"): // which begins many routes
		return Replay.isSmall(segment)
	case kind == id || kind == data:
		return identifier.MatchString(segment) || isText(segment, longestID)
	}
	return isText(segment, longestInPath)
}

// Name reports whether a name is one that a programmer chose. A secret may also stand where a name should.
func Name(name string) bool { return name == "" || describe(name).isChosen }

// The most digits of a number that passes: under any name; in any path; under a name of plain data; as an id.
const longestSmall, longestInPath, longestNumber, longestID = 5, 9, 13, 19

// isSmall holds for what passes under any name but a credential's: what is too short to be a secret, or is made of common words.
func (u Use) isSmall(value string) bool {
	const longestAny, longestWord, longestPhrase = 3, 5, 40
	if utf8.RuneCountInString(value) <= longestAny || u == Replay && isSmallNumber(value) {
		return true
	} else if len(value) > longestPhrase || strings.ContainsFunc(value, func(r rune) bool { return !isLetter(r) && !strings.ContainsRune(" _-,./", r) }) {
		return false
	}
	uncommon := 0
	for _, part := range parts(value) {
		for _, word := range pieces(part) {
			if word = strings.ToLower(word); isCommon(word) || u == Replay && everydayWords.has(word) {
				continue
			} else if uncommon++; u == Report || uncommon > 2 || len(part) > longestWord || !isWord(word) {
				return false
			}
		}
	}
	return len(parts(value)) > 0
}

// isSmallNumber also holds for a round number, as its zeros hide nothing.
func isSmallNumber(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return isDigits(digits) && len(strings.TrimRight(digits, "0")) <= longestSmall && (len(digits) <= longestSmall || strings.HasSuffix(digits, "000"))
}

func isAddress(value string) bool {
	_, err := netip.ParseAddr(value)
	_, withPortErr := netip.ParseAddrPort(value)
	return (err == nil || withPortErr == nil) && !strings.Contains(value, "%") || localPort.MatchString(value)
}

// isEach asks about each item of a list with commas.
func isEach(list string, holds func(string) bool) bool {
	for item := range strings.SplitSeq(list, ",") {
		if !holds(item) {
			return false
		}
	}
	return true
}
