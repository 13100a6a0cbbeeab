package traffic

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

// Mask stands where a credential was.
const Mask = "REDACTED"

var (
	secretName = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token|secret|passw|pwd|credential|cookie|session|signature|jwt|(^|api|access|[-_.])key$|^(sig|pass|code)$`)
	userInfo   = regexp.MustCompile(`^(\w+://)?[^?]*@`)
)

// IsSecret reports whether a header or a query parameter of that name usually holds a credential.
func IsSecret(name string) bool { return secretName.MatchString(name) }

// Redact returns u as a report may show it: with no user, password or secret parameter.
func Redact(u *url.URL) string {
	shown := *u
	shown.User, shown.RawQuery = nil, redactQuery(u.RawQuery)
	return shown.String()
}

// RedactText is Redact for text that may not be a well-formed URL.
func RedactText(text string) string {
	text = userInfo.ReplaceAllString(text, "$1")
	if path, query, ok := strings.Cut(text, "?"); ok {
		return path + "?" + redactQuery(query)
	}
	return text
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
