package revision

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestApply(t *testing.T) {
	dir := testmodule.Extract(t, "-- sub/a.go --\none\ntwo\nthree\n")
	testmodule.Write(t, dir, map[string]string{"dos.go": "one\r\ntwo\r\nthree\r\n"})
	const hunk = "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
	edited := map[string]string{"sub/a.go": "one\n2\nthree\n"}
	for name, c := range map[string]struct {
		patch string
		want  map[string]string // "" for a file that is deleted
		err   string
	}{
		"git":                     {patch: "diff --git a/sub/a.go b/sub/a.go\n--- a/sub/a.go\n+++ b/sub/a.go\n" + hunk, want: edited},
		"a mail around it":        {patch: "Subject: faster\n\n---\n--- a/sub/a.go\n+++ b/sub/a.go\n" + hunk + "-- \n2.39\n", want: edited},
		"two trees":               {patch: "--- /tmp/old/sub/a.go\tdate\n+++ /tmp/new/sub/a.go\tdate\n" + hunk, want: edited},
		"a copy elsewhere":        {patch: "--- sub/a.go\n+++ /tmp/faster.go\n" + hunk, want: edited},
		"moved lines":             {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n" + strings.ReplaceAll(hunk, "1,3", "40,3"), want: edited},
		"no last newline":         {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n" + strings.TrimSuffix(hunk, "\n"), want: edited},
		"a CRLF file":             {patch: "--- a/dos.go\n+++ b/dos.go\n" + hunk, want: map[string]string{"dos.go": "one\r\n2\r\nthree\r\n"}},
		"a new file":              {patch: "--- /dev/null\n+++ b/sub/b.go\n@@ -0,0 +1 @@\n+new\n", want: map[string]string{"sub/b.go": "new\n"}},
		"a deleted file":          {patch: "--- a/sub/a.go\n+++ /dev/null\n@@ -1,3 +0,0 @@\n-one\n-two\n-three\n", want: map[string]string{"sub/a.go": ""}},
		"a rename":                {patch: "diff --git a/sub/a.go b/c.go\nrename from sub/a.go\nrename to c.go\n", want: map[string]string{"sub/a.go": "", "c.go": "one\ntwo\nthree\n"}},
		"applied already":         {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1,2 +1,2 @@\n one\n-2\n+two\n", err: "applied already"},
		"another module":          {patch: "--- a/x.go\n+++ b/x.go\n" + hunk, err: "x.go is not in"},
		"cut short":               {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1,3 +1,3 @@\n one\n", err: "not a valid unified diff"},
		"a count that is short":   {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1,1 +1,1 @@\n-one\n+1\n two\n-three\n+3\n", err: "line 7 lies past the count of the hunk at line 3"},
		"short, and untidy":       {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1 +1 @@\n-one\n+1\n\ntwo\n+3\n", err: "line 8 lies past"},
		"short, then a file":      {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1 +1 @@\n-one\n+1\n+more\n--- a/dos.go\n+++ b/dos.go\n" + hunk, err: "line 6 lies past"},
		"a series of mails":       {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n" + hunk + "-- \n2.39\n\nFrom " + strings.Repeat("a", 40) + " Mon\n\n- a list\n---\n--- a/dos.go\n+++ b/dos.go\n" + hunk, want: map[string]string{"sub/a.go": "one\n2\nthree\n", "dos.go": "one\r\n2\r\nthree\r\n"}},
		"a file only named":       {patch: "Only in new/sub: b.go\n--- a/sub/a.go\n+++ b/sub/a.go\n" + hunk, err: "Only in new/sub: b.go"},
		"binary files only named": {patch: "--- a/sub/a.go\n+++ b/sub/a.go\n" + hunk + "Binary files a/x and b/x differ\n", err: "--binary"},
		"a symbolic link":         {patch: "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+sub\n", err: "symbolic link"},
		"not a patch at all":      {patch: "package main\n", err: "holds no unified diff"},
	} {
		patched, err := Apply([]byte(c.patch), []string{dir})
		got := make(map[string]string)
		for path, content := range patched.Tree {
			got[edit.Relative(dir, path)] = string(content)
		}
		if !maps.Equal(got, c.want) || (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestADamagedPatchStaysInTheModule(t *testing.T) {
	dir := testmodule.Extract(t, "-- sub/a.go --\none\ntwo\nthree\n")
	const whole = "diff --git a/sub/a.go b/sub/a.go\n--- a/sub/a.go\n+++ b/sub/a.go\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n--- /dev/null\n+++ b/sub/../b.go\n@@ -0,0 +1 @@\n+new\n"
	property.Check(t, func(t *rapid.T) {
		patched, _ := Apply(property.Damage(t, []byte(whole)), []string{dir})
		for path := range patched.Tree {
			if !filepath.IsLocal(edit.Relative(dir, path)) {
				t.Fatalf("it writes %s", path)
			}
		}
	})
}
