package traffic

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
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
	secretName = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|token$|token[^s]|secret($|[^a]|a[^r])|^sig$|passw|pwd|credential|cookie|signature|jwt|jsessionid|(api|access|subscription|private|app|client)[-_.]?key$`)
	// These names are as often those of plain data, so only a long value counts.
	doubtfulName  = regexp.MustCompile(`(?i)(^|[-_.])key$|session|^(pass|code)$`)
	harmlessName  = regexp.MustCompile(`(?i)(page|next|prev|previous|continuation|sync|cursor)[-_.]?token$|token[-_.]?(type|count)$|^idempotency-key$`)
	userInfo      = regexp.MustCompile(`^(\w+://|[^/])[^?]*@`)
	pathParameter = regexp.MustCompile(`;(\w+)=[^/;]*`)
	urlInText     = regexp.MustCompile(`(\w+://|[\w.-]*:\d+/)\S*`)
	queryInText   = regexp.MustCompile(`[?#]\w[^\s"'<>]*`)
	formPart      = regexp.MustCompile(`(?is)(content-disposition: *form-data; *name="([^"]*)".*?\r\n\r\n).*?(\r\n--)`)
)

// IsSecret reports whether a header, a parameter or a JSON member looks like a credential.
func IsSecret(name, value string) bool {
	const longEnough = 16
	return (secretName.MatchString(name) || len(value) >= longEnough && doubtfulName.MatchString(name)) && !harmlessName.MatchString(name)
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

// RedactArgument is RedactURLs for a program's argument, which may also be a secret such as -password=x.
func RedactArgument(arg string) string {
	if name, value, ok := strings.Cut(arg, "="); ok && !strings.Contains(name, "/") && IsSecret(name, value) {
		return name + "=" + Mask
	}
	return RedactURLs(arg)
}

func redactPath(path string) string {
	return pathParameter.ReplaceAllStringFunc(path, func(parameter string) string { return ";" + redactQuery(parameter[1:]) })
}

func redactQuery(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		name, value, ok := strings.Cut(parameter, "=")
		plainName, _ := url.QueryUnescape(name)
		inner, _ := url.QueryUnescape(value) // which may be a URL with a query of its own
		if ok && IsSecret(cmp.Or(plainName, name), value) {
			parameters[i] = name + "=" + Mask
		} else if path, query, isURL := strings.Cut(inner, "?"); isURL && len(query) < 2000 {
			if masked := redactQuery(query); masked != query {
				parameters[i] = name + "=" + url.QueryEscape(path+"?"+masked)
			}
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
		r.Body = maskJSON(r.Body)
	} else if strings.Contains(kind, "multipart/form-data") {
		r.Body = formPart.ReplaceAllFunc(r.Body, func(part []byte) []byte {
			if m := formPart.FindSubmatch(part); IsSecret(string(m[2]), "") {
				return slices.Concat(m[1], []byte(Mask), m[3])
			}
			return part
		})
	} else if len(text) > 0 && strings.Contains(kind, "x-www-form-urlencoded") {
		r.Body = []byte(redactQuery(string(r.Body)))
	}
	return r
}

// MaskText masks the credentials in a value that a server gave, which may be JSON or hold URLs.
func MaskText(text string) string {
	return queryInText.ReplaceAllStringFunc(RedactURLs(string(maskJSON([]byte(text)))), func(query string) string { return query[:1] + redactQuery(query[1:]) })
}

// maskJSON masks each string and number under a secret's name, and leaves all other bytes as they are.
func maskJSON(text []byte) (masked []byte) {
	type level struct {
		isObject, wantsName bool
		name                string
		isSecret            bool // all that it holds
	}
	decoder, levels, copied := json.NewDecoder(bytes.NewReader(text)), []level{{}}, 0
	for decoder.UseNumber(); ; {
		from := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return append(masked, text[copied:]...)
		}
		at, value := &levels[len(levels)-1], fmt.Sprint(token)
		delimiter, _ := token.(json.Delim)
		switch isName := at.wantsName; {
		case delimiter == '}' || delimiter == ']':
			levels = levels[:len(levels)-1]
			continue
		case isName:
			at.name, at.wantsName = value, false
			continue
		}
		at.wantsName = at.isObject
		_, isString := token.(string)
		_, isNumber := token.(json.Number)
		if isSecret := at.isSecret || IsSecret(at.name, value); delimiter != 0 {
			levels = append(levels, level{isObject: delimiter == '{', wantsName: delimiter == '{', isSecret: isSecret})
		} else if to := int(decoder.InputOffset()); isSecret && (isString || isNumber) {
			start := to - len(bytes.TrimLeft(text[from:to], " \t\r\n:,"))
			if masked, copied = append(masked, text[copied:start]...), to; isString {
				masked = append(masked, `"`+Mask+`"`...)
			} else {
				masked = append(masked, '0') // so that it still is a number
			}
		}
	}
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
