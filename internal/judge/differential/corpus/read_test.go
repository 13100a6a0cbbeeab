package corpus

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

func folderOf(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func describe(inputs []Input) (lines []string) {
	for _, in := range inputs {
		line := filepath.Base(in.Name)
		if in.Data != nil {
			line += fmt.Sprintf(" %q", in.Data)
		}
		if in.Args != nil {
			line += fmt.Sprint(" ", in.Args)
		}
		if in.Request != nil {
			line += " " + in.Request.Method + " " + in.Request.URL.Path
		}
		lines = append(lines, line)
	}
	return lines
}

func recording(paths ...string) string {
	var text []byte
	for i, path := range paths {
		request := traffic.Request{Method: "GET", URL: &url.URL{Scheme: "http", Host: "shop", Path: path}, At: time.Unix(int64(i+1), 0)}
		text = files.AppendGor(text, request, int64(i))
	}
	return string(text)
}

func TestReadTellsTheSortsApart(t *testing.T) {
	dir := folderOf(t, map[string]string{
		".git/HEAD":   "hidden",
		"a.txt":       "\ufeffone\r\n",
		"b/empty":     "",
		"b/fuzz":      "go test fuzz v1\nint(3)\n",
		"c.gor":       recording("/z", "/a"),
		"d.targets":   "\ufeffPOST http://shop/buy\r\nGET http://shop/\r\n",
		"e.json":      `{"a": 1}`,
		"f.numbers":   "1 2 3",
		"g.url":       "http://shop/x",
		"h.malformed": "GET http://shop/\nnonsense\n",
	})
	want := []string{
		`a.txt "\ufeffone\r\n"`, `empty ""`, "fuzz [{ false 3 false}]", "c.gor GET /z", "c.gor GET /a", "d.targets POST /buy", "d.targets GET /",
		`e.json "{\"a\": 1}"`, `f.numbers "1 2 3"`, "g.url GET /x", `g.url "http://shop/x"`, `h.malformed "GET http://shop/\nnonsense\n"`,
	}
	inputs, err := Read([]string{dir, filepath.Join(dir, "a.txt"), filepath.Join(dir, "b")})
	if got := describe(inputs); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadFollowsLinksButNotInCircles(t *testing.T) {
	dir := folderOf(t, map[string]string{"real/a": "a"})
	for link, target := range map[string]string{"link": "real", "real/b": "a", "real/circle": ".", "real/dangling": "nothing"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	inputs, err := Read([]string{filepath.Join(dir, "link")})
	if got := describe(inputs); err != nil || !slices.Equal(got, []string{`a "a"`, `b "a"`}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"hidden/.keep": "",
		"fuzz/bad":     "go test fuzz v1\nint(1)\nint(x)\n",
		"later":        "go test fuzz v2\nint(1)\n",
		"bare":         "go test fuzz v1\n",
		"large":        strings.Repeat("x y\n", maxFile/4+1),
		"targets":      "# the shop\r\nGET http://shop/\r\nnonsense\r\n",
		"cut.gor":      recording("/a")[:50],
		"many":         strings.Repeat("GET http://shop/\n", maxInputs+1),
		"heavy":        strings.Repeat("POST http://shop/\n@large\n", maxTotal/maxFile),
	})
	for name, want := range map[string]string{
		"missing": "there is no file or folder", "hidden": "has no files", "fuzz": `bad, line 3: "int(x)" is not a value`,
		"later": `not "go test fuzz v2"`, "bare": "needs a value", "large": "limit of 4 MB", "targets": "targets, line 3",
		"cut.gor": "no whole HTTP/1 request", "many": "limit of 50,000 inputs", "heavy": "limit of 64 MB",
	} {
		if _, err := Read([]string{filepath.Join(dir, name)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if _, err := Read([]string{"read.go"}); err == nil {
		t.Error("a relative path was read")
	}
}
