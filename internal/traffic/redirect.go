package traffic

import (
	"net/url"
	"regexp"
)

var signIn = regexp.MustCompile(`(?i)log[io]n|(\b|_)(log[-_][io]n|sign[-_]in)|signin|\bsso\b|auth($|[^o]|ori[sz])`)

// TurnsAway reports whether a redirect to location sends r to sign in, or to the same place over TLS.
func TurnsAway(location string, r Request) bool {
	to, err := url.Parse(location)
	return signIn.MatchString(location) || err == nil && to.Scheme == "https" && to.Hostname() == r.URL.Hostname() && to.Path == r.URL.Path
}
