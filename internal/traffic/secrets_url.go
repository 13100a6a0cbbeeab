package traffic

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

var (
	userInfo = regexp.MustCompile(`^(\w+://|[^/])[^?]*@`)
	// plainAt is a URL whose "@" is in its path, as its host is well-formed.
	plainAt     = regexp.MustCompile(`^(\w+://)?([\w.-]+|\[[\w:%]+\])(:\d+)?/`)
	origin      = regexp.MustCompile(`^(\w+:/+|//)?[^/?#]*`)
	urlInText   = regexp.MustCompile(`(\w+://(\S*@)?|[\w.-]*:\d+/)[^\s"<>]*[^\s"<>'.,:;)\]]`)
	queryInText = regexp.MustCompile(`[?#]\w[^\s"'<>=]*=[^\s"'<>]*`)
)

// Redact returns u as a report may show it: with no user or password, and only ordinary values in its path and query.
func Redact(u *url.URL) string { return forReports.url(u).String() }

// RedactAll is Redact for URLs that are shown together. Those that differ only in what is
// masked end in "#1", "#2" and so on, in order. A number gives nothing away, as a hash would.
func RedactAll(urls []*url.URL) []string {
	type label struct {
		text   string
		number int
	}
	labels, alike := map[string]label{}, map[string]int{}
	shown := make([]string, len(urls))
	for i, u := range urls {
		shown[i] = u.String()
		if _, known := labels[shown[i]]; !known {
			text := Redact(u)
			alike[text]++
			labels[shown[i]] = label{text, alike[text]}
		}
	}
	for i, whole := range shown {
		l := labels[whole]
		if shown[i] = l.text; alike[l.text] > 1 {
			shown[i] += "#" + strconv.Itoa(l.number)
		}
	}
	return shown
}

// RedactText is Redact for text that may not be a well-formed URL.
func RedactText(text string) string { return forReports.urlText(text) }

// RedactURLs applies RedactText to each URL in text.
func RedactURLs(text string) string { return urlInText.ReplaceAllStringFunc(text, RedactText) }

// MaskText masks a value that a server gave: the members of JSON that are named as credentials, and its URLs.
// The rest stays, as it is shown to say how two answers differ.
func MaskText(text string) string {
	masked, rest := rewriteJSON([]byte(text), func(v jsonValue) string {
		if !v.isName && (v.inCredential || IsSecret(v.name, v.text)) {
			return Mask
		}
		return v.text
	})
	text = urlInText.ReplaceAllStringFunc(string(masked)+string(rest), forReplay.urlText)
	return queryInText.ReplaceAllStringFunc(text, func(query string) string { return query[:1] + forReplay.query(query[1:]) })
}

func (m masker) url(u *url.URL) *url.URL {
	shown := *u
	if u.User != nil {
		m.hide("Authorization", BasicOf(u.User))
	}
	shown.User, shown.RawQuery, shown.Fragment, shown.RawFragment = nil, m.query(u.RawQuery), "", ""
	path := u.EscapedPath()
	if masked := m.path(path); masked != path && !isMethod(u.Scheme, u.Path) {
		shown.Path, shown.RawPath = unescape(masked, url.PathUnescape), masked
	}
	return &shown
}

func (m masker) urlText(text string) string {
	if found := userInfo.FindStringSubmatch(text); found != nil {
		end := len(found[0])
		if plainAt.MatchString(text) {
			end = 0
		} else if host := origin.FindString(text); strings.Contains(host, "@") {
			end = strings.LastIndex(host, "@") + 1
		}
		if scheme := found[1]; end > 0 {
			if !strings.HasSuffix(scheme, "://") {
				scheme = ""
			}
			m.hide("Authorization", Basic(text[len(scheme):end-1]))
			text = scheme + text[end:]
		}
	}
	host := origin.FindString(text)
	rest, fragment, hasFragment := strings.Cut(text[len(host):], "#")
	path, query, hasQuery := strings.Cut(rest, "?")
	if scheme, _, found := strings.Cut(host, "://"); !found || !isMethod(scheme, path) {
		path = m.path(path)
	}
	if text = host + path; hasQuery {
		text += "?" + m.query(query)
	}
	if hasFragment {
		text += "#" + m.query(fragment)
	}
	return text
}

// path takes and returns an escaped path.
func (m masker) path(path string) string {
	segments, before := strings.Split(path, "/"), ""
	for i, segment := range segments {
		fields := strings.Split(segment, ";")
		plain := unescape(fields[0], url.PathUnescape)
		if strings.Contains(fields[0], "=") {
			fields[0] = m.parameter(fields[0])
		} else if !m.use.Segment(before, plain) {
			fields[0] = m.hide("the path", plain)
		}
		for j := 1; j < len(fields); j++ {
			fields[j] = m.parameter(fields[j])
		}
		segments[i], before = strings.Join(fields, ";"), plain
	}
	return strings.Join(segments, "/")
}

// query takes and returns a query or a form.
func (m masker) query(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		parameters[i] = m.parameter(parameter)
	}
	return strings.Join(parameters, "&")
}

func (m masker) parameter(parameter string) string {
	rawName, raw, _ := strings.Cut(parameter, "=")
	name, value := unescape(rawName, url.QueryUnescape), unescape(raw, url.QueryUnescape)
	if !ordinary.Name(name) {
		return m.hide("the query", parameter)
	}
	masked := m.value(name, value)
	if masked == value {
		return parameter
	} else if masked == Mask {
		m.hide(name, raw) // which a log may have as it came
	}
	return rawName + "=" + url.QueryEscape(masked)
}

// unescape returns text as it is if it is not well-formed.
func unescape(text string, decode func(string) (string, error)) string {
	if plain, err := decode(text); err == nil {
		return plain
	}
	return text
}

var methodPath = regexp.MustCompile(`^/\w+(\.\w+)*/\w+$`)

// isMethod reports whether a URL names a gRPC method, whose name is no secret.
func isMethod(scheme, path string) bool { return IsGRPCScheme(scheme) && methodPath.MatchString(path) }
