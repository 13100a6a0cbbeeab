package traffic

import (
	"bytes"
	"encoding/base64"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// Mask stands where a value was that may be a secret.
const Mask = "REDACTED"

// A masker rewrites the parts of a request so that only ordinary values are left in them.
// What it leaves keeps its bytes, so a request with no secret replays as it came.
type masker struct {
	use ordinary.Use
	// found, if set, is told of each value that is masked.
	found func(name, value string)
	// depth counts the documents around this one, as of JSON in a query in a URL in JSON.
	depth int
}

var (
	forReports = masker{use: ordinary.Report}
	forReplay  = masker{use: ordinary.Replay}
)

func (m masker) hide(name, value string) string {
	if m.found != nil && value != Mask {
		m.found(name, value)
	}
	return Mask
}

// inner returns the masker for a document within this one, unless that lies too deep.
func (m masker) inner() (masker, bool) {
	const deepest = 4
	m.depth++
	return m, m.depth <= deepest
}

// value returns a decoded value as it may be kept. One that is a document is masked part by part.
func (m masker) value(name, value string) string {
	if inner, ok := m.inner(); ok && !ordinary.IsCredential(name, value) {
		if masked, ok := inner.document(name, value); ok {
			return masked
		}
	}
	if m.use.Value(name, value) {
		return value
	}
	return m.hide(name, value)
}

// IsSecret reports whether the name of a field in a server's answer says that it is a credential.
// A request needs more than that: see Masked.
func IsSecret(name, value string) bool { return ordinary.IsCredential(name, value) }

// Masked returns r with Mask in place of all that is not known to be ordinary, in its URL, its header and its body.
func Masked(r Request) Request { return forReplay.request(r) }

// HasMask reports whether r's URL or body shows that a value was masked.
func HasMask(r Request) bool {
	return strings.Contains(r.URL.Path, Mask) || strings.Contains(r.URL.RawQuery, Mask) || bytes.Contains(r.Body, []byte(Mask))
}

// MaskedNoting is Masked, and tells note the name of each value that it masks, unless that is a credential's.
func MaskedNoting(r Request, note func(name string)) Request {
	m := forReplay
	m.found = func(name, value string) {
		if !ordinary.IsCredential(name, value) {
			note(name)
		}
	}
	return m.request(r)
}

func (m masker) request(r Request) Request {
	header := r.Header
	r.URL, r.Header = m.url(r.URL), m.header(header)
	if len(r.Body) > 0 {
		var isPacked bool
		if r.Body, isPacked = m.packedBody(header, r.Body); !isPacked {
			r.Header = r.Header.Without("Content-Encoding")
		}
	}
	return r
}

// Basic returns the value of an Authorization header for "user:password".
func Basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

// BasicOf is Basic for the user of a URL.
func BasicOf(user *url.Userinfo) string {
	password, _ := user.Password()
	return Basic(user.Username() + ":" + password)
}

// Scrub masks in text, such as a log, whatever Masked would take from the requests.
func Scrub(text string, requests iter.Seq[Request]) string {
	found, m := secrets{}, forReplay
	m.found = found.add
	const mostRemembered = 10_000
	bodies := map[*byte]bool{} // many targets may share one
	for r := range requests {
		if len(r.Body) > 0 && bodies[&r.Body[0]] {
			r.Body = nil
		} else if len(r.Body) > 0 && len(bodies) < mostRemembered {
			bodies[&r.Body[0]] = true
		}
		m.request(r)
	}
	return found.scrub(text)
}

// secrets is a set of values, in the spellings that a program may repeat them in.
type secrets map[string]bool

func (s secrets) add(name, value string) {
	const longest = 64 << 10
	if len(value) > longest || s[value] {
		return
	}
	s[url.QueryEscape(value)], s[url.PathEscape(value)] = true, true
	if !ordinary.IsCredential(name, value) {
		s[value] = true
		return
	}
	for part := range strings.SplitSeq(value, ";") { // "Bearer x", or cookies
		part = strings.TrimSpace(part)
		secret := part[strings.LastIndex(strings.TrimRight(part, "="), " ")+1:]
		if scheme := strings.TrimSpace(strings.TrimSuffix(part, secret)); !slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			s[part] = true
		}
		_, ofCookie, _ := strings.Cut(secret, "=")
		decoded, _ := base64.StdEncoding.DecodeString(secret)
		user, password, isBasic := strings.Cut(string(decoded), ":")
		if s[secret], s[ofCookie], s[password] = true, true, true; isBasic && !ordinary.Replay.Value("user", user) {
			s[user] = true
		}
	}
}

func (s secrets) scrub(text string) string {
	const shortest = 4 // or common words would go
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) >= shortest && len(secret) <= len(text) {
			pairs = append(pairs, secret, Mask)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// FindInURL tells found of each value that Masked would take from a URL, which need not be well-formed.
func FindInURL(text string, found func(name, value string)) {
	masker{use: ordinary.Replay, found: found}.urlText(text)
}

// FindInField is FindInURL for a header.
func FindInField(f Field, found func(name, value string)) {
	masker{use: ordinary.Replay, found: found}.field(f)
}
