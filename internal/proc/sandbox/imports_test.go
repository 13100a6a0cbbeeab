//go:build linux && (amd64 || arm64)

package sandbox

import (
	"go/build"
	"slices"
	"testing"
)

// None of these imports os. The package's comment says why that matters.
var earlyPackages = []string{"bytes", "cmp", "errors", "math", "runtime", "slices", "strconv", "strings", "syscall", "time", "unsafe", "golang.org/x/sys/unix"}

func TestImportsOnlyEarlyPackages(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if !slices.Contains(earlyPackages, path) {
			t.Errorf("it imports %s, which may delay the launcher", path)
		}
	}
}
