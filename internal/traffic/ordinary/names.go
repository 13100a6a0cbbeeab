package ordinary

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A kind is what a name says of its value.
type kind int

const (
	unknown    kind = iota
	credential      // never ordinary
	doubtful        // as often a secret as not: "key", "code"
	data            // words, numbers and short codes
	id              // those, and the usual forms of ids
	opaque          // looks random, and opens nothing: a cursor, a request's id
)

var (
	credentialName = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token$|token[^s]|secret($|[^a]|a[^r])|^sig$|passw|passphrase|passcode|pwd|credential|cookie|signature|jwt|jsessionid|` +
		`(api|access|subscription|private|priv|app|client|sign|signing|encryption|crypto|cipher|aes|master|hmac|shared)[-_.]?key$|card[-_.]?n(o|um|umber)$|(^|[-_.])(pw|pin|t?otp|cv[vc]2?|ssn)$`)
	doubtfulName = regexp.MustCompile(`(?i)(^|[-_.])key$|session|^(pass|code)$`)
	harmlessName = regexp.MustCompile(`(?i)(page|next|prev|previous|continuation|sync|cursor)[-_.]?token$|token[-_.]?(type|count)$|^(x-)?idempotency[-_]?key$`)
	opaqueName   = regexp.MustCompile(`(?i)cursor$|^sha256hash$|(request|correlation|trace|span)[-_]?id$`)
	// The value of a "postal_code" or a "sortKey" is plain data, though that of a "code" or a "key" may not be.
	qualifiedName = regexp.MustCompile(`(?i)(post|postal|zip|country|currency|language|region|area|status|error|product|item)[-_.]?code$|(sort|partition|cache)[-_.]?key$`)
)

// IsCredential reports whether a name says that its value is one. A doubtful name does so only for a long value.
func IsCredential(name, value string) bool {
	const longEnough = 16
	kind := kindOf(name)
	return kind == credential || kind == doubtful && len(value) >= longEnough
}

// A description is all that a name tells.
type description struct {
	kind     kind
	isChosen bool
}

// described holds the first names that were met. Traffic repeats a few of them, and each takes several patterns.
var (
	described      sync.Map
	describedCount atomic.Int32
)

func kindOf(name string) kind { return describe(name).kind }

func describe(name string) description {
	const most, longest = 10_000, 100
	if known, ok := described.Load(name); ok {
		return known.(description)
	}
	d := description{classify(name), nameShape.MatchString(name) && (identifier.MatchString(name) || isText(name, longestInPath))}
	if len(name) <= longest && describedCount.Load() < most {
		describedCount.Add(1)
		described.Store(strings.Clone(name), d)
	}
	return d
}

func classify(name string) kind {
	switch {
	case harmlessName.MatchString(name):
		return opaque
	case credentialName.MatchString(name):
		return credential
	case qualifiedName.MatchString(name):
		return data
	case doubtfulName.MatchString(name):
		return doubtful
	case opaqueName.MatchString(name):
		return opaque
	}
	// The last word says what a thing is: "user_id", "sortOrder", "filter[color]", "address2".
	var words []string
	for _, part := range parts(name) {
		words = append(words, slices.DeleteFunc(pieces(part), isDigits)...)
	}
	if len(words) == 0 {
		return unknown
	}
	switch last := strings.ToLower(words[len(words)-1]); {
	case slices.Contains([]string{"id", "ids", "uuid", "guid"}, last):
		return id
	case dataNames.has(last):
		return data
	}
	return unknown
}
