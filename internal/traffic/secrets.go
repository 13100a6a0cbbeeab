package traffic

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Mask stands where a credential was.
const Mask = "REDACTED"

var (
	secretName = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token$|token[^s]|secret|passw|pwd|credential|cookie|signature|jwt|jsessionid|(api|access|subscription|private|app|client)[-_.]?key$`)
	// These names are as often those of plain data, so only a long value counts.
	doubtfulName  = regexp.MustCompile(`(?i)(^|[-_.])key$|session|^(sig|pass|code)$`)
	userInfo      = regexp.MustCompile(`^(\w+://|[^/])[^?]*@`)
	pathParameter = regexp.MustCompile(`;(\w+)=[^/;]*`)
	urlInText     = regexp.MustCompile(`(\w+://|[\w.-]*:\d+/)\S*`)
	jsonMember    = regexp.MustCompile(`"([\w-]+)"(\s*:\s*)"((?:[^"\\]|\\.)*)"`)
)

// IsSecret reports whether a header, a parameter or a JSON member looks like a credential.
func IsSecret(name, value string) bool {
	const longEnough = 16
	return secretName.MatchString(name) || len(value) >= longEnough && doubtfulName.MatchString(name) && !strings.EqualFold(name, "Idempotency-Key")
}

// Redact returns u as a report may show it: with no user, password or secret parameter.
func Redact(u *url.URL) string { return redacted(u).String() }

func redacted(u *url.URL) *url.URL {
	shown := *u
	shown.User, shown.RawQuery = nil, redactQuery(u.RawQuery)
	shown.Path, shown.RawPath = redactPath(u.Path), redactPath(u.RawPath)
	return &shown
}

// RedactText is Redact for text that may not be a well-formed URL.
func RedactText(text string) string {
	if found := userInfo.FindStringSubmatch(text); found != nil {
		if text = text[len(found[0]):]; strings.HasSuffix(found[1], "://") {
			text = found[1] + text
		}
	}
	if path, query, ok := strings.Cut(text, "?"); ok {
		return redactPath(path) + "?" + redactQuery(query)
	}
	return redactPath(text)
}

// RedactURLs applies RedactText to each URL in text.
func RedactURLs(text string) string { return urlInText.ReplaceAllStringFunc(text, RedactText) }

func redactPath(path string) string {
	return pathParameter.ReplaceAllStringFunc(path, func(parameter string) string { return ";" + redactQuery(parameter[1:]) })
}

func redactQuery(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		if name, value, ok := strings.Cut(parameter, "="); ok && IsSecret(name, value) {
			parameters[i] = name + "=" + Mask
		}
	}
	return strings.Join(parameters, "&")
}

// Masked returns r without the credentials in its URL and its headers, and in a form or JSON that is its body.
func Masked(r Request) Request {
	r.URL, r.Header = redacted(r.URL), slices.Clone(r.Header)
	for i, f := range r.Header {
		if r.Header[i].Value = RedactURLs(f.Value); IsSecret(f.Name, f.Value) {
			r.Header[i].Value = Mask
		}
	}
	kind, _ := r.Header.Get("Content-Type")
	if text := bytes.TrimSpace(r.Body); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		r.Body = jsonMember.ReplaceAllFunc(r.Body, func(member []byte) []byte {
			if parts := jsonMember.FindSubmatch(member); secretName.Match(parts[1]) {
				return fmt.Appendf(nil, "%q%s%q", parts[1], parts[2], Mask)
			}
			return member
		})
	} else if len(text) > 0 && strings.Contains(kind, "x-www-form-urlencoded") {
		r.Body = []byte(redactQuery(string(r.Body)))
	}
	return r
}

// Curl returns a shell command that sends r to the server in $URL.
func Curl(r Request) string {
	const longestBody = 2000
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	words := []string{"curl", "-gi"}
	if r.Method == "HEAD" {
		words = append(words, "-I")
	} else if r.Method != "GET" || r.Body != nil {
		words = append(words, "-X", quote(r.Method))
	}
	words = append(words, `"$URL"`+quote(r.URL.RequestURI()))
	for _, f := range r.Header.WithDefaults(Header{{"Host", r.URL.Host}}) {
		if words = append(words, "-H", quote(f.Name+": "+f.Value)); strings.EqualFold(f.Name, "Accept-Encoding") {
			words = append(words, "--compressed")
		}
	}
	if len(r.Body) > longestBody || !utf8.Valid(r.Body) || bytes.IndexByte(r.Body, 0) >= 0 {
		words = append(words, fmt.Sprintf("# and a body of %d bytes", len(r.Body)))
	} else if r.Body != nil {
		words = append(words, "--data-raw", quote(string(r.Body)))
	}
	return strings.Join(words, " ")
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

// Scrub masks the credentials of requests in text, such as a log.
func Scrub(text string, requests []Request) string {
	const shortest = 4 // or common words would go
	secrets := make(map[string]bool)
	for _, r := range requests {
		if password, ok := r.URL.User.Password(); ok {
			secrets[password], secrets[strings.TrimPrefix(BasicOf(r.URL.User), "Basic ")] = true, true
		}
		for parameter := range strings.SplitSeq(r.URL.RawQuery, "&") {
			if name, raw, _ := strings.Cut(parameter, "="); IsSecret(name, raw) {
				value, _ := url.QueryUnescape(raw)
				secrets[raw], secrets[value], secrets[url.QueryEscape(value)] = true, true, true
			}
		}
		for _, f := range r.Header {
			if !IsSecret(f.Name, f.Value) {
				continue
			}
			for part := range strings.SplitSeq(f.Value, ";") { // "Bearer x", or cookies
				part = strings.TrimSpace(part)
				secret := part[strings.LastIndex(strings.TrimRight(part, "="), " ")+1:]
				_, value, _ := strings.Cut(secret, "=")
				decoded, _ := base64.StdEncoding.DecodeString(secret)
				_, password, _ := strings.Cut(string(decoded), ":")
				secrets[secret], secrets[value], secrets[password] = true, true, true
			}
		}
	}
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, Mask)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
