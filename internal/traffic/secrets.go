package traffic

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mask stands where a credential was.
const Mask = "REDACTED"

var (
	secretName    = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token|secret|passw|pwd|credential|cookie|session|signature|jwt|(^|api|access|subscription|private|app|client|[-_.])key$|^(sig|pass|code)$`)
	userInfo      = regexp.MustCompile(`^(\w+://|[^/])[^?]*@`)
	pathParameter = regexp.MustCompile(`;(\w+)=[^/;]*`)
)

// IsSecret reports whether a header or a query parameter of that name usually holds a credential.
func IsSecret(name string) bool { return secretName.MatchString(name) }

// Redact returns u as a report may show it: with no user, password or secret parameter.
func Redact(u *url.URL) string {
	shown := *u
	shown.User, shown.RawQuery = nil, redactQuery(u.RawQuery)
	shown.Path, shown.RawPath = redactPath(u.Path), redactPath(u.RawPath)
	return shown.String()
}

// RedactText is Redact for text that may not be a well-formed URL.
func RedactText(text string) string {
	if found := userInfo.FindStringSubmatch(text); found != nil {
		if text = text[len(found[0]):]; strings.HasSuffix(found[1], "://") {
			text = found[1] + text
		}
	}
	text = redactPath(text)
	if path, query, ok := strings.Cut(text, "?"); ok {
		return path + "?" + redactQuery(query)
	}
	return text
}

func redactPath(path string) string {
	return pathParameter.ReplaceAllStringFunc(path, func(parameter string) string { return ";" + redactQuery(parameter[1:]) })
}

func redactQuery(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		if name, _, ok := strings.Cut(parameter, "="); ok && IsSecret(name) {
			parameters[i] = name + "=" + Mask
		}
	}
	return strings.Join(parameters, "&")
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
		for name, values := range r.URL.Query() {
			if IsSecret(name) {
				secrets[values[0]], secrets[url.QueryEscape(values[0])] = true, true
			}
		}
		for _, f := range r.Header {
			if !IsSecret(f.Name) {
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

var urlInText = regexp.MustCompile(`(\w+://|[\w.-]*:\d+/)\S*`)

// RedactURLs applies RedactText to each URL in text.
func RedactURLs(text string) string { return urlInText.ReplaceAllStringFunc(text, RedactText) }
