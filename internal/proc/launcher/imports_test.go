//go:build linux && (amd64 || arm64)

package launcher

import (
	"go/build"
	"slices"
	"testing"
)

// These are initialised by the time that syscall is. The package's comment says why that matters.
var earlyPackages = []string{"errors", "runtime", "syscall", "unsafe"}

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
