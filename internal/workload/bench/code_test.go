package bench

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

const benchmarkFile = `package p

import (
	"testing"

	maker "example.com/p/internal/gen"
	"example.com/p/other"
)

//go:embed words.txt
var words string

const size = 100

func init() { load("../corpus/*", "cases/case%d.json", "testdata/input.txt") }

// BenchmarkA is fast.
func BenchmarkA(b *testing.B) { maker.Run(words, size) }

func TestB(t *testing.T) { other.Run("golden.txt") }
`

func codeOf(t *testing.T, text string) Code {
	pkg := &gotool.Package{Dir: t.TempDir(), TestGoFiles: []string{"p_test.go"}}
	return BenchmarkCode(edit.Empty().With(edit.Tree{filepath.Join(pkg.Dir, "p_test.go"): []byte(text)}), pkg)["BenchmarkA"]
}

func TestWhatCountsAsABenchmarksCode(t *testing.T) {
	code := codeOf(t, benchmarkFile)
	for word, counts := range map[string]bool{"words.txt": true, "100": true, "input.txt": true, "is fast": false, "golden.txt": false} {
		if changed := codeOf(t, strings.Replace(benchmarkFile, word, "7", 1)).Text != code.Text; changed != counts {
			t.Errorf("an edit of %q changes it: %t", word, changed)
		}
	}
	if want := []string{"example.com/p/internal/gen", "testing"}; !slices.Equal(code.Imports, want) {
		t.Errorf("it imports %v", code.Imports)
	}
	for file, want := range map[string]bool{
		"words.txt": true, "../corpus/deep/a.bin": true, "cases/case7.json": true, "testdata/input.txt": true,
		"golden.txt": false, "testdata/other.txt": false, "README.md": false, "../README.md": false, "../corpus/doc.go": false,
	} {
		if code.Names(file) != want {
			t.Errorf("it names %s: %t", file, !want)
		}
	}
}
