package edit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func text(t *rapid.T, label string) []byte {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\r\n", "\n", "d\r\n"}), 0, 12).Draw(t, label)
	return []byte(strings.Join(lines, "") + rapid.SampledFrom([]string{"", "", "end"}).Draw(t, label+" end"))
}

func TestFollowFindsUnchangedLines(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		before, after := text(t, "before"), text(t, "after")
		oldLines, newLines := slices.Collect(bytes.Lines(before)), slices.Collect(bytes.Lines(after))
		hunks := Compare(before, after)
		for i, line := range oldLines {
			to, unchanged := hunks.Follow(i + 1)
			if unchanged && !bytes.Equal(newLines[to-1], line) {
				t.Fatalf("line %d, %q, is said to be line %d, %q", i+1, line, to, newLines[to-1])
			}
		}
		if (len(hunks) == 0) != bytes.Equal(before, after) {
			t.Fatalf("%d hunks", len(hunks))
		}
	})
}

func TestRestoreKeepsEndings(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		original := append([]byte(rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark")), text(t, "text")...)
		if got := Restore(original, Normalize(original)); !bytes.Equal(got, original) {
			t.Fatalf("got %q", got)
		}
	})
	got := Restore([]byte("\uFEFFa\r\nb\nc\r\n"), []byte("a\nnew\nb\nc\n"))
	if want := "\uFEFFa\r\nnew\r\nb\nc\r\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGitAppliesPatch(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	changes := []Change{
		{filepath.Join(dir, "a file.go"), []byte("one\r\ntwo\r\n"), []byte("one\r\n2\r\n")},
		{filepath.Join(dir, "ünï.go"), []byte("no newline"), []byte("still none")},
		{filepath.Join(dir, "new.go"), nil, []byte("new\n")},
		{filepath.Join(dir, "old.go"), []byte("old\n"), nil},
	}
	for _, c := range changes {
		if c.Before != nil {
			mustWrite(t, c.Path, string(c.Before))
		}
	}
	git := exec.Command("git", "apply")
	git.Dir, git.Stdin = dir, strings.NewReader(Patch(dir, changes))
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, c := range changes {
		if got, _ := ReadDisk(c.Path); !bytes.Equal(got, c.After) {
			t.Errorf("%s holds %q, want %q", c.Path, got, c.After)
		}
	}
}

func mustWrite(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
}

func TestWriteIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	mustWrite(t, a, "a")
	mustWrite(t, b, "edited meanwhile")
	err := Write([]Change{{a, []byte("a"), []byte("A")}, {b, []byte("b"), []byte("B")}})
	if err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("error: %v", err)
	}
	entries, _ := os.ReadDir(dir)
	if got, _ := os.ReadFile(a); string(got) != "a" || len(entries) != 2 {
		t.Errorf("a holds %q, and there are %d files", got, len(entries))
	}
}

func TestWriteKeepsLinksAndModes(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	mustWrite(t, target, "old")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(target)
	if err := Write([]Change{{link, []byte("old"), []byte("new")}}); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Stat(target)
	entries, _ := os.ReadDir(dir)
	if got, _ := os.ReadFile(target); string(got) != "new" || after.Mode() != before.Mode() || len(entries) != 2 {
		t.Errorf("the target holds %q with mode %v, and there are %d files", got, after.Mode(), len(entries))
	}
}
