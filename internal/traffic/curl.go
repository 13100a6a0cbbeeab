package traffic

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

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
