package traffic

import (
	"net/url"
	"regexp"
	"strings"
)

// notInPath matches what net/url does not allow in a path as it is written.
var notInPath = regexp.MustCompile(`[^A-Za-z0-9._~!$&'()*+,;=:@\[\]%/-]+`)

// KeepEscapes makes a URL that has just been parsed keep the escapes of its path. If one character, such as a bar,
// is not escaped and should be, net/url escapes the decoded path anew, and %2F becomes a slash.
func KeepEscapes(u *url.URL) {
	if u.RawPath != "" {
		u.RawPath = notInPath.ReplaceAllStringFunc(u.RawPath, url.PathEscape)
	}
}

// prefixPath puts the path of server before that of u.
func prefixPath(u, server *url.URL) {
	prefix, escaped := server.Path, server.EscapedPath()
	if strings.HasSuffix(escaped, "/") {
		prefix, escaped = prefix[:len(prefix)-1], escaped[:len(escaped)-1]
	}
	if prefix != "" {
		u.Path, u.RawPath = prefix+u.Path, escaped+u.EscapedPath()
	}
}
