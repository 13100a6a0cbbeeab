package edit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Patch returns changes as a unified diff in git's format, with paths
// relative to dir.
func Patch(dir string, changes []Change) string {
	var patch strings.Builder
	for _, c := range changes {
		name := Relative(dir, c.Path)
		from, to := quotePath("a/"+name), quotePath("b/"+name)
		fmt.Fprintf(&patch, "diff --git %s %s\n", from, to)
		if strings.Contains(name, " ") {
			// The tab tells patch(1) where the name ends.
			from, to = from+"\t", to+"\t"
		}
		switch {
		case c.Before == nil:
			patch.WriteString("new file mode 100644\n")
			from = "/dev/null"
		case c.After == nil:
			patch.WriteString("deleted file mode 100644\n")
			to = "/dev/null"
		}
		_, hunks, _ := bytes.Cut(diff.Diff(from, c.Before, to, c.After), []byte("\n")) // the first line is not in git's format
		patch.Write(hunks)
	}
	return patch.String()
}

func quotePath(name string) string {
	if strings.ContainsAny(name, "\"\\\t\n") {
		return strconv.Quote(name)
	}
	return name
}

// Relative returns path as seen from dir, with forward slashes.
func Relative(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// CommonDir returns the deepest directory that holds dir and all of paths.
func CommonDir(dir string, paths ...string) string {
	for _, path := range paths {
		for !Within(dir, path) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// WorkTree returns the top of the git work tree that holds dir. Git reads a
// patch's paths from there, and silently skips those that it cannot place.
func WorkTree(dir string) (top string, found bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if filepath.Dir(dir) == dir {
			return "", false
		}
	}
}
