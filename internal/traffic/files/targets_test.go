package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/traffic"
)

func read(t *testing.T, text string) (string, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{"targets": text, "body.json": "{}\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	file, err := Open(filepath.Join(dir, "targets"), FormatAny)
	if err != nil {
		return "", err
	}
	defer file.Close()
	requests, _, err := file.ReadAll()
	var lines strings.Builder
	for r := range requests.Map(traffic.Defaults{Header: traffic.Header{{Name: "x-id", Value: "0"}}}.Apply).All() {
		fmt.Fprintf(&lines, "%s %s %v %q\n", r.Method, r.URL, r.Header, r.Body)
	}
	return lines.String(), err
}

func TestTargetsAsPeopleSaveThem(t *testing.T) {
	const want = "GET http://h/a?b=c%20d [{x-id 0}] \"\"\nPOST https://[::1]:8/ [{Referer http://r/} {X-ID 1}] \"{}\\r\\n\"\n"
	const clean = "GET http://h/a?b=c%20d\n\nPOST https://[::1]:8/\nReferer: http://r/\nX-ID: 1\n@body.json\n"
	for name, text := range map[string]string{
		"clean":   clean,
		"Windows": "\ufeff" + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n")),
		"UTF-16":  "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"typed":   "# mine\n  HTTP://h/a?b=c d#top \npost\thttps://[::1]:8/ # mine\n\n# why\nReferer:http://r/\n X-ID : 1\n\n@ body.json",
		"JSON":    `{"url": "http://h/a?b=c%20d"}` + "\r\n\n" + `{"method": "post", "url": "https://[::1]:8/", "body": "e30NCg==", "header": {"X-ID": "1", "Referer": ["http://r/"]}}`,
	} {
		if got, err := read(t, text); got != want || err != nil {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
	long := "http://h/" + strings.Repeat("x", 1<<20)
	if got, err := read(t, long); err != nil || !strings.Contains(got, long) {
		t.Errorf("a long line: %v", err)
	}
}

func TestBadTargetsGiveTheLineAndTheFixButNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"\n# none\n":                                   "has no targets",
		"GET http://h/\nGET":                           `line 2: "GET" has no URL; write METHOD URL`,
		"GET /a?token=sesame":                          "line 1: \"/a?token=REDACTED\" has no host; write it as http://HOST/a",
		"http://h/\n\nlocalhost:8080/a":                `line 3: "localhost:8080/a" is not a URL; begin it with http://`,
		"GET ftp://ann:sesame@h/":                      "use http or https",
		"GET http://ann:ses/sesame@h/":                 "special characters",
		"GET http://{{csv:user}}:sesame@h/":            "has a placeholder before its path",
		"GET http://{{csv:host}}/a":                    "has a placeholder before its path",
		"GET http://h:99999/":                          "ports go from 1 to 65535",
		"Authorization: sesame\nGET http://h/":         "line 1: a header comes before any target",
		"GET http://h/\nAuthorization sesame":          "line 2: \"Authorization\" is followed by neither a URL nor a colon",
		"GET http://h/\nA: sesame\rB: 1":               "line 2: the value of the header A has a line break",
		"POST http://h/\n@missing":                     "line 2: cannot read the body",
		"POST http://h/\n{\"a\": 1}":                   "line 2: this is JSON; put a body in a file",
		"[\n{\"url\": \"http://h/\"}]":                 "line 1: this is not a whole JSON object; write one object a line",
		`{"url": "http://h/", "body": "{sesame}"}`:     `line 1: "body" is not base64`,
		`{"url": "http://h/", "headers": {}}`:          `"headers" would not be sent`,
		"GET http://h/\nlocalhost:8080":                "line 2: \"localhost:8080\" is not a URL",
		"GET http://h/\nGET: http://h/":                "line 2: GET is followed by a colon",
		"GET http://h/\nAuthorization Bearer sesame/x": "line 2:",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func parseTargets(text string) (requests []traffic.Request, err error) {
	p := targetParser{yield: func(r traffic.Request) bool { requests = append(requests, r); return true }}
	err = p.parse(strings.NewReader(text))
	return requests, err
}

func FuzzTargets(f *testing.F) {
	f.Add("GET http://h/a\nA: b\n\nhttp://h:1/?c d")
	f.Add(`{"method": "GET", "url": "http://h/", "header": {"A": ["b"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "@") {
			t.Skip("it would read any file")
		}
		requests, _ := parseTargets(text)
		for _, r := range requests {
			if strings.ContainsAny(r.Method+r.URL.Host+r.URL.RequestURI(), " \r\n") || strings.ContainsAny(fmt.Sprint(r.Header), "\r\n") {
				t.Fatalf("%+v would break its lines", r)
			}
		}
	})
}
