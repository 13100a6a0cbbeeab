package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// A file is what a path leads to. It need not exist.
type file struct {
	named string      // the absolute path as it was written
	real  string      // the same with no symbolic link in it
	info  fs.FileInfo // nil if there is nothing yet
}

func locate(path string) file {
	f := file{real: resolve(path)}
	f.named, _ = filepath.Abs(path)
	f.info, _ = os.Stat(path)
	return f
}

// openFile returns the file that a standard stream is redirected to, if it is.
func openFile(stream *os.File) file {
	if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() {
		return file{info: info}
	}
	return file{}
}

// is holds for hard links, and for two names of a file that is not there yet.
func (f file) is(other file) bool {
	if f.info != nil && other.info != nil {
		return os.SameFile(f.info, other.info)
	}
	return f.real != "" && f.real == other.real
}

// holds reports whether other is f, or lies below it.
func (f file) holds(other file) bool { return edit.Within(f.real, other.real) }

// resolve follows symbolic links, also those to what does not exist yet. It
// cleans the path only afterwards, as "link/.." is not where the link is.
func resolve(path string) string {
	const separator, mostLinks = string(filepath.Separator), 40
	if cwd, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = cwd + separator + path
	}
	missing := ""
	for links := 0; links < mostLinks; {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(real, missing)
		}
		dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
		if target, err := os.Readlink(path); err == nil {
			if path, links = target, links+1; !filepath.IsAbs(target) {
				path = dir + target
			}
		} else if dir == "" || name == "" {
			break
		} else {
			path, missing = dir, filepath.Join(name, missing)
		}
	}
	return filepath.Join(path, missing)
}

// isStreamName reports whether a path, such as /dev/stdout, asks for an open stream on purpose.
func isStreamName(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}
