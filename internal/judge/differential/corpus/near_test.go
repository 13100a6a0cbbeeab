package corpus

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNearTakesSmallTestData(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"p.go": "package p", "_test.txt": "no folder", "other/a": "no test data", "_tests/a": "a",
		"testdata/large":            strings.Repeat("x", nearFile+1),
		"testdata/fuzz/FuzzP/bad":   "go test fuzz v1\nint(\n",
		"testdata/fuzz/FuzzP/entry": "go test fuzz v1\nstring(\"b\")\n",
	})
	if got := describe(Near(dir)); !slices.Equal(got, []string{`a "a"`, "entry [{b true 0 false}]"}) {
		t.Errorf("got %q", got)
	}
	if got := Near(filepath.Join(dir, "missing")); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestNearKeepsToItsLimitsAndReachesEveryFolder(t *testing.T) {
	for _, c := range []struct{ files, size, want int }{{nearInputs + 5, 1, nearInputs}, {40, nearFile, nearTotal / nearFile}} {
		contents := map[string]string{"testdata/z/last": "z"}
		for i := range c.files {
			contents[fmt.Sprint("testdata/a/", i)] = strings.Repeat("x", c.size)
		}
		got := Near(folderOf(t, contents))
		if len(got) != c.want || filepath.Base(got[1].Name) != "last" {
			t.Errorf("%+v: got %d inputs", c, len(got))
		}
	}
}
