//go:build unix

package gotool

import (
	"slices"
	"testing"
)

func TestParseFileLog(t *testing.T) {
	got := ParseFileLog([]byte("# test log\ngetenv HOME\nopen a b.txt\nopen ./a b.txt\nchdir /other\nopen ../c\nstat d\n"), "/m")
	if !slices.Equal(got.Opened, []string{"/m/a b.txt", "/c"}) || !slices.Equal(got.Statted, []string{"/other/d"}) {
		t.Errorf("got %q", got)
	}
}

func TestUnmask(t *testing.T) {
	tool := &Tool{dir: "/m", scratch: "/tmp/my files"}
	for message, want := range map[string]string{
		"/tmp/my files/copy-12/m/a.go:3: see /tmp/my files/overlay-3/dep/b.go": "a.go:3: see /dep/b.go",
		"../tmp/overlay-3/m/sub/a.go:3":                                        "sub/a.go:3",
		"/tmp/my files/bin-1/a.test":                                           "/tmp/my files/bin-1/a.test",
	} {
		if got := tool.unmask(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
