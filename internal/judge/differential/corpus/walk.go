package corpus

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// A file is a regular one, with its size.
type file struct {
	path string
	size int64
}

// filesBelow yields the regular files below a folder in the order of their names, and an error for
// each folder that cannot be listed. It passes over hidden names, such as .git. It follows a link
// to a file, but not one to a folder, which could lead in a circle.
func filesBelow(dir string) iter.Seq2[file, error] {
	return func(yield func(file, error) bool) {
		root := dir + string(filepath.Separator)                                           // so that dir itself may be a link
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // errors are yielded
			goOn := true
			isHidden := path != root && strings.HasPrefix(filepath.Base(path), ".")
			switch {
			case err != nil:
				goOn = yield(file{}, err)
			case isHidden && entry.IsDir():
				return fs.SkipDir
			case !isHidden && !entry.IsDir():
				if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
					goOn = yield(file{path, info.Size()}, nil)
				}
			}
			if !goOn {
				return fs.SkipAll
			}
			return nil
		})
	}
}
