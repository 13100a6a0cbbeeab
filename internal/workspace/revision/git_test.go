package revision

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestCheckoutGivesFilesAsGitWritesThem(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := testmodule.Extract(t, "")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) {
		t.Helper()
		if out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	git("init", "-q")
	git("config", "filter.shout.clean", "tr A-Z a-z")
	git("config", "filter.shout.smudge", "tr a-z A-Z")
	testmodule.Write(t, dir, map[string]string{
		".gitattributes": "*.dos text eol=crlf\n*.loud filter=shout\n",
		"a.dos":          "old\r\n", "touched.dos": "never checked out\n", "a.loud": "OLD\n", "endings": "old\n", "gone": "old\n", "script": "same\n",
	})
	must(os.Symlink("gone", filepath.Join(dir, "link")))
	git("add", ".")
	git("commit", "-qm", "base")

	testmodule.Write(t, dir, map[string]string{"a.dos": "new\r\n", "a.loud": "NEW\n", "endings": "old\r\n", "added": "new\n"})
	must(os.Chtimes(filepath.Join(dir, "touched.dos"), time.Time{}, time.Now().Add(time.Hour)))
	must(os.Remove(filepath.Join(dir, "gone")))
	must(os.Chmod(filepath.Join(dir, "script"), 0o755))
	must(os.Remove(filepath.Join(dir, "link")))
	must(os.Symlink("added", filepath.Join(dir, "link")))

	base, err := Checkout(t.Context(), dir, "HEAD", t.TempDir(), func(string) bool { return true })
	must(err)
	got := make(map[string]string)
	for path, content := range base.Tree {
		got[edit.Relative(dir, path)] = string(content)
	}
	for _, u := range base.Unapplied {
		got[edit.Relative(dir, u.Path)] = string(u.Why)
	}
	want := map[string]string{"a.dos": "old\r\n", "a.loud": "OLD\n", "endings": "old\n", "gone": "old\n", "added": "", "script": "has another mode", "link": "is a symbolic link"}
	if !maps.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
