// Package testmodule makes small real modules for tests.
package testmodule

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// SkipSlow skips a slow end-to-end test, unless it runs with -tags e2e.
func SkipSlow(t testing.TB) {
	t.Helper()
	if !EndToEnd {
		t.Skip("slow; -tags e2e runs it")
	}
}

// Side returns one version of a text in which the lines that start with "-" are
// only in the old version, and those with "+" only in the new.
func Side(text []byte, isNew bool) string {
	own, other := "-", "+"
	if isNew {
		own, other = other, own
	}
	var out strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, other) {
			out.WriteString(strings.TrimPrefix(line, own))
		}
	}
	return out.String()
}

// Extract writes a txtar archive to a new directory, with a go.mod for the
// module example.com/m unless it has one.
func Extract(t testing.TB, archive string) string {
	t.Helper()
	files := map[string]string{"go.mod": "module example.com/m\n\ngo 1.24\n"}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files[f.Name] = string(f.Data)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	Write(t, dir, files)
	return dir
}

// Write adds files to a directory.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// Open extracts an archive and loads all its packages.
func Open(t testing.TB, archive string) *gotool.Project {
	t.Helper()
	return OpenTargets(t, Extract(t, archive), "./...")
}

// OpenTargets loads packages in a workspace that lasts as long as the test.
func OpenTargets(t testing.TB, dir string, targets ...string) *gotool.Project {
	t.Helper()
	ws := workspace.New(dir, nil)
	t.Cleanup(ws.Close)
	project, err := ws.Open(t.Context(), targets, gotool.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	return project
}
